import os
import random
from collections import Counter

import pytest

from eva.campaign import locking
from eva.campaign.resuming import find_resumable, has_work
from eva.campaign.run import drive
from eva.campaign.schedule import Schedule
from eva.core.errors import InputError
from eva.design.job import Job, Options
from eva.design.locked import Design
from eva.results.analysis import Analysis
from eva.results.results import Results
from eva.scoring import scores
from eva.store.kinds import Kind
from eva.store.store import Store
from tests.configs import FULL
from tests.stores import StandIn, go_on, make_design, stand_in

TWO, THREE = "strategy=sync,rtc", "strategy=sync,ensemble,rtc"


@pytest.fixture(autouse=True)
def no_waiting_for_the_disk(monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)


def rtc_wins(plan):
    return 3 * (plan.candidate == "rtc")


def order(campaign):
    return [(t.block, t.candidate, t.condition, t.seed) for t in campaign.ledger.trials.values()]


def winners(campaign):
    return [pair.winner for pair in Analysis(campaign).comparison.pairs]


def test_blocks_are_shuffled_by_the_seed_alone(tmp_path):
    a, b, c = (
        stand_in(tmp_path, lambda plan: 1, THREE, seed=seed, blocks=120) for seed in (1, 1, 2)
    )
    assert order(a) == order(b) != order(c)
    orders = Counter(tuple(block.candidates) for block in a.ledger.blocks)
    assert len(orders) == 6 and min(orders.values()) >= 10
    conditions = [block.condition for block in a.ledger.blocks]
    passes = {tuple(conditions[i : i + 3]) for i in range(0, 120, 3)}
    assert len(passes) == 6 and all(len(set(names)) == 3 for names in passes)


def test_a_block_shares_its_scene_but_not_its_noise(tmp_path):
    plans = []
    stand_in(tmp_path, lambda plan: plans.append(plan), TWO, blocks=5)
    assert len({(plan.block, plan.scene_seed) for plan in plans}) == 5
    assert (len({plan.scene_seed for plan in plans}), len({plan.seed for plan in plans})) == (5, 10)


def test_a_void_is_run_again_in_its_block(tmp_path):
    outcomes = iter([3, {"ending": "rig_fault"}, 3, 3, 3])
    trials = order(stand_in(tmp_path, lambda plan: next(outcomes), TWO, blocks=2))
    assert trials[1] == trials[2] and [trial[0] for trial in trials] == [1, 1, 1, 2, 2]


def test_practice_never_counts(tmp_path):
    campaign = stand_in(tmp_path, lambda plan: 3 * (plan.block is None), TWO, practice=3, blocks=2)
    assert [trial.practice for trial in campaign.ledger.trials.values()] == [True] * 3 + [False] * 4
    assert Analysis(campaign).comparison.pairs[0].contrasts == [0, 0]


def test_a_decided_campaign_ends_unless_told_to_go_on(tmp_path):
    assert len(stand_in(tmp_path, rtc_wins, TWO, blocks=50).ledger.blocks) == 9
    assert len(stand_in(tmp_path, rtc_wins, TWO, blocks=50, stop_early=False).ledger.blocks) == 50


def test_a_beaten_candidate_leaves(tmp_path):
    campaign = stand_in(tmp_path, lambda plan: 3 * (plan.candidate != "sync"), THREE)
    assert sorted(campaign.ledger.blocks[-1].candidates) == ["ensemble", "rtc"]
    assert winners(campaign) == ["ensemble", "rtc", None]


def test_an_unscored_trial_holds_the_analysis_but_not_the_robot(tmp_path):
    campaign = stand_in(tmp_path, lambda plan: None if plan.block == 3 else rtc_wins(plan), TWO)
    analysis = Analysis(campaign)
    assert (len(campaign.ledger.blocks), analysis.comparison.blocks) == (20, 2)
    for trial in scores.waiting(campaign):
        scores.score_trial(campaign, trial, rtc_wins(trial), "me")
    analysis.update()
    assert (analysis.waiting, analysis.comparison.pairs[0].winner) == (False, "rtc")


def unfinished(store, design, resume="auto"):
    job = Job(design, Options(store=str(store), resume=resume), "stand-in")
    return find_resumable(job, lambda campaign: has_work(campaign, design))


def test_an_amended_score_removes_a_verdict_and_the_campaign_resumes(tmp_path):
    campaign, design = stand_in(tmp_path, rtc_wins, TWO), make_design(TWO)
    assert (winners(campaign), unfinished(tmp_path, design)) == (
        ["rtc"],
        None,
    )
    blocks = len(campaign.ledger.blocks)
    for block in campaign.ledger.blocks[2:5]:
        scores.score_trial(campaign, block.counted["rtc"], 0, "me", reason="slip")
    assert winners(campaign) == [None]
    assert unfinished(tmp_path, design).id == campaign.id
    go_on(campaign, design, rtc_wins)
    assert winners(campaign) == ["rtc"] and len(campaign.ledger.blocks) > blocks


def test_old_blocks_keep_the_budget_that_they_ran_under(tmp_path):
    campaign = stand_in(tmp_path, rtc_wins, TWO, blocks=4)
    larger = make_design(TWO).with_protocol(blocks=30)
    assert unfinished(tmp_path, larger).id == campaign.id
    go_on(campaign, larger, rtc_wins)
    assert Analysis(campaign).comparison.pairs[0].horizons[:5] == [4, 4, 4, 4, 30]
    assert Design.of(campaign).protocol.blocks == 30


def test_a_late_candidate_is_compared_only_on_blocks_that_it_shares(tmp_path):
    campaign = stand_in(tmp_path, lambda plan: 1, TWO, blocks=3, reserve=1)
    wider = make_design(THREE).with_protocol(blocks=5, reserve=1)
    assert unfinished(tmp_path, wider) is None  # never unasked
    go_on(unfinished(tmp_path, wider, campaign.id), wider, lambda plan: 1)
    campaign.refresh()
    pairs = Analysis(campaign).comparison.pairs
    assert [(pair.blocks[0], pair.family) for pair in pairs] == [(1, 0), (4, 0), (4, 0)]


def test_any_other_change_is_a_new_campaign(tmp_path):
    campaign = stand_in(tmp_path, lambda plan: 1, TWO, blocks=2)
    changed = make_design(TWO, "policy.latency_ms=10")
    assert unfinished(tmp_path, changed) is None
    with pytest.raises(InputError, match=r"locked.*candidates\.sync\.policy\.latency_ms"):
        unfinished(tmp_path, changed, campaign.id)


@pytest.mark.parametrize(("label", "same"), [("null", False), ("v1", True)])
def test_only_a_labelled_server_may_move(tmp_path, label, same):
    here, there = (
        make_design(
            "policy=openpi", "policy.rate_hz=30", f"policy.label={label}", f"policy.address={a}"
        )
        for a in ("ws://127.0.0.1:1", "ws://127.0.0.1:2")
    )
    locking.create(Store(tmp_path), here, "stand-in", "", Kind.CAMPAIGN)
    assert bool(unfinished(tmp_path, there)) == same


def test_voiding_the_last_block_runs_it_again_and_an_older_one_counts_without(tmp_path):
    campaign = stand_in(tmp_path, lambda plan: 1, TWO, blocks=3)
    for number in (1, 6):
        scores.void_trial(campaign, campaign.ledger.trials[number], "power loss", "me")
    assert [plan.block for plan in Schedule(campaign).upcoming()] == [3]
    (pair,) = Results(campaign).contests
    assert (pair.blocks, [first.block for first, _ in pair.shared]) == ([1, 2], [2])


def test_identical_candidates_seldom_get_a_verdict(tmp_path):
    # A true rate of 5% exceeds either limit about one time in thirty.
    verdicts, (campaigns, most) = 0, (400, 28) if FULL else (100, 9)
    for seed in range(campaigns):
        design = make_design(TWO).with_protocol(seed=seed)
        campaign = locking.create(Store(tmp_path), design, "twins", "", Kind.CAMPAIGN)
        coin = StandIn(campaign, design, lambda plan: 3 * random.Random(plan.seed).randrange(2))
        drive(campaign, Schedule(campaign), coin, lambda trial: None)
        verdicts += winners(campaign) != [None]
    print(f"{verdicts} verdicts in {campaigns} campaigns")
    assert 0 < verdicts <= most
