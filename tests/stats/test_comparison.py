import math
import subprocess
import sys
from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from eva.stats.comparison import AnalysisPlan, Comparison, Result, contrast
from eva.stats.letters import letters
from eva.stats.stakes import RELEASED


def compare(names, **options):
    return Comparison(AnalysisPlan(tuple(names), 50, **{"stakes": RELEASED} | options))


def feed(comparison, blocks, budget=50, **scores):
    results = {name: Result(score == 1, score, 1.0) for name, score in scores.items()}
    for _ in range(blocks):
        comparison.add_block(results, budget)


def test_contrasts_match_the_oracle(oracle):
    for case, expected in oracle("block_contrast"):
        a, b = (Result(case[k]["success"], case[k]["score"], case[k]["time"]) for k in "AB")
        assert {endpoint: contrast(a, b, endpoint) for endpoint in expected} == expected
        assert {endpoint: -contrast(b, a, endpoint) for endpoint in expected} == expected


def test_campaigns_match_the_oracle(oracle):
    for case, expected in oracle("campaign"):
        success = case["success"]
        early = [name for name in success if success[name][0] is not None]
        comparison = compare(early, goal=case["goal"], reserve=3 - len(early), futility=False)
        trials = 0
        while not comparison.stop:
            row = {k: v[comparison.blocks] for k, v in success.items()}
            row = {name: score for name, score in row.items() if score is not None}
            for name in row.keys() - comparison.candidates:
                comparison.add_candidate(name)
            trials += len(row.keys() & comparison.active)
            feed(comparison, 1, case["N"], **row)
        decided = sorted((p for p in comparison.pairs if p.winner), key=lambda p: p.block)
        assert expected == {
            "verdicts": [{"block": p.block, "winner": p.winner, "loser": p.loser} for p in decided],
            "left_after_block": comparison.left,
            "last_block": comparison.blocks,
            "valid_trials": trials,
        }


def test_letters_match_the_oracle(oracle):
    for case, expected in oracle("letters"):
        assert list(letters(case["arms_best_first"], case["separated"]).values()) == expected


@given(st.sets(st.sampled_from(list(combinations("pqrstu", 2)))))
def test_candidates_share_a_letter_exactly_when_not_separated(separated):
    shown = letters("pqrstu", separated)
    assert separated == {
        (a, b) for a, b in combinations("pqrstu", 2) if set(shown[a]).isdisjoint(shown[b])
    }


def test_letters_of_the_largest_campaign():
    names = [str(number) for number in range(26)]
    assert set(letters(names, []).values()) == {"a"}
    assert letters(names, zip(names[::2], names[1::2], strict=True)) is None


def test_a_sweep_is_decided_at_block_nine():
    comparison = compare("pq")
    (pair,) = comparison.pairs
    feed(comparison, 8, p=0, q=1)
    assert comparison.stop is None and 0.9 < pair.evidence < 1
    feed(comparison, 1, p=0, q=1)
    assert (pair.winner, pair.block, pair.evidence) == ("q", 9, 1)
    assert (comparison.stop, comparison.active, comparison.left) == ("decided", ("q",), {"p": 9})
    assert list(comparison.letters().items()) == [("q", "a"), ("p", "b")]
    assert pair.band()[-1, 0] >= 0


def test_trials_that_ran_ahead_of_a_verdict_change_nothing():
    comparison = compare("pq")
    feed(comparison, 9, p=0, q=1)
    feed(comparison, 40, p=1, q=0)
    assert (comparison.pairs[0].winner, comparison.pairs[0].contrasts) == ("q", [1] * 9)
    assert (comparison.blocks, comparison.stop) == (49, "decided")


def test_running_to_the_budget_keeps_the_verdict_and_narrows_the_band():
    comparison = compare("pq", stop_early=False)
    feed(comparison, 50, p=1, q=0)
    (pair,) = comparison.pairs
    assert (pair.winner, pair.block) == ("p", 9)
    assert (comparison.stop, comparison.active, comparison.left) == (None, ("p", "q"), {})
    assert pair.band()[-1, 1] < -0.8 < pair.band()[8, 1]


def test_a_gap_is_never_paired_across_blocks_and_shortens_the_horizon():
    comparison = compare("pq")
    feed(comparison, 1, p=0, q=1)
    feed(comparison, 1, p=0)
    feed(comparison, 1, q=1)
    feed(comparison, 1)
    feed(comparison, 1, p=1, q=0)
    feed(comparison, 1, budget=80, p=1, q=1)
    (pair,) = comparison.pairs
    assert (pair.contrasts, pair.blocks, pair.horizons) == ([1, -1, 0], [1, 5, 6], [50, 47, 77])


def test_an_extension_lifts_a_futility_stop_for_a_quarter_of_the_blocks_left():
    comparison = compare("pq")
    while not comparison.stop:
        feed(comparison, 1, budget=100, p=1, q=1)
    stopped = comparison.blocks
    assert 25 <= stopped < 50
    assert (comparison.stop_at(100), comparison.stop_at(120)) == ("futile", None)
    feed(comparison, 1, budget=120, p=1, q=1)
    while not comparison.stop:
        feed(comparison, 1, budget=120, p=1, q=1)
    assert comparison.blocks == stopped + math.ceil((120 - stopped) / 4)


def test_blocks_after_a_futility_stop_still_count():
    comparison = compare("pq")
    feed(comparison, 50, budget=100, p=1, q=1)
    assert comparison.stop == "futile"
    feed(comparison, 20, budget=100, p=0, q=1)
    assert comparison.stop == "decided"


@pytest.mark.parametrize(("names", "futility"), [("pq", False), ("pqr", True)])
def test_futility_is_for_two_candidates_and_can_be_switched_off(names, futility):
    comparison = compare(names, futility=futility)
    feed(comparison, 45, p=1, q=1, r=1)
    assert comparison.stop is None


@pytest.mark.parametrize("goal", ["best", "rank"])
def test_a_lone_candidate_runs_to_its_budget(goal):
    comparison = compare("p", goal=goal)
    feed(comparison, 49, p=1)
    assert (comparison.stop, comparison.active, comparison.letters()) == (None, ("p",), {"p": "a"})


def test_a_late_candidate_takes_a_reserved_place_and_then_a_family_of_its_own():
    comparison = compare("pq", reserve=1)
    assert comparison.smallest_budget() == 8
    comparison.add_candidate("r")
    assert comparison.letters() is not None
    comparison.add_candidate("s")
    comparison.add_candidate("t")
    families = [(pair.family, pair.level) for pair in comparison.pairs]
    assert families == [(0, 0.05 / 6)] * 3 + [(1, 0.05 / 6)] * 3 + [(2, 0.05 / 8)] * 4
    assert comparison.letters() is None


@pytest.mark.parametrize(
    ("options", "active"),
    [({}, "qr"), ({"goal": "rank"}, "pqr"), ({"baseline": "p"}, "pqr")],
)
def test_a_late_candidate_reopens_a_decided_campaign(options, active):
    comparison = compare("pq", **options)
    feed(comparison, 9, p=0, q=1)
    assert comparison.stop == "decided"
    comparison.add_candidate("r")
    feed(comparison, 1, p=0, q=1, r=0)
    assert (comparison.stop, comparison.active) == (None, tuple(active))


def test_a_baseline_is_compared_with_each_of_the_others_and_comes_first():
    comparison = compare("pqr", baseline="q", goal="rank")
    assert [(p.a, p.b, p.level) for p in comparison.pairs] == [
        ("q", "p", 0.05 / 4),
        ("q", "r", 0.05 / 4),
    ]
    feed(comparison, 15, p=1, q=0, r=0)
    assert (comparison.stop, comparison.active, comparison.letters()) == (None, ("q", "r"), None)


def test_candidates_that_beat_each_other_in_a_circle_leave_a_survivor():
    comparison = compare("pqr", endpoint="progress")
    while not comparison.stop and comparison.blocks < 900:
        # Each beats the next in two blocks of three, and they take turns to be ahead.
        low, middle, high = ("pqr" * 2)[comparison.blocks % 3 :][:3]
        feed(comparison, 1, budget=900, **{low: 0, middle: 0.5, high: 1})
    assert comparison.stop == "decided" and comparison.active


def test_names_are_checked():
    with pytest.raises(ValueError, match="already"):
        compare("pp")
    with pytest.raises(ValueError, match="baseline"):
        compare("pq", baseline="r")


def test_the_runner_does_not_pay_for_scipy():
    code = "import sys, eva.stats.comparison; assert 'scipy' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_void_counts_against_its_own_candidate_and_never_for_its_rival():
    comparison, won, lost = compare("pq"), Result(True, 1, 1), Result(False, 0, 0)
    comparison.add_block({"p": won, "q": won}, 50, voided={"q"})
    comparison.add_block({"p": lost, "q": won}, 50, voided={"p"})
    comparison.add_block({"p": won}, 50, voided={"q"})  # it was never run again
    leads = [lead.tolist() for lead in comparison.pairs[0].leads]
    assert leads[:2] == [[-1, 0], [1, -1]]
    assert leads[2][0] == -1 and math.isnan(leads[2][1])


def test_an_early_lead_is_no_verdict_if_the_other_tasks_undo_it():
    tasks = {str(number): str(number) for number in range(40)}
    comparison = compare("pq", tasks=tasks)
    for task in tasks:
        ahead = int(task) < 12
        results = {"p": Result(not ahead, not ahead, 1), "q": Result(ahead, ahead, 1)}
        assert comparison.stop is None and comparison.pairs[0].evidence < 1
        comparison.add_block(results, 50, task)
    assert comparison.pairs[0].winner != "q"
    assert comparison.smallest_budget() == 40
