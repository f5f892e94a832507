import json
import os
import random

import numpy as np
import pytest

import eva
from eva.campaign import locking
from eva.campaign.resuming import find_resumable, is_unfinished
from eva.campaign.run import drive
from eva.campaign.schedule import Schedule
from eva.core.errors import InputError, Paused
from eva.publish.report import outline, screen
from eva.publish.report.colours import Palette
from eva.results.results import Results
from eva.scoring import scores
from eva.scoring.judge_client import Answer
from eva.stats.comparison import Result
from eva.stats.planning import forecast
from eva.stats.precision import stops
from eva.stats.selection import best_first, plan_rounds
from eva.store.kinds import Kind
from eva.store.store import Store
from tests.stores import StandIn, go_on, make_design, make_job, simulate, stand_in

EIGHT = ("policy.label=range(8)", "goal=select", "trials=60", "endpoint=success", "seed=1")


@pytest.fixture(autouse=True)
def no_waiting_for_the_disk(monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)


def five_is_best(plan):
    return {"5": 3, "2": 2, "7": 1}.get(plan.candidate, 0)


def ran(campaign):
    return [(t.block, t.candidate, t.reached) for t in campaign.ledger.trials.values()]


def test_forty_candidates_are_halved_in_rounds_of_about_equal_cost():
    rounds = plan_rounds(40, 500, 0.2, baseline=False)
    assert rounds == ((40, 2), (20, 3), (10, 6), (5, 13), (3, 22), (2, 34), (1, 101))


@pytest.mark.parametrize("field", [2, 3, 7, 40, 200])
@pytest.mark.parametrize("baseline", [False, True])
def test_the_least_budget_that_is_named_does_and_none_is_overspent(field, baseline):
    with pytest.raises(InputError, match="cannot screen") as refusal:
        plan_rounds(field, 2, 0.2, baseline=baseline)
    least = int(str(refusal.value).split()[-3])
    for trials in range(least, least + 40):
        rounds = plan_rounds(field, trials, 0.2, baseline=baseline)
        assert all(each.blocks >= 1 for each in rounds)
        assert 0 <= trials - sum(size * blocks for size, blocks in rounds) <= baseline


def test_ties_fall_to_milestones_then_time_then_reward():
    block = {
        "far": Result(False, 0.5, 0, 0),
        "poor": Result(False, 0, 0, 1),
        "rich": Result(False, 0, 0, 2),
        "slow": Result(True, 1, 9, 5),
        "quick": Result(True, 1, 3, 0),
    }
    assert best_first([*block], [block], "success") == ["quick", "slow", "far", "rich", "poor"]
    assert best_first([*block], [block], "total_reward")[:3] == ["slow", "rich", "poor"]


def test_speed_does_not_make_up_for_a_failure():
    blocks = [{"quick": Result(True, 1, 1), "sure": Result(True, 1, 9)}] * 5
    blocks.append({"quick": Result(False, 0, 0), "sure": Result(True, 1, 9)})
    assert best_first(["quick", "sure"], blocks, "progress_then_time") == ["sure", "quick"]


def test_the_picks_rate_comes_from_the_confirmation_alone(tmp_path):
    screened = sum(each.blocks for each in make_design(*EIGHT).rounds[:-1])
    campaign = stand_in(
        tmp_path, lambda p: five_is_best(p) if p.block <= screened else 3 * (p.block % 2), *EIGHT
    )
    results = Results(campaign)
    (pick,) = results.candidates
    assert (results.selected, results.shortlist[:3], results.state) == ("5", [*"527"], "over")
    assert (len(campaign.ledger.trials), len(pick.trials), pick.successes) == (60, 12, 6)
    assert pick.success_interval == pytest.approx((0.211, 0.789), abs=1e-3)  # Clopper-Pearson
    assert "50% (95% range 21-79%)" in results.headline and "no verdict" in results.explanation
    assert len({t.scene_seed for t in campaign.ledger.trials.values()}) == screened + 12
    report = json.loads(outline.to_json(results))
    assert (report["selected"], report["shortlist"]) == ("5", results.shortlist)
    assert [row["left_at"] for row in report["tables"]["Screen"]] == [None, 14, 6, 6, 2, 2, 2, 2]
    assert "left after block 6" in outline.to_html(results, Palette([]).of(results.names))


def test_an_explanation_reads_all_of_the_picks_trials(tmp_path):
    campaign = stand_in(tmp_path, lambda p: 0 if p.block == 1 else five_is_best(p), *EIGHT)
    found = eva.explain(campaign.id, store=tmp_path)
    assert Results(campaign).candidates[0].success_rate == 1
    assert [(group.candidate, len(group.moments)) for group in found.how] == [("5", 1)]


def test_a_screen_without_steps_is_drawn_by_name_in_the_picks_own_colour(tmp_path):
    results = Results(stand_in(tmp_path, five_is_best, *EIGHT))
    encoding = screen.charts(results, {"5": "#123456"})["screen"]["encoding"]
    assert encoding["y"]["sort"] == results.names
    assert encoding["color"]["scale"]["range"][0] == "#123456"


@pytest.mark.parametrize(("gated", "words"), [((), "5 beats 0"), (("margin=0.1",), "Gate passed")])
def test_a_baseline_runs_only_beside_the_pick_at_the_full_alpha(tmp_path, gated, words):
    campaign = stand_in(tmp_path, five_is_best, *EIGHT, "trials=100", "baseline=0", *gated)
    results = Results(campaign)
    (pair,) = results.comparison.pairs
    assert (pair.level, len(pair.blocks)) == (0.05 if gated else 0.025, 10)
    assert [t.block for t in results.ended if t.candidate == "0"] == pair.blocks
    assert words in results.headline


def test_a_selection_that_is_stopped_anywhere_goes_on_as_it_would_have(tmp_path):
    def coin(plan):
        return random.Random(plan.seed).randrange(4)

    design = make_design(*EIGHT)
    campaign = locking.create(Store(tmp_path), design, "stopped", "", Kind.CAMPAIGN)
    while plan := Schedule(campaign).next():
        assert Results(campaign).trials_left == 60 - len(campaign.ledger.trials)
        outline.to_json(Results(campaign))
        StandIn(campaign, design, coin).run(plan)
    assert ran(campaign) == ran(stand_in(tmp_path, coin, *EIGHT))


def test_a_cut_waits_for_its_scores(tmp_path):
    job = make_job(tmp_path, *EIGHT)
    campaign = locking.create(job.store, job.design, "unscored", "", Kind.CAMPAIGN)
    with pytest.raises(Paused, match="eva score"):
        go_on(campaign, job.design, lambda plan: None)
    assert len(campaign.ledger.trials) == 16 and is_unfinished(job, campaign)
    for secret in ("selected", "shortlist", "screened", "ranking"):
        with pytest.raises(InputError, match="blind"):
            getattr(Results(campaign), secret)
    for trial in scores.waiting(campaign):
        scores.score_trial(campaign, trial, five_is_best(trial), "me")
    go_on(campaign, job.design, five_is_best)
    assert Results(campaign).selected == "5"


def test_a_correction_undoes_no_cut_and_is_told(tmp_path):
    campaign = stand_in(tmp_path, five_is_best, *EIGHT)
    for trial in [*campaign.ledger.trials.values()][:-1]:
        if trial.candidate == "5":
            scores.score_trial(campaign, trial, 0, "me", reason="slip")
    results = Results(campaign)
    assert (results.selected, results.candidates[0].successes, results.over) == ("5", 1, True)
    assert any("ends with 2 ahead" in caveat for caveat in results.caveats)


def test_a_judge_steers_the_screen_and_a_person_gives_the_rate(tmp_path):
    design = make_design(*EIGHT)
    campaign = locking.create(Store(tmp_path), design, "judged", "", Kind.CAMPAIGN)

    def judge(trial):
        scores.record_answer(campaign, trial, Answer(five_is_best(trial)), {}, final=False)

    unscored = StandIn(campaign, design, lambda plan: None)
    drive(campaign, Schedule(campaign, audited=True), unscored, judge)
    audits = scores.waiting(campaign)
    assert audits and all(trial.block > 14 for trial in audits)
    for trial in audits:
        scores.score_trial(campaign, trial, 0, "me")
    results = Results(campaign)
    (pick,) = results.candidates
    assert (results.over, pick.name, len(pick.trials), pick.successes) == (
        True,
        "5",
        len(audits),
        0,
    )


def test_voids_count_against_the_low_end(tmp_path):
    lost = set()

    def drops_once(plan):
        first = plan.block > 20 and plan.block not in lost
        lost.add(plan.block)
        return {"ending": "policy_lost"} if first else five_is_best(plan)

    (pick,) = Results(stand_in(tmp_path, drops_once, *EIGHT)).candidates
    assert (pick.successes, len(pick.voids)) == (12, 6)
    assert pick.success_interval == pytest.approx((0.211, 1), abs=1e-3)


def test_nobody_joins_a_selection(tmp_path):
    campaign = stand_in(tmp_path, five_is_best, *EIGHT)
    job = make_job(tmp_path, "policy.label=range(9)", *EIGHT[1:], f"resume={campaign.id}")
    with pytest.raises(InputError, match=r"locked.*candidates\.8"):
        find_resumable(job, bool)


@pytest.mark.long
def test_workers_give_the_same_selection(tmp_path):
    quick = ("policy.latency_ms=0,100,400", "goal=select", "trials=8", "seed=1", "time_limit_s=3")
    one, two = (
        simulate(tmp_path / str(n), *quick, "record.video=false", f"workers={n}") for n in (1, 2)
    )
    assert ran(one) == ran(two) and len(ran(one)) == 8


@pytest.mark.parametrize(
    ("overrides", "words"),
    [
        (("policy.label=range(27)",), "use goal=select"),
        (("policy.label=range(201)", "goal=select"), "over 200"),
        (("goal=select",), "two candidates or more"),
        ((*EIGHT, "blocks=5"), "Use trials="),
        ((*EIGHT, "precision=0.1"), "no meaning"),
        (("trials=50",), "needs goal=select"),
        (("precision=5",), "precision"),
        (("strategy=sync,rtc", "precision=0.1"), "one candidate"),
        (("shortlist_size=2",), "needs shortlist"),
    ],
)
def test_a_budget_that_could_mean_two_things_is_refused(overrides, words):
    with pytest.raises(InputError, match=words):
        make_design(*overrides)


def test_a_shortlist_gives_the_next_campaign_its_candidates(tmp_path):
    from eva.api.jobs import make_jobs

    screened = stand_in(tmp_path, five_is_best, *EIGHT, "policy.latency_ms=40")

    def candidates(*overrides):
        (job,) = make_jobs(None, overrides, {"store": str(tmp_path), "shortlist": screened.id})
        return job.design.candidates

    found = candidates("shortlist_size=2", "baseline=0")
    assert found == {
        name: make_design(*EIGHT, "policy.latency_ms=40").candidates[name] for name in "025"
    }
    assert {each.policy["latency_ms"] for each in candidates("transport=zmq").values()} == {None}
    with pytest.raises(InputError, match="gives the candidates"):
        candidates("strategy=sync,rtc")
    with pytest.raises(InputError, match="same starts"):
        candidates("seed=1")


@pytest.mark.parametrize("precision", [0.05, 0.12, 0.25])
def test_a_precisions_interval_covers_at_its_stop(precision):
    for rate in (0.01, precision + 1e-6, 0.211, 0.35, 0.4999):
        ends = list(stops(rate, precision))
        near = (p[abs(np.arange(n + 1) / n - rate) <= precision].sum() for n, p in ends)
        assert sum(p.sum() for _, p in ends) == pytest.approx(1) and sum(near) >= 0.95


def test_a_precision_stops_when_it_is_reached(tmp_path):
    results = Results(stand_in(tmp_path, lambda plan: 3 * (plan.block % 5 > 0), "precision=0.1"))
    (only,) = results.candidates
    # 2.16² x (69 + 6)(17 + 6) / 98² / 0.1² is 83.8 trials, and is first met at 84.
    assert len(only.trials) == 84 and results.over
    assert np.subtract(only.success_interval, only.success_rate) == pytest.approx([-0.1, 0.1])
    short = Results(stand_in(tmp_path, lambda plan: 3, "precision=0.1", "blocks=5"))
    assert "not yet known" in short.explanation and short.candidates[0].success_interval[0] < 0.5


def test_plans_for_a_precision_and_a_selection():
    figures = eva.plan([0.7], precision=0.05)
    assert (round(figures["expected_trials"]), figures["most_trials"]) == (360, 425)
    assert eva.plan([0.5] * 39 + [0.8], trials=500)["shortfall"] == pytest.approx(0.1, abs=0.015)


def test_a_simulated_budget_that_nobody_chose_finds_thirty_points(tmp_path):
    (file := tmp_path / "task.yaml").write_text("instruction: go\nmilestones: [done]\n")
    two = (f"campaign={file}", "strategy=sync,rtc")
    assert forecast((0.5, 0.8), make_design(*two).protocol.blocks, 0.05).power >= 0.9
    for other in ("transport=zmq", "operator=terminal", "campaign=conveyor"):
        assert make_design(*two, other).protocol.blocks == 20
    earlier = stand_in(tmp_path, lambda plan: 1, *two, blocks=20, futility=True)
    assert not is_unfinished(make_job(tmp_path, *two), earlier)
