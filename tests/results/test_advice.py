"""Which strategy for my policy? And latencies that are drawn as they were measured."""

import json
import shlex
import shutil

import pytest
from typer.testing import CliRunner

from eva.cli.main import app
from eva.core.errors import InputError
from eva.design.sweep import plan_jobs
from eva.diagnosis.advice import advise
from eva.stats.comparison import AnalysisPlan
from eva.stats.planning import findable_gap
from eva.store import events
from eva.store.campaign import Campaign
from eva.store.store import Store
from eva.store.tables import read_table
from tests.stores import make_job, simulate

QUICK = ("blocks=1", "seed=1", "record.video=false", "time_limit_s=2")


def latencies(campaign):
    return read_table(campaign.trial_path(1), "chunks")["latency_ms"].to_pylist()


@pytest.fixture(scope="module")
def campaign(tmp_path_factory):
    store = tmp_path_factory.mktemp("store")
    return simulate(store, *QUICK, "strategy=rtc,naive_async,sync", "policy.latency_ms=200")


def test_a_replay_gives_what_the_real_trials_had(campaign):
    found = advise(Store(campaign.root))
    rows = {row["strategy"]: row for row in found["strategies"]}
    real = {name: trial.metrics for name, trial in campaign.ledger.blocks[0].counted.items()}
    assert (found["candidate"], found["latency_ms"]) == ("naive_async", 200)
    own = rows["naive_async"]
    assert (own["starved"], own["seam_step"]) == pytest.approx(
        (0, real["naive_async"]["seam_step_rad"]), abs=0.01
    )
    starved = real["sync"]["starved_ticks"] / real["sync"]["ticks"]
    assert rows["sync"]["starved"] == pytest.approx(starved, abs=0.08)
    assert rows["rtc"]["seam_step"] is None and found["disagreement"] > 0
    assert rows["ensemble"]["age_ms"] > own["age_ms"] > 200


def test_the_sweep_that_it_prints_can_be_run(campaign):
    def run(*flags):
        return CliRunner().invoke(app, ["advise", f"--store={campaign.root}", *flags]).output

    found = json.loads(run("--json"))
    assert found["command"] in run()
    assert set(found["sweep"]) == {"sync", "naive_async", "async_blend", "rtc"}
    (job,) = plan_jobs(shlex.split(found["command"])[2:], multirun=True)
    assert list(job.design.candidates) == found["sweep"]
    plan = AnalysisPlan(tuple(found["sweep"]), job.design.protocol.blocks)
    assert findable_gap(plan, power=0.8) == pytest.approx(0.3, abs=0.02)
    assert {each.policy["latency_ms"] for each in job.design.candidates.values()} == {200}


def test_the_sweep_has_rtc_and_sync_though_neither_was_recorded(tmp_path):
    simulate(tmp_path, *QUICK, "campaign=pick_place", "policy.latency_ms=300")
    assert {"rtc", "sync"} < set(advise(Store(tmp_path))["sweep"])


def test_a_blind_campaign_gives_advice_only_with_a_logged_look(campaign, tmp_path):
    copy = Campaign(shutil.copytree(campaign.path, tmp_path / campaign.id))
    opened = copy.ledger.of_kind(events.Opened)[-1]
    copy.log(events.Opened(**opened.facts | {"blind": True}))
    copy.log(events.Extended(blocks=9, block=2))
    with pytest.raises(InputError, match="is blind") as refusal:
        advise(Store(tmp_path), candidate="other")
    assert "sync" not in str(refusal.value)
    assert advise(Store(tmp_path), unblind=True)["candidate"] == "naive_async"
    assert [look.where for look in copy.refresh().of_kind(events.Unblinded)] == ["eva advise"]


def test_latencies_are_drawn_from_a_list_and_repeat_with_the_seed(tmp_path):
    first, again = (simulate(tmp_path, *QUICK, "policy.latency_ms=[40,150]") for _ in range(2))
    assert latencies(first) == latencies(again) and set(latencies(first)) == {40, 150}


def test_latencies_are_taken_from_a_campaign_that_measured_them(tmp_path, campaign):
    source = simulate(tmp_path, *QUICK, "policy.latency_ms=null")
    job = make_job(tmp_path, f"policy.latency_ms=measured:{source.id}")
    (candidate,) = job.design.candidates.values()
    assert set(candidate.policy["latency_ms"]) == {round(ms, 1) for ms in latencies(source)}
    with pytest.raises(InputError, match="set, not measured"):
        make_job(campaign.root, f"policy.latency_ms=measured:{campaign.id}")
