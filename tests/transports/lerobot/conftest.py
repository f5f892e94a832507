import json
import threading

import pytest

from eva.node.lerobot.__main__ import BAD_SETTING
from eva.transports.process import NodeProcess
from tests.transports.lerobot.bench import Arm, load_emulator


@pytest.fixture(scope="session")
def emulator(shared):
    pytest.importorskip("rustypot", reason="LeRobot's robots need the lerobot extra")
    return load_emulator(shared.parent / "rig" / "servo_bus.py")


@pytest.fixture
def calibrations(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HF_LEROBOT_CALIBRATION", str(folder := tmp_path / "calibration"))
    return folder


@pytest.fixture
def arm(emulator, tmp_path, calibrations):
    file = calibrations / "robots" / "so_follower" / "blue.json"
    with Arm(emulator, tmp_path / "follower", file) as made:
        yield made


@pytest.fixture
def leader(emulator, tmp_path, calibrations):
    file = calibrations / "teleoperators" / "so_leader" / "red.json"
    with Arm(emulator, tmp_path / "leader", file, offset=-200) as made:
        yield made


class NodeThread(NodeProcess):
    """The real node, on a thread: each process of its own would import torch again."""

    ended = None

    def start(self, argv, first_line):
        from eva.node.lerobot.devices import BadSetting, DeviceFault
        from eva.node.lerobot.node import LeRobotNode

        def run():
            try:
                LeRobotNode(json.loads(first_line)).run(self._stopping)
            except (BadSetting, DeviceFault) as error:
                self._output.write_text(str(error))
                self.ended = BAD_SETTING if isinstance(error, BadSetting) else 1
            except BaseException as error:
                self._output.write_text(repr(error))
                self.ended = 1
                raise

        self._stopping, self._thread = threading.Event(), threading.Thread(target=run)
        self._thread.start()

    @property
    def code(self):
        return self.ended

    def close(self):
        self._stopping.set()
        self._thread.join()
        super().close()


@pytest.fixture
def in_process(emulator, calibrations, monkeypatch):
    """The node and the survey run in this process, with servos that a busy machine may delay."""
    from lerobot.motors import SerialMotorsBus

    from eva.node.lerobot.survey import Survey

    class Local:
        def __init__(self, target, python, variables):
            pass

        def call(self, method, *arguments, timeout_s):
            return getattr(Survey(), method)(*arguments)

        def close(self):
            pass

    monkeypatch.setattr("lerobot.robots.robot.HF_LEROBOT_CALIBRATION", calibrations)
    monkeypatch.setattr(SerialMotorsBus, "default_timeout", 120)
    monkeypatch.setattr("eva.transports.lerobot.transport.NodeProcess", NodeThread)
    monkeypatch.setattr("eva.core.hosted_part.Hosted", Local)
