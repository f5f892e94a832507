"""Judges, audits, resets and the night, on the slider."""

import json
import re
import sys
import threading
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest
from typer.testing import CliRunner

from eva.campaign.night import Night
from eva.campaign.resuming import has_work
from eva.cli.main import app
from eva.core.clock import VirtualClock
from eva.core.errors import InputError, JudgeError, MotorFault, Paused, RigFault
from eva.core.rows import FrameRow
from eva.core.values import Observation
from eva.design.locked import Design
from eva.design.night import NightSettings
from eva.publish.dataset.selection import usable
from eva.results.results import Results
from eva.rollout.rollout import Rollout
from eva.scoring import scores
from eva.scoring.judge_client import Answer, understand
from eva.scoring.reviews import Reviews
from eva.store import events
from eva.store.index import trials_table
from eva.store.recorder import TrialRecorder
from tests.parts import lab
from tests.parts.lab import HERE, night, truth
from tests.stores import quiet


def audit(campaign):
    while left := scores.waiting(campaign):
        scores.score_trial(campaign, left[0], truth(left[0]), "ada")
    return Results(campaign)


def command(folder, *words):
    return CliRunner().invoke(app, [*words, f"--store={folder / 'store'}"], catch_exceptions=False)


@contextmanager
def server(answer):
    """Yield an address, and the bodies that it was sent. `answer` gives a status and a text."""
    bodies = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            bodies.append(self.rfile.read(int(self.headers["Content-Length"])).decode())
            if reply := answer(self):
                self.send_response(reply[0])
                self.send_header("Location", "/elsewhere")
                self.end_headers()
                self.wfile.write(reply[1].encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as listening:
        threading.Thread(target=listening.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{listening.server_port}", bodies
        listening.shutdown()


def test_the_robot_runs_on_and_the_verdict_waits_for_its_audits(tmp_path):
    end = night(tmp_path, "blocks=24")
    campaign, before = end.campaign, Results.revealed(end.campaign)
    trials = list(campaign.ledger.trials.values())
    assert end.paused is None and len(trials) == 48 and before.state == "waiting for scores"
    assert all(t.judged.reached == truth(t) and t.reached is None and not t.marks_s for t in trials)
    assert {"option", "function", "code"} == trials[0].judged.judge.keys()
    assert before.pairs[0]["winner"] is None and before.blind and not usable(campaign)
    report = " ".join(command(tmp_path, "report").output.split())
    assert "No verdict yet" in report and "no verdict: strong 24 of 24 and weak 0 of 24" in report
    hidden = {(r["status"], r["judge_score"] is None) for r in trials_table(campaign).to_pylist()}
    assert hidden == {("unscored", True), ("judged", False)}

    drawn = len(left := scores.waiting(campaign))
    scores.score_trial(campaign, left[0], truth(left[0]), "ada")
    rows = json.loads(command(tmp_path, "judge", "check", "--json").stdout)
    assert [row["candidate"] for row in rows] == ["all"]  # it is still blind
    after = audit(campaign)
    assert after.pairs[0]["winner"] == "strong" and after.over and not after.blind
    assert 0 < sum(trial.status == "scored" for trial in trials) < drawn  # the rest are needless
    assert [figures.success_rate for figures in after.candidates] == [1, 0]
    assert before.glance.decision.startswith("No verdict yet. Waiting for an audit")
    assert "no verdict: strong 24 of 24" in before.glance.doubts[0]
    assert after.glance.decision == "Use strong: it beats weak."
    assert "a random sample" in after.glance.doubts[-1]
    assert command(tmp_path, "report", f"--html={tmp_path / 'report.html'}").exit_code == 0
    rows = json.loads(command(tmp_path, "judge", "check", "--json").stdout)
    assert [(row["candidate"], row["truth"], row["errors"]) for row in rows] == [
        *[("strong", "success", 0), ("weak", "failure", 0)],
        *[("all", "success", 0), ("all", "failure", 0)],
    ]


def test_pruning_keeps_the_videos_that_only_a_judge_has_seen(tmp_path):
    campaign = night(tmp_path, "blocks=6", "seed=0").campaign
    statuses = [trial.status for trial in campaign.ledger.trials.values()]
    assert "judged" in statuses
    for flags, left in (([], len(statuses)), (["--judged"], statuses.count("unscored"))):
        command(tmp_path, "prune", campaign.id, "--yes", *flags)
        assert len(list(campaign.path.glob("trials/*/*.mp4"))) == left


def test_a_judge_that_is_always_wrong_cannot_give_its_verdict(tmp_path):
    results = audit(night(tmp_path, "blocks=30", judge="contrary").campaign)
    assert results.pairs[0]["winner"] == "strong"
    assert "strong 0 of 30 and weak 30 of 30" in " ".join(results.caveats)


def test_a_judge_that_is_declared_final_is_the_score_and_stops_the_campaign(tmp_path):
    results = Results(night(tmp_path, "judge.final=true").campaign)
    assert results.pairs[0]["winner"] == "strong" and len(results.ended) < 20
    assert not results.audited and "model-labelled" in " ".join(results.caveats)


@pytest.mark.parametrize(("final", "ending"), [("true", "finished"), ("false", "timed_out")])
def test_a_live_judge_ends_a_trial_only_if_it_is_final(tmp_path, final, ending):
    keys = "blocks=1", "judge.live=true", f"judge.final={final}"
    trial = night(tmp_path, *keys, judge="hasty").campaign.ledger.trials[1]
    assert (trial.ending, trial.judged.marks_s) == (ending, [0.1, 0.1])
    assert trial.marks_s == ([0.1, 0.1] if final == "true" else [])


def test_a_judge_that_fails_loses_no_trial_and_a_person_scores_its_blocks(tmp_path, monkeypatch):
    monkeypatch.setenv("FAULTS", str(tmp_path / "faults"))
    end = night(tmp_path, "blocks=3", "judge.timeout_s=3", judge="unreliable")
    errors = [trial.judged.error for trial in end.campaign.ledger.trials.values()]
    expected = ["ZeroDivisionError", "code 3", "no answer in 3 s", "'maybe'"]
    assert all(map(str.__contains__, errors, expected)) and errors[4:] == [None, None]
    assert [block.draw.chance for block in end.campaign.ledger.blocks] == [1, 1, 2 / 3]


def test_an_answer_that_a_kill_cut_off_is_asked_for_on_resuming(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Reviews, "add", lambda *_: None)
        first = night(tmp_path, "blocks=1").campaign
    again = night(tmp_path, "blocks=1").campaign
    assert again.id == first.id and again.ledger.blocks[0].draw.trials == [1, 2]


def test_a_judge_is_tried_on_trials_that_people_have_scored(tmp_path):
    campaign = night(tmp_path, "blocks=1", judge=None).campaign
    for trial in scores.waiting(campaign):
        scores.score_trial(campaign, trial, truth(trial), "ada", marks_s=[0.2, 0.3][: truth(trial)])
    judge = "judge=function", f"judge.function={lab.JUDGES}:hasty", "--near-miss-s=0.1"
    rows = json.loads(command(tmp_path, "judge", "check", *judge, "--json").stdout)
    assert [row["errors"] for row in rows if row["candidate"] == "all"] == [0, 1, 1]


@pytest.mark.parametrize(
    ("given", "answer"),
    [
        (np.True_, Answer(2)),
        (np.int64(1), Answer(1)),
        (["a"], Answer(1)),
        (["b"], Answer(0)),
        ([True, False], Answer(1)),
        (np.array([0.5, 1]), Answer(2, [0.5, 1])),
        ([], Answer(0)),
        ([0.31, 1.27], Answer(2, [0.31, 1.27])),
        *((unclear, None) for unclear in ([0.02, 0.03], [0.0, 1.0], [0.0], [True], [1, 0], {})),
        *((wrong, None) for wrong in (3, -1, 0.7, None, "a", ["c"], [1.0, 0.5], [9.0], [np.nan])),
    ],
    ids=repr,
)
def test_what_a_judge_may_answer(given, answer):
    recording = SimpleNamespace(milestones=["a", "b"], duration_s=2, times_s=np.arange(5) / 2)
    if answer:
        assert understand(given, recording) == answer
    else:
        with pytest.raises(JudgeError):
            understand(given, recording)


def test_a_scene_that_shows_success_starts_no_trial_and_the_owner_is_told(tmp_path):
    with server(lambda _: (200, "")) as (address, bodies):
        end = night(tmp_path, "reset=stay", f"notify.url={address}/hook?token=secret")
    ledger = end.campaign.ledger
    assert "failed 3 times. The judge sees success" in end.paused
    assert ledger.last.candidate == "strong" and len(ledger.of_kind(events.ResetFailed)) == 3
    assert [end.paused in json.loads(body)["text"] for body in bodies] == [True]
    stored = (path.read_bytes() for path in tmp_path.glob("store/*/*.*"))
    assert not any(b"secret" in data for data in stored)


def test_a_failed_reset_is_tried_again_and_is_no_trial(tmp_path):
    lab.put_back_lazily.calls = 2
    keys = f"reset.function={HERE}:put_back_lazily", f"start.function={HERE}:at_zero"
    end = night(tmp_path, "blocks=1", *keys, judge=None)
    reasons = [event.reason for event in end.campaign.ledger.of_kind(events.ResetFailed)]
    assert end.paused is None and len(end.campaign.ledger.trials) == 2
    assert reasons == ["It slipped.", "start.function says that the scene is not ready."]


def test_a_policy_with_its_own_instruction_puts_the_scene_back(tmp_path):
    keys = ["blocks=2", "reset=policy", "reset.time_limit_s=0.5", "reset.instruction=pull it back"]
    keys += ["reset.policy.option=function", f"reset.policy.function={HERE}:retreat"]
    keys += ["reset.strategy.option=sync", "reset.strategy.execute_ticks=1"]
    end = night(tmp_path, *keys, f"start.function={HERE}:at_zero", judge=None)
    assert end.paused is None and len(end.campaign.ledger.trials) == 4
    with pytest.raises(InputError, match=r"reset\.policy\.path"):
        night(tmp_path, "reset=policy", "reset.instruction=x", "reset.policy.option=replay")


def test_a_motor_fault_is_a_failure_of_its_candidate_and_pauses(tmp_path, monkeypatch):
    monkeypatch.setattr(lab.Slider, "overheats_at", 0.9)
    end = night(tmp_path, judge=None)
    trial = end.campaign.ledger.last
    assert (trial.candidate, trial.ending, trial.success) == ("strong", "motor_fault", False)
    assert "counts as a failure" in end.paused


def test_the_motors_rest_between_blocks_and_the_night_has_an_end():
    clock, done = VirtualClock(), []

    def run(plan):
        clock.sleep_until(clock.now() + 3600)
        done.append(plan.block)

    runner = SimpleNamespace(
        clock=SimpleNamespace(virtual=False),
        park=lambda _: done.append("park"),
        deployment=SimpleNamespace(observe=lambda: None),
    )
    campaign = SimpleNamespace(log=lambda event: done.append(event.event))
    executor = Night(SimpleNamespace(run=run), runner, campaign, NightSettings(), quiet(), clock)
    with pytest.raises(Exception, match=r"night\.hours=12"):
        for number in range(99):
            executor.run(SimpleNamespace(block=number // 4, task=None))
    assert done == [0, 0, 0, 0, 1, 1, 1, 1, "park", "rested", 2, 2, 2, 2, "park"]
    assert clock.now() == 12 * 3600 + 20 * 60

    runner.deployment.observe = Mock(side_effect=[None, RigFault("A blink."), MotorFault("Hot.")])
    executor = Night(SimpleNamespace(run=run), runner, campaign, NightSettings(), quiet(), clock)
    with pytest.raises(Paused, match="Hot"):
        for number in range(99):
            executor.run(SimpleNamespace(block=number, task=None))
    assert clock.now() == 18 * 3600 + 20 * 60 + 3


def completion(text):
    return 200, json.dumps({"choices": [{"message": {"content": text}}]})


def reasoning_model(body):
    """It thinks for 300 tokens, and refuses a temperature, as OpenAI's do."""
    if "temperature" in body:
        return 400, "Unsupported value: 'temperature'"
    if body.get("max_tokens", 999) < 300:
        return 200, json.dumps(
            {"choices": [{"message": {"content": ""}, "finish_reason": "length"}]}
        )
    return completion([{"type": "thinking", "thinking": "No."}, {"type": "text", "text": "Yes"}])


@pytest.mark.parametrize(
    ("model", "keys", "words"),
    [
        (reasoning_model, (), None),
        (lambda _: completion("<|begin_of_box|>yes<|end_of_box|>"), (), None),
        (reasoning_model, ("judge.request.max_tokens=16",), "ran out of tokens"),
        (reasoning_model, ("judge.request.temperature=0",), "Unsupported value"),
        (lambda _: completion(None), (), "neither yes nor no"),
        (lambda _: completion("No-one can tell"), (), "neither yes nor no"),
        (lambda _: completion(1), (), "no chat completion"),
        (lambda _: completion("no"), (), "cannot judge"),
    ],
)
def test_a_vlm_must_answer_a_real_question_before_the_first_trial(tmp_path, model, keys, words):
    with server(lambda _: model(json.loads(bodies[-1]))) as (address, bodies):
        keys += "blocks=1", "judge=vlm", "judge.model=m", f"judge.address={address}"
        if words:
            with pytest.raises(InputError, match=words):
                night(tmp_path, *keys, judge=None)
        else:
            ledger = night(tmp_path, *keys, "start.judge=false", judge=None).campaign.ledger
            assert [trial.judged.reached for trial in ledger.trials.values()] == [2, 2]


@pytest.mark.parametrize(
    ("key", "body", "words"),
    [
        ("reset", "assert False", r"AssertionError \(own.py:3, in f; see "),
        ("reset", "raise SystemExit", "SystemExit"),
        ("reset", "return False", "failed 3 times.*returned False"),
        ("reset", "yield", "generator.*does not run"),
        ("reset", "return [[0.0]]", "does not run"),
        ("reset", "given[0].play([0.0], 10)", r"got shape \(1,\) \(own.py:3"),
        ("reset", "given[0].play([[0.0]], 0)", "rate_hz from 1"),
        ("reset", "given[0].move_to(0)", r"got shape \(\)"),
        ("start", "return 'no'", "returned 'no'"),
        ("start", "return 0.02", "returned 0.02"),
        ("start", "1 / 0", r"own.py:3, in f"),
        ("judge", "assert False", r"AssertionError \(own.py:3, in f; see "),
    ],
)
def test_no_trial_starts_after_a_fault_in_the_users_function(
    tmp_path, monkeypatch, key, body, words
):
    (tmp_path / "own.py").write_text(f"# A lab's own.\ndef f(*given):\n    {body}\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    judge = "honest" if key == "judge" else None
    try:
        said = night(tmp_path, f"{key}.function=own:f", judge=judge).paused
    except InputError as error:
        said = str(error)
    finally:
        sys.modules.pop("own", None)
    assert re.search(words, said) and not list(tmp_path.glob("store/*/trials/*"))


def test_a_vlm_survives_its_server_and_is_told_of_no_candidate(tmp_path, monkeypatch):
    monkeypatch.setenv("EVA_JUDGE_API_KEY", "sesame")
    replies = [completion("Yes"), (429, ""), "silence", completion("**Yes**"), completion("no.")]
    replies += [completion("No idea"), (307, ""), (401, "bad key sesame"), (200, "<html>")]
    replies += [completion("<think>no</think> Yes, it is")] * 2
    requests = []

    def answer(request):
        requests.append((request.path, request.headers["Authorization"]))
        reply = replies.pop(0)
        return threading.Event().wait(2) if reply == "silence" else reply

    keys = "blocks=3", "judge=vlm", "judge.model=m", "judge.timeout_s=1", "start.judge=false"
    with server(answer) as (address, bodies):
        campaign = night(tmp_path, *keys, f"judge.address={address}", judge=None).campaign
    answers = [trial.judged for trial in campaign.ledger.trials.values()]
    assert [each.reached for each in answers] == [1, None, None, None, None, 2]
    assert set(requests) == {("/v1/chat/completions", "Bearer sesame")}
    assert "sesame" not in campaign.log_path.read_text() and "401" in answers[3].error
    *pictures, question = json.loads(bodies[-1])["messages"][0]["content"]
    assert len(pictures) == 4 and "at any point: it is at the end?" in question["text"]
    assert "strong" not in question["text"] and "weak" not in question["text"]


@pytest.mark.parametrize(
    ("overrides", "words"),
    [
        ("judge.function=nowhere:score", "cannot be loaded"),
        ("judge.cameras=[side]", "Choose from: top"),
        ("reset.function=nowhere:reset", "cannot be loaded"),
        ("start.function=nowhere:ready", "cannot be loaded"),
        ("notify.url=lab.example", "http://"),
    ],
)
def test_bad_input_is_refused_before_anything_is_stored(tmp_path, overrides, words):
    with pytest.raises(InputError, match=words):
        night(tmp_path, overrides)
    assert not list(tmp_path.glob("store/*/log.jsonl"))


def test_a_classifier_learns_from_scores_and_is_checked_on_other_blocks(tmp_path):
    pytest.importorskip("transformers", reason="the classifier extra is not installed")
    campaign = night(tmp_path, "blocks=2", judge=None).campaign
    with pytest.raises(InputError, match="No trial has both"):
        command(tmp_path, "judge", "train", f"--out={tmp_path / 'judge.json'}")
    for trial in scores.waiting(campaign):
        scores.score_trial(campaign, trial, truth(trial), "ada", marks_s=[0.2, 0.3][: truth(trial)])
    flags = f"--out={tmp_path / 'judge.json'}", "--hold-out=0.5", "--near-miss-s=0.1", "--json"
    held_out = json.loads(command(tmp_path, "judge", "train", *flags).stdout)
    judge = "judge=classifier", f"judge.path={tmp_path / 'judge.json'}"
    checked = json.loads(command(tmp_path, "judge", "check", *judge, *flags[2:]).stdout)
    assert checked == held_out
    assert [(row["cases"], row["errors"]) for row in checked[-3:]] == [(1, 0)] * 3
    with pytest.raises(InputError, match="has not learned 'fold'"):
        night(tmp_path, *judge, "instruction=fold", judge=None)


def test_a_scene_is_shown_to_the_judge_as_its_videos_are(tmp_path):
    job = lab.make_job(tmp_path)
    task = next(iter(job.design.protocol.tasks().values()))
    grainy = np.random.default_rng(0).integers(120, 136, (32, 32, 3), np.uint8)
    observation = Observation(0.0, np.zeros(1), {"top": grainy}, {})
    conventions = {"fps": 30, "cameras": ["top"]}
    with closing(TrialRecorder(tmp_path, conventions, "ultrafast", real_time=False)) as recorder:
        row = FrameRow(0, 0.0, 0.0, 0.0, np.zeros(1), np.zeros(1), None, False, "")
        recorder.add_frame(row, observation)
    shown = []
    client = Rollout(job.design, real_time=False, judged=True, manual=True).judge.client
    client.reviewer.connect = dict
    client.reviewer.review = lambda recording: shown.append(recording.pictures["top"][0]) or 0
    with closing(client):
        assert client.look(task, observation).result() == client.review(tmp_path, task).result()
    assert (shown[0] == shown[1]).all() and (shown[0] != grainy).any()


def test_a_final_judge_that_was_cut_off_at_the_last_trial_is_asked_on_resuming(tmp_path):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Reviews, "add", lambda *_: None)
        first = night(tmp_path, "blocks=1", "judge.final=true").campaign
    assert has_work(first, Design.of(first))
    second = night(tmp_path, "blocks=1", "judge.final=true", f"resume={first.id}").campaign
    assert Results(second).over and not has_work(second, Design.of(second))
