"""Tool poses that pinocchio computed from the makers' URDFs."""

import json

import numpy as np


def table(shared, name):
    return json.loads((shared / "robots" / f"{name}.json").read_text())


def actions(facts):
    return np.array([case["action"] for case in facts["fk_oracle"]["cases"]])


def poses(facts, arm, frame):
    """(10, 3) positions and (10, 4) wxyz. `frame` is in_root, in_world or in_eef_frame."""
    cases = [case["tool"][arm][frame] for case in facts["fk_oracle"]["cases"]]
    return np.array([case["xyz"] for case in cases]), np.array([case["wxyz"] for case in cases])


def assert_same_poses(found, wanted, tolerance=1e-7):
    np.testing.assert_allclose(found[0], wanted[0], atol=tolerance, rtol=0)
    signs = np.sign(np.sum(np.multiply(found[1], wanted[1]), axis=-1, keepdims=True))
    np.testing.assert_allclose(found[1] * signs, wanted[1], atol=tolerance, rtol=0)
