"""The parts in docs/reference/extending.md, each from a package of its own."""

import gc
import re
import sys
from pathlib import Path

import numpy as np
import pytest

import eva
from eva.core.errors import InputError
from eva.store.tables import matrix, read_table
from tests.configs import ROOT
from tests.fakes import PerfectRobot
from tests.stores import cli, make_job, simulate

GUIDE = (ROOT / "docs/reference/extending.md").read_text(encoding="utf-8")
CART = ("campaign=park", "transport=cart", "judge=at_the_line", "reset=back_up")
QUICK = ("record.video=false", "mlflow.uri=none")


@pytest.fixture(autouse=True)
def lab(tmp_path, monkeypatch):
    for name, text in re.findall(r"```\w+\n# (\S+)\n(.*?)```", GUIDE, re.DOTALL):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)


def drive(function, *overrides):
    return eva.evaluate({"a": function}, overrides=[*CART, *QUICK, "blocks=1", *overrides])


def test_the_guides_policy_and_strategy():
    line = re.findall(r"eva-campaign -m (.*)", GUIDE)[0].split()
    trials = simulate("runs", *line, *QUICK, "time_limit_s=1").ledger.trials.values()
    steps = {trial.candidate: trial.metrics["seam_step_rad"] for trial in trials}
    assert 0 < steps["low_pass"] < steps["naive_async"]


def test_the_guides_rig_judge_and_reset_need_no_change_to_eva():
    line = re.findall(r"eva-campaign -m (.*)", GUIDE.replace("\\\n", ""))[1].split()
    done = cli("eva-campaign", "-m", *line, "mlflow.uri=none")
    assert done.returncode == 0 and "not up to date" not in done.stdout, done.stdout + done.stderr
    results = eva.load()
    assert results.pairs[0]["winner"] == "lab_policies:brisk"
    assert set(results.trials["robot"]) == {"cart"}
    assert (results.campaign.views / "dataset" / "meta").is_dir()
    again = make_job("eva-runs", f"campaign={results.campaign.path / 'protocol.yaml'}")
    assert again.design.rig == results.design.rig


def test_a_velocity_is_zero_while_the_rig_waits_and_after_the_trial(monkeypatch):
    from lab_rig import Cart

    sent, send = [], Cart.send
    monkeypatch.setattr(Cart, "send", lambda self, a: (sent.append(a[0]), send(self, a)))
    drive(
        lambda _: [[0.25]] * 3,
        "strategy=sync",
        "strategy.execute_ticks=3",
        "policy.latency_ms=100",
        "time_limit_s=0.45",
    )
    assert sent == [0, 0, 0.25, 0.25, 0.25, 0, 0, 0.25, 0.25, 0]


def test_bounds_clip_a_small_excess_and_refuse_a_large_one_without_pausing():
    results = drive(lambda _: [1.1])
    commands = read_table(results.campaign.trial_path(1), "commands")
    assert matrix(commands["command"]).max() == 1 and results.trials["clipped_commands"][0] > 0
    assert list(drive(lambda _: [57.0], "blocks=5").trials["ending"]) == ["unsafe_action"] * 5


@pytest.mark.parametrize(
    ("override", "words"),
    [
        ("reset=home", "needs a robot"),
        ("judge=sim", "needs a simulator"),
        ("control.rate_hz=40", "this rig has none"),
        ("teleop.source=keyboard", "needs a robot"),
        ("policy.actions.kind=joint_position", "need a robot"),
    ],
)
def test_what_takes_a_robot_is_refused(override, words):
    with pytest.raises(InputError, match=words):
        drive(lambda _: [0], override)


class Hardware(PerfectRobot):
    """Has methods that are named as a simulator's are, and declares nothing."""

    stage = milestones = progress = engage = recorded_actions = None


def test_a_rig_that_declares_nothing_is_a_real_robot_in_real_time():
    Path("conf/transport/mine.yaml").write_text(f"_target_: {__name__}.Hardware")
    job = make_job("runs", "transport=mine")
    assert (job.real_time, job.parallel, job.operator) == (True, False, "terminal")
    rig = job.design.rig
    assert not (rig.simulated or rig.leader or rig.recorded)
    assert (rig.options["judge"], rig.options["reset"]) == ("operator", "home")


def test_a_real_rig_with_velocities_runs_in_real_time_and_leaves_python_as_it_was():
    text = Path("lab_rig.py").read_text()
    Path("real_rig.py").write_text(re.sub(r"simulated=True.*copyable=True,", "", text, flags=re.S))
    before = sys.getswitchinterval()
    real = ("transport._target_=real_rig.Cart", "operator=none", "time_limit_s=0.5")
    trial = drive(lambda _: np.ones((9, 1)), *real).trials.iloc[0]
    assert (trial["status"], trial["simulated"]) == ("scored", False)
    assert trial["command_hz"] < 25 and sys.getswitchinterval() == before
    assert gc.get_freeze_count() < 1000  # Python's own
