"""A slider with one camera, and what a lab would write to evaluate on it with nobody there."""

import io
from typing import ClassVar

import numpy as np
from rich.console import Console

from eva.campaign.run import run_campaign
from eva.core.display import Display
from eva.core.errors import MotorFault, RigFault
from eva.core.rig import Column, Declaration, Signals
from eva.core.values import STATE, Observation
from eva.design.sweep import plan_jobs

HERE, JUDGES = "tests.parts.lab", "tests.parts.lab_judges"
PROTOCOL = """
instruction: "push <b>it</b> to the end"
milestones:
  - {name: half, criterion: it is past the middle}
  - {name: end, criterion: it is at the end.}
failure_tags: [stuck]
time_limit_s: 0.5
seed: 1
"""


class Slider:
    """It goes from 0 to 1, and its camera shows a bar that long."""

    overheats_at: ClassVar = 9.0

    @classmethod
    def declare(cls, settings):
        x = Column(name="x", lower=0, upper=1, hold="repeat")
        signals = Signals(
            name="slider", actions=[x], state_names=["x"], camera_names=["top"], rate_hz=10
        )
        return Declaration(simulated=True, clock="virtual", signals=signals)

    def __init__(self, clock):
        self.clock, self.x = clock, 0.0

    def open(self):
        pass

    def observe(self):
        if self.x > self.overheats_at:
            raise MotorFault("The motor is too hot.")
        now, picture = self.clock.now(), np.zeros((32, 32, 3), np.uint8)
        picture[:, : round(32 * self.x)] = 255
        return Observation(now, np.array([self.x]), {"top": picture}, {STATE: now, "top": now})

    def send(self, action):
        self.x = float(action[0])

    def close(self):
        pass


def strong(observation):
    return np.minimum(observation["state"] + 0.4, 1)


def weak(observation):
    return [0.6]


def retreat(observation):
    return [0.0 if observation["instruction"] == "pull it back" else 1.0]


def put_back(rig, task, seed):
    rig.play([[0.0]], 10)


def put_back_lazily(rig, task, seed):
    """Gives up once, does nothing once, and then works."""
    put_back_lazily.calls += 1
    if put_back_lazily.calls % 3 == 1:
        raise RigFault("It slipped.")
    if put_back_lazily.calls % 3 == 0:
        put_back(rig, task, seed)


def at_zero(scene):
    return scene.states[-1, 0] == 0


def keys(folder):
    (folder / "slide.yaml").write_text(PROTOCOL)
    return [f"campaign={folder / 'slide.yaml'}", f"store={folder / 'store'}", "mlflow.uri=none"]


def make_job(folder, *overrides, judge="honest"):
    given = [*keys(folder), f"transport._target_={HERE}.Slider", "~transport.renderer"]
    given += ["~transport.noise", "policy=function", "strategy=sync", "strategy.execute_ticks=1"]
    if not any(text.startswith("reset=") for text in overrides):
        given += ["reset=function", f"reset.function={HERE}:put_back"]
    if judge:
        given += ["judge=function", f"judge.function={JUDGES}:{judge}"]
    names = {"strong": strong, "weak": weak}
    (job,) = plan_jobs([*given, *overrides], multirun=True, given=names)
    return job


def night(folder, *overrides, judge="honest"):
    display = Display(Console(file=io.StringIO()))
    return run_campaign(make_job(folder, *overrides, judge=judge), display)


def truth(trial):
    return {"strong": 2, "weak": 1}[trial.candidate]


def hold_still(rig, task, seed):
    """A reset for any rig."""
    rig.play([rig.observe().joints], 30)
