"""The decision, the picture and the comparisons that every view opens with."""

import io
from dataclasses import replace

import pytest
from rich.console import Console

import eva
from eva.publish.report.terminal import print_glance
from eva.results.findings import Findings
from eva.results.outcomes import Outcome
from eva.results.results import Results
from eva.results.wording import span
from eva.stats.comparison import AnalysisPlan
from eva.store import events
from tests.stores import stand_in

ALWAYS, NEVER = "1", "0"


def found(patterns, blocks=40, **plan):
    """Each candidate succeeds in the blocks where its pattern, repeated, has a 1."""
    outcomes = [
        Outcome(name, success := pattern[block % len(pattern)] == "1", float(success), block + 1)
        for block in range(blocks)
        for name, pattern in patterns.items()
    ]
    return Findings(outcomes, AnalysisPlan(tuple(patterns), blocks, **{"stop_early": False} | plan))


@pytest.mark.parametrize(
    ("patterns", "plan", "decision"),
    [
        ({"a": ALWAYS, "b": NEVER}, {}, "Use a: it beats b."),
        ({"a": ALWAYS, "b": ALWAYS, "c": NEVER}, {}, "Use a or b: each beats c."),
        # b is not shown to beat anything, so it is not advised, and neither is a above it.
        (
            {"a": ALWAYS, "b": "1" * 17 + "000", "c": "11100111001110011111"},
            {},
            "The best is a or b: c was beaten.",
        ),
        (
            {"a": ALWAYS, "b": ALWAYS, "c": "1" * 17 + "000", "d": "1110011100" + "1110011111"},
            {},
            "Use a or b: each beats d. c is not ruled out.",
        ),
        ({"a": "10", "b": "01"}, {}, "No verdict: a and b are not separated."),
        (dict.fromkeys("abcde", ALWAYS), {}, "No verdict: the 5 candidates are not separated."),
        (
            dict.fromkeys("abcde", ALWAYS) | {"f": NEVER},
            {},
            "No single winner: 5 of 6 candidates are unbeaten.",
        ),
        ({"a": ALWAYS, "b": NEVER}, {"baseline": "a"}, "Keep a: it beats b."),
        (
            {"a": NEVER, "b": ALWAYS, "c": "110"},
            {"baseline": "a"},
            "Prefer b or c to a: each beats the baseline.",
        ),
        (
            {"a": ALWAYS, "b": ALWAYS, "c": NEVER},
            {"baseline": "a"},
            "Nothing is shown to beat a, which beats c.",
        ),
        (
            {"a": ALWAYS, "b": ALWAYS, "c": NEVER},
            {"baseline": "a", "margin": 0.2},
            "Gate failed. c is more than 20 points worse than a.",
        ),
        ({"a": "1110"}, {}, "a succeeded in 30 of 40 trials: 75% (95% range 60-86%)."),
        ({"a": ALWAYS, "b": NEVER}, {"paired": False}, "a beats b."),
    ],
)
def test_the_decision_claims_only_what_was_shown(patterns, plan, decision):
    assert found(patterns, **plan).glance.decision == decision


def test_twelve_candidates_get_one_short_line_and_a_row_each():
    patterns = {f"step_{n}": ALWAYS if n > 8 else NEVER for n in range(12)}
    glance = found(patterns).glance
    assert glance.decision == "Use step_9, step_10 or step_11: each beats the other 9."
    assert [bar.name for bar in glance.bars[:3]] == ["step_9", "step_10", "step_11"]
    assert len(glance.comparisons) == 11 and "55 more" in glance.key
    assert glance.comparisons[0]["Comparison"] == "step_9 beats step_0"
    assert glance.comparisons[-1]["How surely"] == "not separated"


def test_a_winner_that_never_succeeds_or_succeeds_less_is_not_advised_in_silence():
    def compared(a, b):
        outcomes = [
            Outcome(name, score(block) == 1, score(block), block)
            for block in range(1, 41)
            for name, score in (("a", a), ("b", b))
        ]
        plan = AnalysisPlan(("a", "b"), 40, "progress", stop_early=False)
        return Findings(outcomes, plan).glance

    glance = compared(lambda block: 0.5, lambda block: 0)
    assert (glance.decision, glance.doubts) == ("a beats b.", ["No trial succeeded."])
    glance = compared(lambda block: 0.5 if block > 1 else 1, lambda block: block % 20 == 0)
    assert glance.doubts == ["a succeeded less often than b."]


def test_a_trade_and_voids_stand_in_the_decision_and_the_rest_folds_away(tmp_path):
    def glance(slip):
        slips = [slip]

        def outcome(plan):
            if plan.candidate == "rtc":
                return {"reached": 3, "duration_s": 5.0}
            return slips.pop() if slips else {"reached": 3, "duration_s": 1.0}

        return Results(stand_in(tmp_path, outcome, "strategy=sync,rtc", "seed=1")).glance

    trade = glance({"reached": 0})
    assert trade.decision.startswith("A trade: sync is quicker")
    assert trade.comparisons[0]["Successes"].endswith("80% sooner")
    assert trade.caveats == ["These results are simulated."]
    voided = glance({"ending": "policy_lost", "metrics": {"chunks": 4}})
    assert voided.decision == "No verdict, because of voids."
    assert "sync would beat rtc only with its voids left out" in voided.doubts[0]


def test_an_unfinished_campaign_says_so_beside_its_decision(tmp_path):
    keys = ("strategy=sync,rtc", "seed=1", "stop_early=false", "blocks=12")
    for best, decision in (("rtc", "Use rtc:"), (None, "No verdict yet:")):
        campaign = stand_in(tmp_path, lambda p, best=best: 3 * (best in (p.candidate, None)), *keys)
        campaign.log(events.Extended(blocks=30, block=13))
        glance = Results(campaign).glance
        assert glance.decision.startswith(decision) and "not over" in glance.doubts[0]


def test_a_pick_is_never_passed_off_as_a_verdict(tmp_path):
    keys = ("policy.label=range(8)", "goal=select", "trials=100", "endpoint=success", "seed=1")
    for more, decision in (((), "The pick of 8 candidates is 5."), (("baseline=0",), "Use 5:")):
        glance = Results(
            stand_in(tmp_path, lambda p: 3 * (p.candidate == "5"), *keys, *more)
        ).glance
        assert glance.decision.startswith(decision) and "is no verdict" in glance.doubts[0]
        assert len(glance.bars) == 1 + len(more)


def test_a_comparison_tests_no_campaign_again_and_says_that_several_were_chosen(tmp_path):
    def run(seed):
        keys = ("strategy=sync,rtc", f"seed={seed}")
        return Results(stand_in(tmp_path, lambda plan: 3 * (plan.candidate == "rtc"), *keys))

    first, second = run(1), run(2)
    alone = eva.compare([first]).glance
    assert (alone.comparisons, alone.doubts) == (first.glance.comparisons, [])
    both = eva.compare([first, second]).glance
    assert both.decision == "Use rtc: it beats sync." and "chosen after" in both.doubts[0]


def test_rewards_are_drawn_between_their_own_ends():
    outcomes = [
        Outcome(name, None, None, block, reward=reward + block % 2, reward_only=True)
        for block in range(1, 21)
        for name, reward in (("a", -50), ("b", -10))
    ]
    glance = Findings(outcomes, AnalysisPlan(("a", "b"), 20, "total_reward")).glance
    assert glance.decision == "Use b: it beats a." and glance.axis == ["-49.74", "-9.26"]
    assert (glance.bars[0].high, glance.bars[1].low) == (1, 0)


@pytest.mark.parametrize(
    ("ends", "keys", "text"),
    [
        ((0.003, 0.35), {"cleared": True}, "+0.3 to +35"),
        ((0.0001, 0.35), {"cleared": True}, "over 0 to +35"),
        ((-0.35, 0.0), {"cleared": True}, "-35 to under 0"),
        ((-0.003, 0.35), {}, "-0.3 to +35"),
        ((-0.197, 0.0), {"bar": -0.2, "cleared": True}, "-19.7 to 0"),
    ],
)
def test_rounding_never_hides_the_side_that_an_end_is_on(ends, keys, text):
    assert span(*ends, **keys) == text


@pytest.mark.parametrize(("encoding", "drawn"), [("utf-8", "·━●"), ("ascii", ".=O")])
def test_the_terminal_draws_each_range_to_scale(encoding, drawn):
    file = io.TextIOWrapper(io.BytesIO(), encoding)
    print_glance(found({"a": "10"}).glance, Console(file=file, width=80), unfolded=False)
    file.seek(0)
    out, within, value = drawn  # 50%, from 35% to 65%
    assert out * 7 + within * 3 + value + within * 3 + out * 7 in file.read()


def tried(name, success, block=None, **keys):
    return Outcome(name, success, float(success), block, **keys)


def test_voids_are_never_folded_away():
    blocks = range(1, 21)
    wins = [tried("a", True, block) for block in blocks]
    lost = [Outcome("b", None, None, block, void="policy_lost") for block in blocks]
    lone = Findings(
        [*wins, *(replace(o, candidate="a") for o in lost[:5])], AnalysisPlan(("a",), 20)
    )
    assert "The rates leave out void trials: 5 of a." in lone.glance.doubts
    both = Findings(sorted(wins + lost, key=lambda o: o.block), AnalysisPlan(("a", "b"), 20))
    assert both.decision == "No verdict, because of voids."
    assert "20 of b, which has no other" in " ".join(both.glance.doubts)


@pytest.mark.parametrize(
    ("bad", "said"), [(-1000, "earns less in all"), (None, "broke off 6 times")]
)
def test_a_winner_on_reward_that_fails_badly_is_not_advised_in_silence(bad, said):
    outcomes = [
        Outcome(name, None, None, block, reward=reward, reward_only=True)
        for block in range(1, 61)
        for name, reward in (("a", 11 if block % 10 else bad), ("b", 10))
    ]
    answer = Findings(outcomes, AnalysisPlan(("a", "b"), 60, "total_reward", stop_early=False))
    assert answer.contests[0].winner == "a" and said in " ".join(answer.glance.doubts)


def test_a_win_within_tasks_is_not_shown_with_the_pooled_gap():
    counts = ("a", "easy", 20, 20), ("a", "hard", 60, 200), ("b", "easy", 150, 200)
    outcomes = [
        tried(name, index < won, task=task)
        for name, task, won, size in (*counts, ("b", "hard", 1, 20))
        for index in range(size)
    ]
    glance = Findings(outcomes, AnalysisPlan(("a", "b"), 1, paired=False)).glance
    ((row,), doubts) = glance.comparisons, " ".join(glance.doubts)
    assert (row["Comparison"], row["True lead"]) == ("a beats b", "-")
    assert "overall rates can mislead" in doubts


def test_a_gates_range_agrees_with_its_answer_at_any_margin():
    assert span(-0.13, 0.2, -0.125, cleared=True) == "over -12.5 to +20"
    assert span(-0.55, -0.07, -0.075, cleared=True) == "-55 to under -7.5"


def test_one_slow_trial_does_not_turn_round_who_is_sooner(tmp_path):
    def outcome(plan):
        quick = 9.0 if plan.block == 1 else 0.5
        return {"reached": 3, "duration_s": quick if plan.candidate == "rtc" else 1.0}

    results = Results(stand_in(tmp_path, outcome, "strategy=sync,rtc", "seed=1", blocks=12))
    (row,) = results.glance.comparisons
    assert results.contests[0].time_saved < 0
    assert row["Comparison"] == "rtc beats sync" and row["Successes"].endswith("50% sooner")
