import errno
import os
import shutil
import subprocess
import sys
from contextlib import ExitStack
from itertools import count

import numpy as np
import pytest

from eva.campaign import locking
from eva.campaign.resuming import already_over
from eva.campaign.run import run_campaign
from eva.core.errors import EvaError, InputError, PolicyError, PolicyLost
from eva.core.rows import CommandRow, FrameRow
from eva.core.values import PolicyInfo, Reply
from eva.design.sweep import plan_jobs
from eva.rollout.metrics import summarise
from eva.runtime.loop import MotionEnd
from eva.store.kinds import Kind
from eva.store.recorder import TrialRecorder
from eva.store.store import Store
from eva.store.tables import SCHEMAS, read_table
from tests.campaign.killer import KILLS
from tests.configs import FULL, ROOT
from tests.fakes import piper
from tests.stores import make_job, quiet, simulate

QUICK = ("strategy=sync,rtc", "seed=5", "record.video=false")
BRIEF = (*QUICK, "blocks=2", "time_limit_s=0.3")


def outcomes(campaign):
    return [
        (t.block, t.candidate, t.condition, t.seed, t.ending, t.marks_s, t.metrics)
        for t in campaign.ledger.trials.values()
        if t.status != "void"
    ]


def test_workers_change_nothing_even_when_candidates_leave(tmp_path):
    overrides = (*QUICK, "strategy=rtc", "policy.latency_ms=0,1,2000", "time_limit_s=2.5")
    one, two = (simulate(tmp_path / n, *overrides, "blocks=15", f"workers={n}") for n in "12")
    assert outcomes(one) == outcomes(two)
    assert len(one.ledger.blocks[-1].candidates) < 3
    for number in one.ledger.trials:
        for name in SCHEMAS:
            assert read_table(one.trial_path(number), name) == read_table(
                two.trial_path(number), name
            )
    assert not (two.path / "pending").exists()


def test_each_write_may_fail_and_nothing_finished_is_lost(tmp_path, monkeypatch):
    one_video = ("record.video=true", "robot.cameras.cam_high.enabled=false")
    one_video += ("robot.cameras.cam_left_wrist.enabled=false",)
    job, sync = make_job(tmp_path / "s", *BRIEF, "blocks=1", *one_video), os.fsync
    expected = outcomes(run_campaign(job, quiet()).campaign)
    for failing in count(1, 1 if FULL else 5):
        shutil.rmtree(job.store.root)
        calls = count(1)

        def full_disk(descriptor, calls=calls, failing=failing):
            if next(calls) == failing:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

        monkeypatch.setattr(os, "fsync", full_disk)
        try:
            message = run_campaign(job, quiet()).paused
        except EvaError as error:
            message = str(error)
        monkeypatch.setattr(os, "fsync", sync)
        if next(calls) <= failing:
            break
        assert message is None or "No space left" in message
        before = [outcomes(campaign) for campaign in job.store.campaigns()]
        campaign = job.store.find() if before == [expected] else run_campaign(job, quiet()).campaign
        assert outcomes(campaign) == expected and len(job.store.campaigns()) == 1
    assert failing > 30


def test_kill_9_at_random_moments(tmp_path):
    overrides = (*BRIEF, f"blocks={KILLS + 10}", "stop_early=false", "time_limit_s=0.5")
    argv = [sys.executable, "-m", "tests.campaign.killer", tmp_path / "killed", *overrides]
    done = subprocess.run(argv, cwd=ROOT, capture_output=True, text=True)
    assert done.stdout == f"{KILLS} kills\n", done.stderr
    resumed = simulate(tmp_path / "killed", *overrides)
    assert len(Store(tmp_path / "killed").campaigns()) == 1
    assert outcomes(resumed) == outcomes(simulate(tmp_path / "whole", *overrides))
    voids = [trial for trial in resumed.ledger.trials.values() if trial.status == "void"]
    assert {(trial.ending, *trial.flags) for trial in voids} == {("interrupted", "recovered")}
    for trial in resumed.ledger.trials.values():
        if trial.status != "void":
            assert len(read_table(resumed.trial_path(trial.number), "ticks")) == 15


@pytest.mark.parametrize("share", [0, 0.5, 0.99])
def test_a_log_cut_short_resumes_in_the_same_order_and_overwrites_nothing(tmp_path, share):
    campaign = simulate(tmp_path, *BRIEF)
    expected = outcomes(campaign)
    os.truncate(campaign.log_path, int(share * (campaign.log_size - 100)))
    resumed = simulate(tmp_path, *BRIEF)
    assert (resumed.id, outcomes(resumed)) == (campaign.id, expected)
    assert len(list(campaign.path.glob("*/*/trial.json"))) > 4


def test_a_full_disk_pauses_between_trials(tmp_path, monkeypatch):
    free = iter([2**40, 2**40, 0])
    usage = shutil.disk_usage(tmp_path)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage._replace(free=next(free)))
    session = run_campaign(make_job(tmp_path, *BRIEF), quiet())
    assert ("is full" in session.paused, len(outcomes(session.campaign))) == (True, 2)


class Moody:
    """Holds still, and after its warm-up does what `mood` says."""

    version = 1

    def __init__(self, mood: str = "calm", width: int = 14):
        self.mood, self.width, self.asked = mood, width, 0

    def connect(self, timeout_s):
        return PolicyInfo(identity={"version": self.version})

    def reset(self, seed, timeout_s):
        pass

    def infer(self, request):
        self.asked += 1
        if self.asked > 2 and self.mood != "calm":
            raise {"lost": PolicyLost, "error": PolicyError}[self.mood](
                "ws://me:hunter2@host said no"
            )
        return Reply(np.tile(request.frame.state[: self.width], (10, 1)))

    def close(self):
        pass


@pytest.fixture
def moody(tmp_path, monkeypatch):
    """Runs a campaign of a policy from outside eva, as a user's ./conf would name it."""
    (tmp_path / "conf/policy").mkdir(parents=True)
    (tmp_path / "conf/policy/moody.yaml").write_text(
        f"defaults: [_base, _self_]\n_target_: {__name__}.Moody\nrate_hz: 30\nlatency_ms: 0"
    )
    monkeypatch.chdir(tmp_path)

    def run(*overrides):
        display = quiet()
        job = make_job(tmp_path / "store", *BRIEF, "policy=moody", "strategy=sync", *overrides)
        return run_campaign(job, display), display.console.file.getvalue()

    return run


@pytest.mark.parametrize(
    ("mood", "ending", "words"),
    [("lost", "policy_lost", "3 trials in a row were void"), ("error", "policy_error", "3 errors")],
)
def test_three_in_a_row_pause_the_campaign(moody, mood, ending, words):
    session, said = moody(f"policy.mood={mood}", "blocks=9")
    assert words in session.paused
    assert [trial.ending for trial in session.campaign.ledger.trials.values()] == [ending] * 3
    assert "said no" in said and "hunter2" not in said + session.campaign.log_path.read_text()


@pytest.mark.parametrize(
    ("override", "words"),
    [("strategy=rtc", "does not declare RTC"), ("policy.width=7", r"shape \(10, 7\)"),
     ("campaign={}/real.yaml", "simulator cannot score"), ("control.rate_hz=10", "at least")],
)  # fmt: skip
def test_preflight_refuses_before_anything_is_stored(moody, tmp_path, override, words):
    (tmp_path / "real.yaml").write_text("{instruction: fold it, milestones: [fold]}")
    with pytest.raises(InputError, match=words):
        moody(override.format(tmp_path))
    assert Store(tmp_path / "store").campaigns() == []


def test_preflight_warns_of_a_long_latency_and_a_hopeless_budget(moody):
    said = moody("policy.latency_ms=100,200")[1]
    assert said.count("over half a chunk") == 1
    assert "blocks=2 can never give a verdict" in said


def test_with_no_operator_trials_wait_unscored(moody):
    trials = moody("operator=none")[0].campaign.ledger.trials.values()
    assert [(trial.ending, trial.status) for trial in trials] == [("timed_out", "unscored")] * 2


def test_a_failed_video_pauses_the_campaign_and_keeps_the_score(tmp_path, monkeypatch):
    monkeypatch.setattr("eva.store.recorder.VideoWriter.close", lambda writer: 1 / 0)
    session = run_campaign(make_job(tmp_path, *BRIEF, "record.video=true"), quiet())
    (trial,) = session.campaign.ledger.trials.values()
    assert "division by zero" in session.paused
    assert trial.status == "scored" and "video_failed" in trial.flags


def test_a_resumed_sweep_skips_the_campaigns_that_were_over(tmp_path):
    jobs = plan_jobs(
        [*BRIEF, "blocks=1", "workers=1", "seed=1,2", f"store={tmp_path}"], multirun=True
    )
    assert len(already_over(jobs)) == 0
    run_campaign(jobs[0], quiet())
    assert len(already_over(jobs)) == 1
    run_campaign(jobs[1], quiet())
    assert len(already_over(jobs)) == 0


def test_a_debug_session_cannot_be_resumed_as_a_campaign(tmp_path):
    job = make_job(tmp_path, *BRIEF, "resume=tried")
    locking.create(job.store, job.design, "tried", "", Kind.DEBUG)
    with pytest.raises(InputError, match="made by eva-debug"):
        run_campaign(job, quiet())


def test_a_slow_loop_and_skewed_streams_are_flagged(tmp_path):
    folder, vector = tmp_path / "trial", np.zeros(14)
    conventions = {"fps": 30, "command_hz": 30, "cameras": []}
    recorder = TrialRecorder(folder, conventions, "ultrafast", real_time=False)
    for i in range(5):
        recorder.add(CommandRow(i / 20, (), vector, (), False))
        recorder.add(FrameRow(i, i / 20, i / 20, 0.2, vector, vector, None, False, ""))
    facts = summarise(MotionEnd("finished", 0), recorder.close(), 30, piper()).model_dump()
    assert facts["metrics"]["command_hz"] == 20
    assert facts["flags"] == ["too_short", "low_rate", "skewed_frames"]


def test_a_blind_preflight_keeps_names_and_causes_for_the_store(moody, tmp_path):
    job = make_job(tmp_path / "store", *BRIEF, "policy=moody")
    with pytest.raises(InputError, match=r"problems\.log") as error:
        run_campaign(job, display := quiet(), operator=object())
    assert "rtc" not in str(error.value).lower() + display.console.file.getvalue()
    assert "rtc: this policy does not declare RTC" in (job.store.root / "problems.log").read_text()


def test_of_two_like_commands_that_start_together_one_is_refused(tmp_path):
    with ExitStack() as other:

        def start_the_other(findings):
            job = make_job(tmp_path, *BRIEF)
            other.enter_context(
                locking.create(job.store, job.design, job.name, "", Kind.CAMPAIGN).claim()
            )

        display = quiet()
        display.console.print = start_the_other  # pre-flight comes after the look for one to resume
        with pytest.raises(EvaError, match="being run by another process"):
            run_campaign(make_job(tmp_path, *BRIEF), display)
    assert len(Store(tmp_path).campaigns()) == 1
