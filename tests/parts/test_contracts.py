"""What every judge and every reset must do."""

from contextlib import ExitStack
from types import SimpleNamespace

import numpy as np
import pytest

from eva.core.errors import InputError
from eva.core.values import Progress
from eva.episodes.names import ACTION, STATE
from eva.rollout.plan import PlannedTrial
from eva.rollout.rollout import Rollout
from eva.rollout.trial import record_trial
from eva.scoring.judging import Nobody
from tests.configs import load_robot
from tests.stores import make_design

FUNCTION = ["judge=function", "judge.function=tests.parts.lab_judges:hasty", "judge.frames=0"]
JUDGES = [["judge=sim"], ["judge=operator"], [*FUNCTION, "judge.live=true", "judge.final=true"]]
RESETS = [
    ["reset=stay"],
    ["reset=scene"],
    ["reset=home"],
    ["reset=function", "reset.function=tests.parts.lab:hold_still"],
    ["reset=policy", "reset.policy.option=demo", "reset.instruction=x", "reset.time_limit_s=1"],
    ["reset=replay", "reset.path=demonstration"],
]


@pytest.fixture(autouse=True)
def demonstration(monkeypatch):
    """What `reset=replay` reads: the first joint turns, and each command is reached at once."""
    rows = load_robot("piper_single").home + np.outer(np.arange(30) / 100, np.eye(7)[0])
    columns = dict.fromkeys((ACTION, STATE), load_robot("piper_single").to_native(rows))
    episode = SimpleNamespace(name="it", fps=30, vectors=lambda column, *_: columns[column])
    episode.check_units = lambda units: None
    monkeypatch.setattr("eva.episodes.dataset.Episode", lambda *_: episode)
    return columns


@pytest.fixture
def opened():
    with ExitStack() as stack:

        def open_runner(overrides, **task):
            design = make_design("robot=piper_single", "record.video=false", *overrides)
            runner = stack.enter_context(Rollout(design, real_time=False, judged=True))
            (name,) = runner.candidates.clients
            first = next(iter(design.protocol.tasks().values()))
            if runner.judge.client:
                runner.judge.client.connect()
            for client in runner.candidates.policies:
                runner.warm_up(client)
            return runner, PlannedTrial(1, name, first.model_copy(update=task), 3, 4)

        yield open_runner


@pytest.mark.parametrize("overrides", JUDGES, ids=str)
def test_a_judge_counts_in_order_and_forgets_the_last_trial(opened, tmp_path, overrides):
    runner, plan = opened(overrides)
    runner.judge.watcher.check(plan.task)
    found = []
    for number in "12":
        assert runner.prepare(plan, lambda: None).ending == "finished"
        found.append(
            record_trial(runner, plan, tmp_path / number, Nobody(lambda: None)).model_dump()
        )
    assert found[0] == found[1] and "judge_failed" not in found[0]["flags"]
    assert found[0]["marks_s"] == sorted(found[0]["marks_s"])
    assert found[0]["reached"] == (len(found[0]["marks_s"]) if runner.judge.watcher.final else None)


@pytest.mark.parametrize("watch", [lambda *_: 1 / 0, lambda *_: Progress(9, True), lambda *_: None])
def test_a_judge_that_fails_loses_no_trial(opened, tmp_path, watch):
    runner, plan = opened(["judge=sim"], time_limit_s=0.5)
    runner.judge.watcher.watch = watch
    runner.prepare(plan, lambda: None)
    facts = record_trial(runner, plan, tmp_path / "trial", Nobody(lambda: None)).model_dump()
    assert (facts["ending"], facts["reached"], facts["flags"]) == (
        "timed_out",
        None,
        ["judge_failed"],
    )


@pytest.mark.parametrize("overrides", RESETS, ids=str)
def test_a_reset_checks_without_moving_and_leaves_the_rig_ready_twice(opened, overrides):
    runner, plan = opened(overrides)
    before = runner.transport.observe().joints
    runner.starts.reset.check(plan.task)
    assert (runner.transport.observe().joints == before).all()
    starts = []
    for _ in range(2):
        assert runner.prepare(plan, lambda: None).ending == "finished"
        assert runner.deployment.state == "ready"
        starts.append(runner.transport.observe().joints)
    np.testing.assert_allclose(*starts, atol=0.05)


@pytest.mark.parametrize("overrides", RESETS[1:], ids=str)
def test_a_reset_that_moves_refuses_a_wrong_pose_and_obeys_a_stop(opened, overrides):
    runner, plan = opened(overrides, start_pose={"arm": (0.5, 0.5, -0.5, 0, 0, 0, 0)})
    with pytest.raises(InputError, match="past its limit"):
        runner.starts.reset.check(plan.task.model_copy(update={"start_pose": {"arm": (9,) * 7}}))
    if "reset=scene" not in overrides:  # which puts the robot there at once
        assert runner.prepare(plan, lambda: "stopped").ending == "stopped"
        assert runner.deployment.state == "idle"


def test_whatever_a_reset_does_passes_the_guard(opened):
    runner, plan = opened(["reset=stay"])
    here = runner.transport.observe().joints

    def stubborn(rig, task, seed):
        try:
            rig.play([here], 30)
        except Exception:
            pytest.fail("A reset could swallow a stop.")

    for run, stop, ending in [
        (lambda rig, *_: rig.play([here, here + 9], 30), None, "unsafe_action"),
        (lambda rig, *_: rig.move_to(here + 9), None, "unsafe_action"),
        (lambda *_: 1 / 0, None, "rig_fault"),
        (stubborn, "stopped", "stopped"),
    ]:
        runner.starts.reset.run = run
        assert runner.prepare(plan, lambda stop=stop: stop).ending == ending
        assert (runner.transport.observe().joints == here).all()


def test_a_replay_is_played_and_one_of_deltas_is_refused(opened, demonstration):
    runner, plan = opened(RESETS[-1])
    sent, send = [], runner.transport.send
    runner.transport.send = lambda joints: (sent.append(joints[0]), send(joints))
    runner.prepare(plan, lambda: None)
    assert max(sent) - sent[-1] == pytest.approx(0.29, abs=0.01)
    demonstration[ACTION], demonstration[STATE] = np.zeros((30, 7)), np.full((30, 7), 0.5)
    with pytest.raises(InputError, match="no positions"):
        opened(RESETS[-1])
