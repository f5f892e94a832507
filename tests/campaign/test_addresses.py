"""Addresses' secrets and `policy.label`, from the command to the files that people share."""

import shlex
from pathlib import Path

import pytest
from PIL import Image
from rich.console import Console

from eva.campaign.run import run_campaign
from eva.cli.score import score
from eva.core.errors import InputError
from eva.design.protocol_file import dump_protocol
from eva.design.sweep import plan_jobs
from eva.publish.dataset.own import refresh_dataset
from eva.publish.mlflow.runs import summary_runs, trial_runs
from eva.publish.report.outline import to_html, to_json
from eva.publish.report.terminal import print_report
from eva.results.results import Results
from eva.store import index
from eva.store.store import Store
from tests.policies.holding import Holding
from tests.stores import make_job, quiet, stand_in

OPENPI = ("policy=openpi", "policy.rate_hz=30")
BRIEF = ("time_limit_s=0.2", "record.video=false", "policy.timeouts.reply_s=60")


@pytest.fixture
def server():
    with Holding() as running:
        yield running


def runs_of(campaign):
    trials = trial_runs(campaign, campaign.ledger.trials.values())
    return [*summary_runs(campaign, shared=True, tables=True), *trials]


def names(*overrides):
    return list(make_job("unused", *overrides).design.candidates)


def shown(campaign):
    """All that its reports, MLflow and SQL would hold."""
    results, console = Results(campaign), Console(width=300)
    with console.capture() as terminal:
        print_report(results, console)
    page = to_html(results, dict.fromkeys(results.names, "#000000"))
    rows = index.trials_table(campaign).to_pylist()
    return f"{page}{to_json(results)}{terminal.get()}{runs_of(campaign)}{rows}"


def test_no_secret_of_a_swept_address_is_stored_or_shown(tmp_path, server):
    host = f"127.0.0.1:{server.port}"
    swept = f"ws://{host}/SECRET1,ws://{host}/?jwt=SECRET2,ws://me:SECRET3@{host}/?code=SECRET4"
    job = make_job(tmp_path, *OPENPI, *BRIEF, f"policy.address={swept}", "blocks=1")
    campaign = run_campaign(job, display := quiet()).campaign
    refresh_dataset(campaign, tmp_path / "dataset", print)
    assert [name[:-6] for name in job.design.candidates] == [f"ws://{host}/..."] * 3
    text = shown(campaign) + display.console.file.getvalue()
    assert "SECRET" not in text + dump_protocol(job.design.as_protocol())
    assert not [path for path in tmp_path.rglob("*.*") if b"SECRET" in path.read_bytes()]
    again = make_job(tmp_path, f"campaign={campaign.path / 'protocol.yaml'}")
    with pytest.raises(InputError, match=r"Give it whole, as candidates\..*\.policy\.address="):
        again.design.check()


@pytest.mark.parametrize("name", ["swept", "labelled"])
def test_a_campaign_of_format_1_resumes_and_shows_no_secret(tmp_path, server, name):
    """Version 0.1.0 wrote these headers and logs. Only their port was replaced."""
    for path in (Path(__file__).parents[1] / "format_1_addresses").glob("*/*"):
        (folder := tmp_path / path.parent.name).mkdir(exist_ok=True)
        (folder / path.name).write_text(path.read_text().replace("PORT", str(server.port)))
    old, host = Store(tmp_path).find(name), f"127.0.0.1:{server.port}"
    before = [trial.candidate for trial in old.ledger.trials.values()]
    own = {
        "swept": f"policy.address=ws://me:NEW@{host}/v1/SECRET,ws://{host}/?jwt=SECRET "
        "strategy=sync,naive_async",
        "labelled": f"policy.address=ws://{host}/?api-key=NEW policy.label=step-100",
    }
    words = (*OPENPI, *BRIEF[:2], *shlex.split(own[name]), "seed=1", "blocks=2")
    words += ("robot.confirmed=true", "robot.max_lead_rad=0.8")  # as the upgrade steps say
    end = run_campaign(make_job(tmp_path, *words), quiet())
    assert (end.campaign.id, end.paused) == (old.id, None)
    after = [trial.candidate for trial in old.refresh().trials.values()]
    assert sorted(after) == sorted(2 * before) and "SECRET" not in shown(old)


def test_shared_files_hold_no_path_or_login_that_the_user_did_not_give(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LOGNAME", "jdoe42")
    monkeypatch.setattr("eva.publish.sync.follow", lambda *_: None)
    Image.new("RGB", (8, 8)).save("start.png")
    protocol = "instruction: go\nmilestones: [done]\nconditions: [{name: a, picture: start.png}]"
    Path("pictured.yaml").write_text(protocol)
    store, overrides = tmp_path / "runs", ("campaign=pictured.yaml", "operator=none")
    campaign = stand_in(store, lambda plan: 1, *overrides, blocks=2)
    score(trial=1, passed=False, reason="it slipped", store=store)
    score(trial=2, passed=False, reason="it fell", by="Ada", store=store)
    assert campaign.refresh().trials[1].history[0].by == "jdoe42"
    results = Results(campaign)
    page = to_html(results, dict.fromkeys(results.names, "#000000"))
    assert "by rater 1: it slipped" in page and "by Ada" in page and "start.png" in page
    text = f"{page}{to_json(results)}{runs_of(campaign)}"
    assert "jdoe42" not in text and str(tmp_path) not in text


def test_addresses_that_differ_only_in_a_key_are_two_candidates():
    first, second = names(*OPENPI, "policy.address=ws://a:1/?token=x,ws://a:1/?token=y")
    assert second == f"{first} (2)"


def test_an_instruction_is_never_taken_for_an_address():
    design = make_job("unused", "instruction=put it in bin:12/left").design
    assert design.dump()["protocol"]["instruction"] == "put it in bin:12/left"


def test_a_label_names_the_candidate(tmp_path, monkeypatch):
    (tmp_path / "conf/policy").mkdir(parents=True)
    for name, label in (("a", "step-1"), ("b", "step-2")):
        text = f"defaults: [demo, _self_]\nlabel: {label}\n"
        (tmp_path / f"conf/policy/{name}.yaml").write_text(text)
    monkeypatch.chdir(tmp_path)
    assert names("policy.label=mine", "strategy=sync") == ["mine+sync"]
    assert names("policy=a,b,demo") == ["step-1", "step-2", "demo"]
    assert names("policy=a,b", "strategy=sync,rtc")[::3] == ["step-1+sync", "step-2+rtc"]
    assert names("policy=a", "strategy=sync,rtc") == ["sync", "rtc"]
    same_label = [*OPENPI, "policy.address=ws://a:1,ws://b:1", "policy.label=x"]
    (job,) = plan_jobs(same_label, multirun=True)
    assert list(job.design.candidates) == ["ws://a:1", "ws://b:1"]
