"""The shipped policy configs as clients, and requests for them."""

import contextlib
import functools

import numpy as np

from eva.core.values import Frame, Request
from eva.runtime.policy_client import make_policy
from tests.configs import load_robot, option

PATIENCE_S = 30  # for what is not meant to time out, however loaded the machine


@functools.cache
def robot_named(name):
    return load_robot(name, *["robot.cameras.cam_side.enabled=true"] * (name == "franka_single"))


@functools.cache
def config_of(name, overrides):
    return option("policy", name, *(f"policy.{override}" for override in overrides))


class Client:
    """A policy, with the robot and the space that it was built for."""

    def __init__(self, name, address, *overrides, robot="franka_single", **keys):
        self.robot = robot_named(robot)
        config = {**config_of(name, overrides), "address": address, **keys}
        self.policy, self.space, self.settings = make_policy(config, self.robot)

    def __enter__(self):
        with contextlib.ExitStack() as on_failure:
            on_failure.callback(self.policy.close)
            self.info = self.policy.connect(PATIENCE_S)
            self.reset()
            on_failure.pop_all()
        return self

    def __exit__(self, *_):
        self.policy.close()

    def reset(self, seed=0):
        self.policy.reset(seed, PATIENCE_S)

    def frame(self, mark=0.0, shade=0, size=(36, 64)):
        """The first joint stands at `mark`, and camera n shows the shade plus n."""
        joints = np.r_[mark, self.robot.home[1:]]
        names = enumerate(self.robot.camera_names)
        images = {name: np.full((*size, 3), shade + n, np.uint8) for n, name in names}
        return Frame(self.space.state(joints), images)

    def ask(self, mark=0.0, timeout_s=PATIENCE_S, frame=None, **fields):
        """A past frame's shade is 100 plus its offset."""
        history = tuple(self.frame(mark, 100 + offset) for offset in self.info.history)
        frame = frame or self.frame(mark, 100)
        return self.policy.infer(Request("pick up the cube", frame, timeout_s, history, **fields))
