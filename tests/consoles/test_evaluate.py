"""The attended flow, on a robot behind a ZMQ node."""

import threading
from unittest.mock import Mock

import numpy as np
import pyarrow.parquet as pq
import pytest

from eva.campaign import locking
from eva.campaign.run import run_campaign
from eva.core.errors import EvaError, PolicyError
from eva.operator import evaluate
from eva.operator.evaluate import Evaluator
from eva.publish.dataset.export import Recipe, write_dataset
from eva.publish.dataset.selection import usable
from eva.store import events
from eva.store.kinds import Kind
from tests.consoles.people import Creeper, Person, job_in, stays_still, table, through
from tests.stores import quiet
from tests.transports.nodes import eventually


@pytest.fixture
def person():
    return Person()


@pytest.fixture
def attend(tmp_path, rig, person, creeper):
    def attend(script, *overrides):
        job = job_in(tmp_path, "policy=creeper", *through(rig.node), *overrides)
        operator = Evaluator(person, job)
        return person.attend(lambda: run_campaign(job, quiet(), operator), script).campaign

    return attend


def begin(person):
    person.does("Home the robot")
    person.does("Start")
    person.sees("run")


def succeed(person, rig):
    begin(person)
    eventually(lambda: rig.joints[1] > 0.02)
    for label in ("Mark grasp", "Mark stack", "Finish", "Confirm 2 of 2, and home"):
        person.does(label)


def test_nobody_is_asked_to_resume_a_campaign_that_is_running(tmp_path, rig, creeper):
    job = job_in(tmp_path, "policy=creeper", *through(rig.node))
    operator = Mock(spec=Evaluator)
    with locking.create(job.store, job.design, job.name, "", Kind.CAMPAIGN).claim():
        with pytest.raises(EvaError, match="being run by another process"):
            run_campaign(job, quiet(), operator)
    operator.confirm.assert_not_called()


def test_a_robots_first_motion_on_a_computer_is_confirmed_once(tmp_path, rig, creeper, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    rig.joints = rig.joints + 0.25 * np.eye(14)[1]
    unconfirmed = [text for text in through(rig.node) if "confirmed" not in text]

    def first_screen(answer, *overrides):
        job, person = (
            job_in(tmp_path, "policy=creeper", "resume=never", *unconfirmed, *overrides),
            Person(),
        )

        def script():
            if answer:
                person.does(answer)
                person.sees("consent")
            person.does("Quit")

        person.attend(lambda: run_campaign(job, quiet(), Evaluator(person, job)), script)
        return person.seen[0]

    for answer in (None, "Yes, the pose is right"):
        view = first_screen(answer)
        assert dict(view.facts)["left_arm, measured"].split()[:2] == ["0.000", "0.250"]
        assert dict(view.facts)["left_arm, home"].split()[:2] == ["0.000", "0.000"]
        assert not any(action.moves for action in view.actions)
    assert first_screen(None, "robot.floor_z=-1").screen == "consent"
    assert first_screen(None, "robot.groups.left_arm.home=[1,0,0,0,0,0,0]").screen == "first motion"
    assert not rig.moves


def test_it_homes_only_when_asked_and_a_score_can_be_corrected(attend, rig, person):
    def script():
        person.sees("consent")
        assert stays_still(rig) and not rig.moves
        succeed(person, rig)
        person.sees("setup")
        assert abs(rig.joints[1]) < 0.01
        for label in ("Correct trial 1", "One fewer", "Confirm 1 of 2", "Start"):
            person.does(label)
        eventually(lambda: rig.joints[1] > 0.02)
        person.press("space")
        person.does("Confirm 0 of 2")
        person.sees("consent")
        assert stays_still(rig) and rig.joints[1] > 0.02
        person.does("Quit")

    campaign = attend(script)
    one, two = campaign.ledger.trials.values()
    assert [event.reached for event in one.history] == [2, 1]
    assert (one.score, two.ending, two.status, two.success) == (0.5, "stopped", "scored", False)
    assert [event.by for event in campaign.ledger.of_kind(events.Attended)] == ["ada"]


@pytest.mark.parametrize("live", [False, True])
def test_a_final_judge_never_replaces_an_operator_who_left(attend, rig, person, tmp_path, live):
    (tmp_path / "strict.py").write_text("def score(recording): return False\n")
    judge = "judge=function", "judge.function=strict:score", "judge.frames=0"
    judge += ("judge.final=true", f"judge.live={live}")

    def leave_the_score_screen():
        begin(person)
        for label in ("Mark grasp", "End"):
            person.does(label)
        person.sees("score")
        person.does("Quit")

    def come_back():
        for label in ("Yes", "Confirm 1 of 2", "Quit"):
            person.does(label)

    attend(leave_the_score_screen, *judge)
    person.__init__()
    (trial,) = attend(come_back, *judge).ledger.trials.values()
    assert (trial.reached, len(trial.marks_s), trial.history[0].by) == (1, 1, "ada")


def test_a_policys_error_is_kept_from_the_operator_and_a_rigs_is_not(attend, rig, person):
    def fail():
        raise PolicyError("checkpoint-7 ran out of memory")

    def script():
        begin(person)
        Creeper.trouble = fail
        person.does("Confirm 0 of 2")
        Creeper.trouble = None
        begin(person)
        rig.state = lambda: np.full(14, np.nan)
        fault = eventually(lambda: person.view.screen == "consent" and person.view)
        assert fault.tone == "alert" and fault.frozen
        assert not any(action.moves for action in fault.actions)
        del rig.state
        person.press("r")
        assert "Trial 2 is void" in person.sees("surprise").notice
        person.does("Quit")

    one, two = attend(script).ledger.trials.values()
    assert (one.ending, one.error) == ("policy_error", "checkpoint-7 ran out of memory")
    assert "checkpoint-7" not in repr([(v.headline, v.notice, v.facts) for v in person.seen])
    assert two.ending == "rig_fault"
    assert any(two.error in view.notice for view in person.seen)


def test_stop_does_not_wait_for_a_policy_that_hangs(attend, person):
    hanging, freed = threading.Event(), threading.Event()

    def script():
        begin(person)
        Creeper.trouble = lambda: hanging.set() or freed.wait(60)
        hanging.wait(30)
        person.press("space")
        person.sees("score")
        freed.set()
        person.does("Quit")

    assert attend(script, "policy.timeouts.reply_s=60").ledger.trials[1].ending == "stopped"


def test_a_takeover_is_smooth_marked_and_no_autonomous_success(attend, rig, person, tmp_path):
    def script():
        begin(person)
        eventually(lambda: rig.joints[1] > 0.02)
        person.does("Mark grasp")
        person.does("Take over")
        eventually(lambda: rig.joints[0] > 0.099)  # the leader's pose
        person.does("Hand back")
        eventually(lambda: rig.joints[1] > 0.02)
        for label in ("Mark stack", "Finish", "Confirm 2 of 2", "Quit"):
            person.does(label)

    campaign = attend(script, "teleop.source=leader", "teleop.mode=absolute")
    trial, commands = campaign.ledger.trials[1], table(campaign, 1, "commands")
    assert (trial.reached, trial.score, trial.success) == (2, 0.5, False)
    assert abs(np.diff(commands["command"], axis=0)).max() <= 0.6 / 30 + 1e-6  # homing speed
    assert not any(commands["clipped"])
    helped = np.array(commands["intervention"])
    assert np.diff(helped.astype(int))[np.diff(helped)].tolist() == [1, -1]
    before = {n for chunks in commands["chunks"][: helped.argmax()] for n in chunks}
    assert before and not before & {n for c in commands["chunks"][helped.argmax() :] for n in c}

    write_dataset(usable(campaign), tmp_path / "dataset", Recipe(), pytest.fail)
    frames = table(campaign, 1, "frames")
    exported = pq.read_table(tmp_path / "dataset" / "data")
    assert exported["intervention"].to_pylist() == frames["intervention"]
    by_hand = np.array(frames["intervention"])
    moved = np.diff(frames["action"][:, 0], prepend=0) > 1e-3  # only the leader turns this joint
    assert moved.any() and by_hand[moved].all()


def test_subgoals_follow_the_marks(attend, person):
    def script():
        begin(person)
        eventually(lambda: person.fact("Instruction") == "grasp")
        person.does("Mark grasp")
        eventually(lambda: person.fact("Instruction") == "stack")
        for label in ("End", "Confirm", "Quit"):
            person.does(label)

    campaign = attend(script, "control.subgoals.source=milestones")
    assert [*dict.fromkeys(table(campaign, 1, "frames")["instruction"])] == ["grasp", "stack"]


def test_the_last_trials_score_is_asked_for_on_resuming(attend, person):
    def leave():
        begin(person)
        person.does("End")
        person.does("Quit")

    def come_back():
        person.does("Yes")
        person.does("Confirm")
        person.does("Finish the campaign")

    attend(leave, "blocks=1")
    assert attend(come_back, "blocks=1").ledger.trials[1].status == "scored"


def test_a_stopped_trial_with_every_milestone_is_offered_as_failed(attend, person):
    def script():
        begin(person)
        person.press("space")
        for label in ("One more", "One more", "Confirm 2 of 2"):
            person.does(label)
        for label in ("Correct trial 1 (2 of 2, failed)", "Back", "Finish the"):
            person.does(label)

    assert attend(script, "blocks=1").ledger.trials[1].success is False


def test_the_last_trial_homes_as_promised_and_can_be_corrected(attend, rig, person):
    def script():
        succeed(person, rig)
        person.sees("last")
        assert abs(rig.joints[1]) < 0.01
        for label in ("Correct trial 1 (2 of 2)", "One fewer", "Confirm 1 of 2"):
            person.does(label)
        for label in ("Correct trial 1 (1 of 2)", "One more", "Confirm 2 of 2", "Finish the"):
            person.does(label)

    campaign = attend(script, "blocks=1")
    trial = campaign.ledger.trials[1]
    assert [event.reached for event in trial.history] == [2, 1, 2]
    assert trial.success_s == trial.marks_s[1] < trial.duration_s
    assert person.view.headline == "The campaign is finished"


def test_a_campaign_finishes_by_itself_if_the_operator_walks_away(attend, person, monkeypatch):
    def script():
        begin(person)
        person.does("End")
        person.does("Confirm")

    monkeypatch.setattr(evaluate, "LAST_CALL_S", 0.3)
    assert attend(script, "blocks=1").ledger.of_kind(events.Finished)


def test_after_a_time_out_no_pedal_both_confirms_and_homes(attend, person):
    def script():
        begin(person)
        assert not any(action.moves for action in person.sees("score").actions)
        person.does("Note", "it hovered")
        person.does("Quit")

    trial = attend(script, "time_limit_s=1").ledger.trials[1]
    assert (trial.ending, trial.status, trial.note) == ("timed_out", "unscored", "it hovered")
    assert dict(person.view.facts)["Trial 1"] == "Saved, with no score yet"


def test_running_is_not_shown_while_the_policy_resets(attend, person, monkeypatch):
    banners = []

    def script():
        person.sees("consent")
        monkeypatch.setattr(Creeper, "reset", lambda *_: banners.append(person.view.headline))
        begin(person)
        person.does("End")
        person.does("Quit")

    attend(script)
    assert banners == ["Starting: keep clear"]


def test_a_judge_only_proposes_and_one_press_confirms(attend, rig, person):
    def script():
        begin(person)
        eventually(lambda: rig.joints[1] > 0.02)
        person.does("End")
        assert "The judge proposes 2 of 2" in person.sees("score").notice
        person.does("Confirm 2 of 2")
        person.does("Finish the campaign")

    judge = "judge=function", "judge.function=tests.parts.lab_judges:hasty"
    ledger = attend(script, "blocks=1", *judge).ledger
    trial = ledger.trials[1]
    assert (trial.judged.reached, trial.reached, trial.history[0].by) == (2, 2, "ada")
    assert not ledger.blocks[0].audited


def test_a_nodes_motor_fault_counts_against_the_candidate(attend, rig, person):
    def script():
        begin(person)
        eventually(lambda: rig.joints[1] > 0.02)
        rig.motor_fault = lambda: "joint 2 is too hot"
        person.sees("score")
        rig.motor_fault = lambda: None  # an overload passes once the motor stops pushing
        eventually(lambda: not person.view.frozen)
        assert "joint 2 is too hot" in person.view.notice
        person.does("Quit")

    trial = attend(script).ledger.trials[1]
    assert (trial.ending, trial.success) == ("motor_fault", False) and "too hot" in trial.error


@pytest.mark.parametrize("reset", ["defaults: [stay, _self_]", f"_target_: {__name__}.Untouched"])
def test_eva_parks_no_robot_that_its_reset_never_homes(tmp_path, rig, creeper, reset):
    (tmp_path / "conf" / "reset").mkdir()
    (tmp_path / "conf" / "reset" / "by_hand.yaml").write_text(reset)
    (tmp_path / "strict.py").write_text("def score(recording): return False\n")
    rig.joints = rig.joints + 0.4 * np.eye(14)[0]
    judge = "judge=function", "judge.function=strict:score", "judge.frames=0", "judge.final=true"
    alone = "operator=none", "reset=by_hand", "blocks=1", "time_limit_s=0.3", *judge
    assert not run_campaign(
        job_in(tmp_path, "policy=creeper", *through(rig.node), *alone), quiet()
    ).paused
    assert [move[0] for move in rig.moves] == pytest.approx([0.4] * len(rig.moves)) and rig.moves


class Untouched:
    def __init__(self):
        pass

    def check(self, task):
        pass

    def run(self, rig, task, seed):
        pass


def test_a_start_pose_is_not_counted_as_a_candidate(tmp_path, rig, person, creeper):
    job = job_in(
        tmp_path, "policy=creeper", *through(rig.node), "policy.start_pose=[0,0.2,0,0,0,0]"
    )
    display = quiet()
    person.attend(
        lambda: run_campaign(job, display, Evaluator(person, job)), lambda: person.does("Quit")
    )
    said = display.console.file.getvalue()
    assert "all 1 answered" in said and "starts at the policy's pose" in said
