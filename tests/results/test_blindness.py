"""Every command, call and page, on a campaign that a person has yet to score."""

import json

import pytest
from typer.main import get_command
from typer.testing import CliRunner

import eva
from dashboards.links import PAGES
from eva.cli.main import app
from eva.results.results import Results
from eva.store import events
from tests.dashboards.test_pages import text, visit  # noqa: F401
from tests.parts import lab
from tests.stores import quiet, stand_in

NAMES = ("strong", "weak")
OPEN_NO_CAMPAIGN = {"init", "plan", "doctor", "rest", "env", "import", "dashboard"}
SHOW_NOTHING = [
    "report",
    "report --markdown",
    "report --html={out}/report.html --latex={out}/report.tex",
    "gate",
    "compare {id}",
    "compare * --json",
    "advise",
    "explain",
    "explain --json --protocol={out}/more.yaml",
    "list",
    "list --json",
    "score",
    "score --audit=1",
    "judge check",
    "export {out}/all --unscored --no-cameras",
    "export {out}/first --unscored --no-cameras --where=trial<3",
    "film",
    "push",
    "sync --mlflow-uri=none",
    "sql select/**/count(*)from/**/trials",
    "rename {id} other",
    "prune {id} --yes",
    "discard {id}",
    "discard --undo {id}",
    "rm {id}",
]
LOGGED = {
    "report --unblind": "eva report",
    "report --json": "eva report",
    "compare {id} --unblind": "eva compare",
    "advise --unblind": "eva advise",
    "explain --unblind": "eva explain",
    "sql from/**/trials": "eva sql",
    "sql select(1)from/**/trials/**/where(trial=1)and(candidate='weak')": "eva sql",
    "sql select(1)from/**/trials/**/where(trial=1)and(candidate='strong')": "eva sql",
    "export {out}/a --unscored --no-cameras --candidate=weak": "a dataset's --candidate",
    "export {out}/b --unscored --no-cameras --where=candidate='weak'": "a dataset's --where",
}


@pytest.fixture
def blind(tmp_path):
    """Its scorer has caught up once, and it is not over."""
    keys = "blocks=2", "baseline=weak", "margin=0.1", "mlflow.uri=none", f"store={tmp_path}"
    campaign = lab.night(tmp_path, *keys, judge=None).campaign
    campaign.log(events.Scored(trial=1, reached=1))
    return campaign


def looks(campaign):
    return [event.where for event in campaign.refresh().of_kind(events.Unblinded)]


def test_no_command_or_page_names_a_candidate_without_a_logged_look(blind, tmp_path, visit):  # noqa: F811
    def run(line):
        words = line.format(out=tmp_path, id=blind.id).split()
        result = CliRunner().invoke(app, words)
        assert isinstance(result.exception, eva.InputError | SystemExit | None), line
        return f"{result.output} {result.exception}"

    walked = {line.split()[0] for line in (*SHOW_NOTHING, *LOGGED)}
    assert walked | OPEN_NO_CAMPAIGN == set(get_command(app).commands)
    for line, where in LOGGED.items():
        blind.log(events.Noted(trial=1, note=line))  # a second look is logged too
        before = looks(blind)
        run(line)
        assert looks(blind) == [*before, where], line
    seen = looks(blind)
    for page in PAGES:
        shown = visit(page)
        everything = text(shown) + str([box.options for box in shown.selectbox])
        assert not any(name in everything for name in NAMES), page
    for line in SHOW_NOTHING:
        assert not any(name in run(line) for name in NAMES), line
    assert looks(blind) == seen and not list(tmp_path.glob("report.*"))


def test_standings_are_refused_to_code_that_forgets_and_logged_for_a_script(blind):
    for name in (
        "decision",
        "verdict",
        "pairs",
        "trials",
        "tables",
        "candidates",
        "ended",
        "ledger",
    ):
        with pytest.raises(eva.InputError, match="is blind"):
            getattr(Results(blind), name)
    results = eva.load(blind.id, blind.root)
    assert "weak" not in repr(results) + results._repr_html_()
    assert results.gate == "undecided" and not looks(blind)
    assert set(results.trials.candidate) == set(NAMES) and results.pairs
    assert looks(blind) == ["Python"]


def test_it_is_blind_from_its_first_trial_and_its_errors_name_nobody(tmp_path):
    seen = []

    def strong(observation):
        for campaign in job.store.campaigns():
            seen.append(Results(campaign).blind)
            raise ValueError("strong has run out of memory")
        return lab.strong(observation)

    job = lab.make_job(tmp_path, "blocks=1", judge=None)
    job.objects["strong"] = strong
    campaign = lab.run_campaign(job, display := quiet()).campaign
    said = display.console.file.getvalue().partition("Starting")[2]
    assert seen == [True] and "ended as policy_error" in said and "strong" not in said
    assert "out of memory" in (campaign.root / "problems.log").read_text()


def test_every_reader_gives_a_gate_the_same_answer(tmp_path, monkeypatch):
    monkeypatch.setenv("EVA_STORE", str(tmp_path))
    gate = {"baseline": "sync", "margin": 0.3, "blocks": 60, "endpoint": "success"}
    campaign = stand_in(tmp_path, lambda plan: 3, "strategy=sync,rtc", **gate)

    def answers():
        code = CliRunner().invoke(app, ["gate"]).exit_code
        return code, eva.load().gate, json.loads(eva.report(format="json"))["gate"]

    assert answers() == (0, "pass", "pass")
    for trial in campaign.ledger.trials.values():  # no winner changes, but the gate does
        seen = 0 if trial.candidate == "rtc" and trial.number % 4 < 2 else 3
        campaign.log(events.Audited(trial=trial.number, reached=seen))
    assert eva.rate(audit=1).verdict_holds is False
    whole = campaign.log_path.read_bytes()
    campaign.log_path.write_bytes(whole[:-9])
    assert answers() == (4, "undecided", "undecided")
    campaign.log_path.write_bytes(whole)
    campaign.log(events.Opened(blind=True))
    campaign.log(
        events.BlockStarted(
            block=len(campaign.ledger.blocks) + 1,
            condition=trial.condition,
            candidates=["sync", "rtc"],
            budget=60,
        )
    )
    assert answers() == (4, "undecided", "undecided")


def test_a_query_reads_no_log_of_an_automatic_campaign_until_it_turns_blind(tmp_path, monkeypatch):
    campaign = stand_in(tmp_path, lambda plan: 3, "strategy=sync,rtc", blocks=2)
    query = "select distinct candidate from trials"
    eva.sql(query, store=tmp_path)
    with monkeypatch.context() as patched:
        patched.setattr(type(campaign), "refresh", lambda _: pytest.fail("the log was read"))
        assert len(eva.sql(query, store=tmp_path)) == 2
    campaign.log(events.Opened(blind=True))
    condition = campaign.ledger.last.condition
    campaign.log(events.BlockStarted(block=3, condition=condition, candidates=["rtc"], budget=9))
    assert not looks(campaign)
    eva.sql(query, store=tmp_path)
    assert looks(campaign) == ["eva sql"]
