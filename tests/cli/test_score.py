import pytest
from typer.testing import CliRunner

from eva.cli.main import app
from eva.core.errors import InputError
from tests.stores import stand_in

TWO = "strategy=sync,rtc"


@pytest.fixture
def score(tmp_path, monkeypatch):
    followed = []
    monkeypatch.setattr("eva.publish.sync.follow", lambda *arguments: followed.append(arguments))

    def run(*arguments, typed=""):
        argv = ["score", "--store", str(tmp_path), "--by", "ada", *arguments]
        output = CliRunner().invoke(app, argv, input=typed, catch_exceptions=False).output
        assert "sync" not in output and "rtc" not in output
        return output

    run.followed = followed
    return run


def test_waiting_trials_are_asked_for_and_the_end_of_input_scores_nothing(tmp_path, score):
    campaign = stand_in(tmp_path, lambda plan: None, TWO, blocks=2)
    assert "wait for a score: 2" in score(typed="3\n\n9\ns\n1\n")
    assert [trial.reached for trial in campaign.refresh().trials.values()] == [3, None, 1, None]
    assert len(score.followed) == 1


def test_where_the_newest_has_nothing_to_score_the_others_are_named(tmp_path, score):
    waiting = stand_in(tmp_path, lambda plan: None, TWO, blocks=2)
    newest = stand_in(tmp_path, lambda plan: 1, TWO, blocks=2)
    output = " ".join(score().split())
    assert f"0, in {newest.name} ({newest.id})" in output
    assert f"4 wait. Score them with: eva score {waiting.id}" in output


def test_an_amendment_says_who_when_and_why_and_keeps_the_old_score(tmp_path, score):
    campaign = stand_in(tmp_path, lambda plan: 1, TWO, blocks=2)
    before = campaign.log_path.read_bytes()
    score("--trial=2", "--pass", "--reason=seen on video", "--note=[red] <b>", *["--at=1.5"] * 3)
    trial = campaign.refresh().trials[2]
    assert (trial.success_s, trial.note) == (1.5, "[red] <b>")
    assert {"by": "ada", "reason": "seen on video"}.items() < trial.history[0].facts.items()
    assert campaign.log_path.read_bytes().startswith(before) and trial.history[0].at


def test_a_pass_that_cannot_count_says_why(tmp_path, score):
    stand_in(tmp_path, lambda plan: {"reached": 1, "ending": "stopped"}, TWO, blocks=1)
    said = score("--trial=1", "--pass", "--reason=it was done")
    assert "no success. A trial that ended as stopped counts as a failure" in said


def test_a_score_that_is_lowered_and_restored_keeps_the_last_marks_time(tmp_path, score):
    campaign = stand_in(tmp_path, lambda plan: 1, TWO, blocks=2)
    score("--trial=1", "--pass", "--reason=timed", "--at=0.5", "--at=1", "--at=1.5")
    for lowered in ((), ("--at=0.5", "--at=0.9")):
        score("--trial=1", "--reached=2", "--reason=a slip", *lowered)
        score("--trial=1", "--reached=3", "--reason=it was right")
        assert campaign.refresh().trials[1].success_s == 1.5


def test_a_void_can_be_lifted(tmp_path, score):
    campaign = stand_in(tmp_path, lambda plan: 1, TWO, blocks=2)
    assert "runs again" in score("--trial=4", "--void=power loss")
    assert campaign.refresh().trials[4].status == "void"
    score("--trial=4", "--reached=1", "--reason=wrong trial")
    assert campaign.refresh().trials[4].status == "scored"


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("--trial=9 --pass", "no finished trial 9"),
        ("--trial=1 --pass", "--reason"),
        ("--trial=1 --reached=4 --reason=x", "0 to 3"),
        ("--trial=1 --reached=2 --at=1 --reason=x", "2 rising times"),
        ("--trial=1 --fail --reason=x --tag=y", "failure_tags"),
        ("--trial=1 --void=collision", "Choose from: wrong set-up"),
        ("--trial=1 --pass --void=x", "exactly one"),
        ("--pass", "--trial N"),
    ],
)
def test_a_wrong_correction_changes_nothing(tmp_path, score, line, words):
    campaign = stand_in(tmp_path, lambda plan: 1, TWO, blocks=2)
    with pytest.raises(InputError, match=words):
        score(*line.split())
    assert campaign.log_path.stat().st_size == campaign.log_size


def test_an_audit_is_blind_resumes_and_changes_no_score(tmp_path, score):
    campaign = stand_in(tmp_path, lambda plan: 3 * (plan.candidate == "rtc"), TWO, seed=1)
    trials, first = campaign.ledger.trials, score("--audit=0.5", typed="3\n3\n")
    assert "still to be rated" in first and "success" not in first
    output = score("--audit=0.5", typed="3\n" * 20)
    audited = [trial for trial in campaign.refresh().trials.values() if trial.history]
    wrong = sum(trial.candidate == "sync" for trial in audited)
    assert len(audited) == len(trials) // 2
    assert f"disagree on success in {wrong} " in output and "kappa is 0.00" in output
    assert "the verdict CHANGES" in output
    assert all(trial.success == (trial.candidate == "rtc") for trial in trials.values())
