import threading

import pytest

from eva.core.clock import MonotonicClock, VirtualClock
from eva.core.errors import InputError
from eva.core.rows import CommandRow, FrameRow
from eva.rollout.rollout import Rollout
from eva.runtime.autopilot import Autopilot
from eva.runtime.loop import Motion
from eva.runtime.settings import SubgoalSettings
from eva.runtime.subgoals import PlannerClient, Subgoals
from eva.store.tables import read_table
from tests.configs import ROOT
from tests.consoles.people import job_in
from tests.fakes import Bench, Scripted, make_strategy, piper
from tests.rollouts import Rows
from tests.stores import simulate


class Delegate:
    def __init__(self, plan):
        self.plan = plan


def run(plan, clock, seconds=3):
    planner = {"_target_": f"{__name__}.Delegate", "plan": plan}
    settings = SubgoalSettings(source="planner", planner=planner, period_s=1, timeout_s=0.3)
    bench, rows = Bench(Scripted(lambda _: [piper().home] * 10), clock), Rows()
    link = PlannerClient(settings, piper(), clock, "tidy up", ["first", "second"])
    autopilot = Autopilot(bench.link, make_strategy("sync"), bench.guard, rows, "tidy up")
    pilot = Subgoals(autopilot, lambda tick: link.poll(tick, reached=int(tick.time_s >= 1.5)))
    bench.deployment.stay()
    outcome = bench.deployment.run(Motion(pilot, lambda *_: None, seconds, 30, rows))
    return outcome, bench.policy.requests, rows.rows


def test_a_planner_is_asked_each_period_and_at_each_milestone():
    outcome, requests, rows = run(lambda seen: f"{seen.reached} at {seen.time_s}", VirtualClock())
    expected = ["0 at 0.0"] * 30 + ["0 at 1.0"] * 15 + ["1 at 1.5"] * 30 + ["1 at 2.5"] * 15
    assert outcome.ending == "timed_out"
    assert [row.instruction for row in rows[FrameRow]] == expected
    assert {request.instruction for request in requests} == set(expected)


@pytest.mark.parametrize("clock", [VirtualClock, MonotonicClock])
def test_a_planner_that_hangs_voids_the_trial_while_the_robot_holds(clock):
    freed = threading.Event()
    outcome, requests, rows = run(lambda _: freed.wait(60), clock(), seconds=30)
    freed.set()
    assert (outcome.ending, requests) == ("policy_lost", [])
    assert "control.subgoals.timeout_s" in outcome.error
    assert bool(rows[CommandRow]) != clock.virtual  # in real time the loop never waited


@pytest.mark.parametrize(
    ("plan", "words"), [(lambda _: 1 / 0, "raised ZeroDivision"), (lambda _: None, "returned None")]
)
def test_a_planner_that_fails_ends_the_trial_as_a_failure(plan, words):
    outcome, _, _ = run(plan, VirtualClock())
    assert outcome.ending == "policy_error" and words in outcome.error


@pytest.mark.parametrize(
    ("overrides", "words"),
    [
        (["control.subgoals.source=planner"], "go together"),
        (
            ["control.subgoals.source=planner", "control.subgoals.planner._target_=no.Such"],
            "installed class",
        ),
        (["control.subgoals.source=operator", "operator=sim"], "needs operator=terminal"),
        (["control.subgoals.source=operator,milestones"], "tell candidates apart"),
    ],
)
def test_wrong_settings_are_refused_before_anything_opens(tmp_path, overrides, words):
    with pytest.raises(InputError, match=words):
        Rollout(job_in(tmp_path, *overrides).design, real_time=False)


def test_the_example_planner_sees_a_simulated_trial_through(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples")
    planner = "{source: planner, planner: {_target_: planner.CubePlanner}, period_s: 0.2}"
    task = "campaign=pick_place", "blocks=1", "seed=1", "record.video=false", "policy.routes=far"
    campaign = simulate(tmp_path, *task, f"control.subgoals={planner}")
    subgoals = dict.fromkeys(
        read_table(campaign.trial_path(1), "frames")["instruction"].to_pylist()
    )
    assert campaign.ledger.trials[1].success
    assert [subgoal.split()[0] for subgoal in subgoals] == ["reach", "carry", "put"]
