"""A robot's first motion on a computer, which a person confirms once."""

import hashlib
import json
import socket
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from eva.core.errors import StoreError
from eva.core.process import state_folder
from eva.core.values import Floats, Observation
from eva.design.locked import Design
from eva.robots.description import Robot
from eva.store.disk import replacing

HEADLINE = "First motion on this computer: is this the pose that the robot is in?"
ADVICE = (
    "If a value, a sign or the order is wrong, quit and correct the robot's file. "
    "Homing starts from the measured pose, and avoids only the robot itself and the floor."
)


class FirstMotion:
    """Whether the question is still open. Another name, unit, joint or home opens it again."""

    def __init__(self, design: Design) -> None:
        body, rig = design.body, design.rig
        real = isinstance(body, Robot) and not (rig.simulated or rig.recorded or body.confirmed)
        self._robot = design.robot if real and not _proof(design.robot).exists() else None

    def is_open(self, observation: Observation) -> bool:
        """A rehearsal with the served simulator, which reports its scene, settles nothing."""
        return self._robot is not None and observation.environment is None

    def facts(self, measured: Floats) -> Iterator[tuple[str, str]]:
        """In the robot's own units, as its maker's tools show them."""
        assert self._robot
        robot = self._robot
        yield "Robot", f"{robot.name}, in {robot.units}, with each gripper last"
        for name, span in robot.spans.items():
            for label, pose in (("measured", measured), ("home", robot.home)):
                values = robot.to_native(pose)[span]
                yield f"{name}, {label}", "  ".join(f"{value:z.3f}" for value in values)

    def confirm(self) -> None:
        assert self._robot
        # With a read-only home folder, the next start asks again.
        with suppress(StoreError), replacing(_proof(self._robot)) as scratch:
            scratch.write_text(self._robot.name, encoding="utf-8")
        self._robot = None


def _proof(robot: Robot) -> Path:
    """Computers may share a home folder."""
    groups = {
        name: group.model_dump(include={"joints", "gripper", "home", "enabled"})
        for name, group in robot.groups.items()
    }
    text = json.dumps([socket.gethostname(), robot.name, robot.units, groups])
    return state_folder() / "robots" / hashlib.sha256(text.encode()).hexdigest()[:32]
