"""The audits' estimator, from its arithmetic to a campaign's log."""

from itertools import product

import numpy as np
import pytest

from benchmarks.audits import simulate, verdicts
from eva.campaign import locking
from eva.campaign.run import drive
from eva.campaign.schedule import Schedule
from eva.results.analysis import Analysis
from eva.results.results import Results
from eva.scoring import scores
from eva.scoring.judge_client import Answer
from eva.stats.audits import Estimator, audit_chance
from eva.stats.comparison import AnalysisPlan, Comparison, JudgedBlock, Result
from eva.store import events
from eva.store.kinds import Kind
from eva.store.store import Store
from tests.stores import StandIn, make_design


@pytest.mark.parametrize("history", [[], [(1, -1)] * 9, [(1, 1), (1, 0)], [(0.1, 1)] * 99])
def test_the_estimate_averages_the_truth_and_stays_within_m(history):
    judged, seen = np.array(list(product(np.linspace(-1, 1, 5), repeat=2))).T
    chance, found = audit_chance(judged), []
    for drawn in (True, False):
        estimator = Estimator(judged.shape)
        for f, d in history:
            estimator.estimate(f, d, 1.0, True)
        found.append(estimator.estimate(judged, seen, chance, drawn))
    np.testing.assert_allclose(chance * found[0] + (1 - chance) * found[1], seen, atol=1e-12)
    assert np.abs(found).max() <= 2 + 1e-12


def test_a_biased_judge_gives_false_verdicts_alone_but_not_with_audits():
    for favour in (0.3, None):
        trials = simulate((0.5, 0.5), 200, 1000, 0.95, favour)
        alone, audited = ((verdicts(trials, how)[0] > 0).mean() for how in ("Judge alone", "M = 2"))
        assert alone > 0.7 and audited <= 0.055


def test_the_benchmark_gives_what_the_runners_comparison_gives():
    trials = simulate((0.4, 0.8), 60, 8, 0.85, 0.1)
    for number, block in enumerate(verdicts(trials, "M = 2")[0]):
        test = Comparison(AnalysisPlan(("a", "b"), 60, futility=False))
        for truth, judged, lot in zip(*(v[:, number] for v in vars(trials).values()), strict=True):
            seen, said = (
                {name: Result(bool(x), x, 0) for name, x in zip("ab", row, strict=True)}
                for row in (truth, judged)
            )
            chance = audit_chance(judged[1] - judged[0])
            test.add_block(seen, 60, judged=JudgedBlock(said, (), 2, chance, lot < chance))
        assert (test.pairs[0].block or 0) == block
        low, high = test.pairs[0].band()[-1]
        assert low < 0.4 < high


def judged_campaign(folder, answer, *overrides, outcome=lambda plan: None, **protocol):
    design = make_design("strategy=sync,rtc", *overrides)
    design = design.with_protocol(seed=3, endpoint="success", **protocol)
    campaign = locking.create(Store(folder), design, "night", "eva-campaign", Kind.CAMPAIGN)

    def judge(trial):
        if trial.status != "void":
            scores.record_answer(campaign, trial, Answer(answer(trial)), {}, final=False)

    drive(campaign, Schedule(campaign, audited=True), StandIn(campaign, design, outcome), judge)
    return campaign


def rtc_wins(trial):
    return 3 if trial.candidate == "rtc" else 0


def leads(campaign):
    return np.array(Analysis(campaign).comparison.pairs[0].leads).tolist()


def test_a_draw_cannot_be_skipped_redrawn_or_replaced(tmp_path):
    campaign = judged_campaign(tmp_path, rtc_wins, blocks=8)
    first, *others = scores.waiting(campaign)
    for trial in others:
        scores.score_trial(campaign, trial, rtc_wins(trial), "ada")
    campaign.log(events.Drawn(block=first.block, trials=[], chance=0.5, lot=0.9, drawn=False))
    assert len(leads(campaign)) == first.block - 1 and scores.waiting(campaign) == [first]
    scores.score_trial(campaign, first, rtc_wins(first), "ada")
    assert leads(campaign) == [[1, -1]] * 8
    spared = [trial for trial in campaign.ledger.trials.values() if trial.spared]
    scores.score_trial(campaign, spared[0], 3 - rtc_wins(spared[0]), "ada")
    scores.void_trial(campaign, spared[1], "power loss", "ada")
    assert leads(campaign) == [[1, -1]] * 8


def test_a_void_in_an_audit_counts_against_its_own_candidate(tmp_path):
    campaign = judged_campaign(tmp_path, rtc_wins, blocks=8)
    drawn = scores.waiting(campaign)
    voided = next(trial for trial in drawn if trial.candidate == "rtc")
    for trial in drawn:
        scores.score_trial(campaign, trial, rtc_wins(trial), "ada")
    scores.void_trial(campaign, voided, "power loss", "ada")
    assert leads(campaign)[voided.block - 1] == pytest.approx([1 - 1 / (2 / 3), 0.5])


def test_a_void_that_ran_again_is_a_failure_whether_or_not_its_block_is_drawn(tmp_path):
    seen = set()

    def outcome(plan):
        again = plan.block in seen or plan.candidate == "sync"
        seen.update([] if again else [plan.block])
        return None if again else {"ending": "rig_fault"}

    campaign = judged_campaign(tmp_path, rtc_wins, outcome=outcome, blocks=8)
    for trial in scores.waiting(campaign):
        scores.score_trial(campaign, trial, rtc_wins(trial), "ada")
    assert leads(campaign) == [[0, -1]] * 8


def test_rates_come_from_blocks_that_the_judge_did_not_help_to_pick(tmp_path):
    def answer(trial):
        return 3 if trial.candidate == "rtc" or trial.block % 2 else 0

    campaign = judged_campaign(tmp_path, answer, blocks=40, stop_early=False)
    for trial in scores.waiting(campaign):
        scores.score_trial(campaign, trial, answer(trial), "ada")
    draws = [block.draw for block in campaign.ledger.blocks]
    sample = {each.block for each in draws if each.lot < 0.5}
    assert {outcome.block for outcome in Results(campaign).outcomes} == sample
    assert sample < {each.block for each in draws if each.drawn}
    for trial in scores.waiting(campaign, everything=True):
        scores.score_trial(campaign, trial, answer(trial), "ada")
    assert [figures.success_rate for figures in Results(campaign).candidates] == [1, 0.5]
