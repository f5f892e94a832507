import json

import numpy as np
import pytest

from eva.policies.inputs import fit


@pytest.fixture
def oracle(shared):
    return json.loads((shared / "oracles/scheduling.json").read_text())["resize_with_pad"]


def test_padding_places_the_picture_as_openpi_does(oracle):
    for case in oracle["cases"]:
        expected = np.zeros((*case["out_hw"], 3), np.uint8)
        (height, width), top, left = case["content_hw"], case["top"], case["left"]
        expected[top : top + height, left : left + width] = 255
        white = np.full((*case["in_hw"], 3), 255, np.uint8)
        assert np.array_equal(fit(white, tuple(case["out_hw"]), "pad"), expected), case


def test_padding_gives_openpis_pixels(oracle):
    case = oracle["pixels"]
    fitted = fit(np.array(case["input"], np.uint8), tuple(case["out_hw"]), "pad")
    assert np.allclose(fitted, case["output"], atol=case["atol"])


def test_stretching_leaves_no_border_and_keeps_red_red():
    red = np.tile(np.array([255, 0, 0], np.uint8), (48, 64, 1))
    assert np.array_equal(fit(red, (10, 10), "stretch"), red[:10, :10])


def test_a_sliver_keeps_one_row():
    assert fit(np.full((1, 900, 3), 255, np.uint8), (8, 8), "pad").any()
