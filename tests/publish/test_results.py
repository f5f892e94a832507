"""The verdict's words, and the figures behind them."""

from itertools import count

import pytest

from eva.campaign import locking
from eva.campaign.schedule import Schedule
from eva.design.protocol import Condition
from eva.publish.report import tables
from eva.publish.report.colours import COLOURS, Palette, apart
from eva.results.findings import Findings
from eva.results.outcomes import Outcome
from eva.results.results import Results
from eva.rollout.plan import PlannedTrial
from eva.stats.comparison import AnalysisPlan
from eva.store import events
from eva.store.store import Store
from tests.stores import StandIn, go_on, make_design, stand_in

TWO, THREE = "strategy=sync,rtc", "strategy=sync,ensemble,rtc"


def rtc_wins(plan):
    return 3 if plan.candidate == "rtc" else 1


def begun(store, *overrides, kind="campaign", **protocol):
    design = make_design(*overrides).with_protocol(**protocol)
    return locking.create(Store(store), design, "begun", "eva-campaign", kind), design


def test_a_verdict_comes_with_its_meaning_and_its_caveats(tmp_path):
    campaign = stand_in(tmp_path, rtc_wins, TWO)
    campaign.log(events.Connected(candidate="rtc", identity={}, caveat="It is a toy."))
    results = Results(campaign)
    assert (results.state, results.headline) == ("over", "rtc beats sync.")
    blocks = len(campaign.ledger.blocks)
    assert results.explanation == (
        "The chance that any of this is false is under 5%. "
        f"From the same {blocks} starts, sync succeeded 0 times and rtc {blocks} times. "
        "Getting part of the way counts too: rtc got 100% of the way on average against 33%. "
        "The true lead (the share of starts won, less the share lost) lies from 13 to 100 points "
        "for rtc over sync. Finishing over 5% sooner counts as doing better, but nobody wins "
        "while behind on success."
    )
    assert results.caveats == ["These results are simulated.", "It is a toy."]
    assert [(f.name, f.letters) for f in results.candidates] == [("rtc", "a"), ("sync", "b")]
    assert results.contests[0].band[0] >= 0


def test_a_win_that_the_mean_time_hides_is_shown_start_by_start(tmp_path):
    def outcome(plan):
        quicker = plan.candidate == "sync" and plan.block % 2
        return {"reached": 3, "duration_s": 1.88 if quicker else 2.0}

    results = Results(stand_in(tmp_path, outcome, TWO, blocks=40, stop_early=False))
    assert results.headline == "sync beats rtc."
    assert (
        "sync finished 3% sooner than rtc on average. "
        "sync was over 5% sooner from 20 starts, and rtc from none."
    ) in results.paragraphs[1]


def test_speed_at_the_cost_of_success_is_a_trade(tmp_path):
    def outcome(plan):
        if plan.candidate == "rtc":
            return {"reached": 3, "duration_s": 5.0}
        return {"reached": 0 if plan.block % 10 == 0 else 3, "duration_s": 1.0}

    results = Results(stand_in(tmp_path, outcome, TWO, blocks=40, stop_early=False))
    assert results.headline == (
        "sync is quicker or gets further than rtc but succeeded less often: "
        "that is a trade, and no win."
    )
    assert results.pairs[0]["winner"] is None and "reversed" not in results.verdict
    assert "rtc succeeded 40 times and sync 36 times (-10 points)" in results.verdict
    assert "sync finished 80% sooner than rtc" in results.verdict
    assert results.contests[0].band[0] > 0
    # 36 successes of 1 s, and 4 failures at the limit of 6 s.
    assert results.candidates[0].mean_time_s == pytest.approx(1.5)


@pytest.mark.parametrize(
    ("slip", "said"),
    [
        ({"reached": 0}, "that is a trade"),
        ({"ending": "policy_lost", "metrics": {"chunks": 4}}, "only with its voids left out"),
    ],
)
def test_one_slip_denies_a_win_on_speed_and_the_campaign_still_ends_early(tmp_path, slip, said):
    slips = [slip]

    def outcome(plan):
        if plan.candidate == "rtc":
            return {"reached": 3, "duration_s": 5.0}
        return slips.pop() if slips else {"reached": 3, "duration_s": 1.0}

    results = Results(stand_in(tmp_path, outcome, TWO, blocks=40))
    assert results.pairs[0]["winner"] is None and said in results.verdict
    assert results.over and len(results.ledger.blocks) < 20


def test_an_early_stop_gives_the_range_of_the_gap_and_no_point(tmp_path):
    results = Results(stand_in(tmp_path, rtc_wins, TWO, endpoint="success", blocks=50))
    low = round(100 * results.contests[0].band[0]) or "just above 0"
    assert f"lead in success lies from {low} to 100 points for rtc over sync." in results.verdict
    assert "+100 points" not in results.verdict + str(tables.pairs(results).rows)


def test_a_failure_takes_the_time_limit_of_its_own_condition():
    outcomes = [Outcome("a", False, 0.0, time_limit_s=limit_s) for limit_s in (4, 12, 4)]
    outcomes.append(Outcome("a", True, 1.0, time_s=2.0, time_limit_s=12))
    (figures,) = Findings(outcomes, AnalysisPlan(("a",), 4)).candidates
    assert figures.mean_time_s == (4 + 12 + 4 + 2) / 4


def test_a_loser_whose_trials_ran_ahead_of_the_stop_did_not_run_fewer():
    outcomes = [
        Outcome(name, name == "new", float(name == "new"), block)
        for block in range(1, 13)
        for name in ("old", "new")
    ]
    found = Findings(outcomes, AnalysisPlan(("old", "new"), budget=50))
    assert found.comparison.left == {"old": 8} and "fewer" not in found.verdict


@pytest.mark.parametrize(
    ("protocol", "headline"),
    [
        ({}, "ensemble and rtc beat sync. ensemble and rtc are not separated."),
        ({"baseline": "rtc"}, "rtc beats sync. rtc is not separated from ensemble."),
    ],
)
def test_survivors_are_not_separated_and_never_equal(tmp_path, protocol, headline):
    campaign = stand_in(tmp_path, lambda plan: 3 * (plan.candidate != "sync"), THREE, **protocol)
    assert Results(campaign).headline == headline
    assert "Not separated does not mean equal." in Results(campaign).explanation
    assert "sync ran fewer trials because eva stopped running it" in Results(campaign).explanation


@pytest.mark.parametrize(
    ("blocks", "words"), [(3, "too small: a verdict takes 6"), (40, "unlikely to separate")]
)
def test_no_verdict_says_why(tmp_path, blocks, words):
    results = Results(stand_in(tmp_path, lambda plan: 0, TWO, blocks=blocks))
    assert results.headline.startswith("sync and rtc are not separated after")
    assert "No trial succeeded." in results.explanation
    assert words in results.explanation


def test_practice_never_counts(tmp_path):
    campaign = stand_in(tmp_path, lambda plan: 0 if plan.block else 3, blocks=2, practice=3)
    assert Results(campaign).headline == "demo+async_blend succeeded in 0 of 2 trials."


def test_states_and_blindness(tmp_path):
    campaign, design = begun(tmp_path, TWO, blocks=1)
    campaign.log(events.Opened(blind=True))
    assert (Results(campaign).state, Results(campaign).blind) == ("paused", True)
    with campaign.claim():
        assert Results(campaign).state == "running"
    go_on(campaign, design, lambda plan: None)
    assert (Results(campaign).state, Results(campaign).blind) == ("waiting for scores", True)
    for trial in (1, 2):
        campaign.log(events.Scored(trial=trial, reached=3))
    assert (Results(campaign).state, Results(campaign).blind) == ("over", False)


def test_a_correction_removes_the_verdict(tmp_path):
    campaign = stand_in(tmp_path, rtc_wins, TWO)
    campaign.log(events.Scored(trial=campaign.ledger.blocks[0].counted["rtc"].number, reached=0))
    results = Results(campaign)
    assert "not separated" in results.headline
    assert results.state == "paused"


def test_plain_outcomes_give_a_verdict_and_numbers():
    outcomes = [
        Outcome(name, name == "new", float(name == "new"), block, task="ab"[block % 2])
        for block in range(1, 13)
        for name in ("old", "new")
    ]
    found = Findings(outcomes, AnalysisPlan(("old", "new"), budget=50))
    assert found.pairs == [{"a": "old", "b": "new", "winner": "new", "block": 8}]
    row = found.tables["Success by task"][0]
    assert (row["task"], row["candidate"], row["successes"], row["trials"]) == ("a", "new", 6, 6)
    assert found.trials.success.sum() == 12


@pytest.mark.parametrize(("chunks", "winner"), [(4, None), (0, "rtc")])
def test_voids_after_motion_cannot_win(tmp_path, chunks, winner):
    """Both succeed every other time, but the server of rtc drops whenever it is failing."""
    attempts = count()

    def outcome(plan):
        if plan.candidate == "sync":
            return 3 * (plan.block % 2)
        return 3 if next(attempts) % 2 else {"ending": "policy_lost", "metrics": {"chunks": chunks}}

    results = Results(stand_in(tmp_path, outcome, TWO, blocks=30, futility=False))
    assert results.pairs[0]["winner"] == winner
    assert ("Voids withhold a verdict: rtc would beat sync" in results.verdict) == (not winner)
    assert (len(results.ledger.blocks) == 30) == (not winner)


def test_voiding_failures_afterwards_cannot_win(tmp_path):
    def outcome(plan):
        return 3 * (plan.block % 2 == (plan.candidate == "rtc"))

    campaign = stand_in(tmp_path, outcome, TWO, blocks=41, futility=False)
    for trial in list(campaign.ledger.trials.values()):
        if trial.candidate == "rtc" and not trial.success:
            campaign.log(events.Voided(trial=trial.number, cause="power loss"))
    (pair,) = Results(campaign).contests
    assert (pair.winner, pair.withheld) == (None, "rtc")


def test_no_verdict_comes_before_every_task_has_run(tmp_path):
    tasks = tuple(Condition(name=f"c{n}", instruction=f"task {n}") for n in range(10))
    results = Results(stand_in(tmp_path, rtc_wins, TWO, conditions=tasks))
    assert (results.pairs[0]["winner"], results.pairs[0]["block"]) == ("rtc", 10)
    short = Results(stand_in(tmp_path, rtc_wins, TWO, conditions=tasks, blocks=9))
    (absent,) = short.conditions_not_run
    assert short.pairs[0]["winner"] is None
    assert f"every task has run. Missing: task {absent[1:]}." in short.verdict
    assert f"Conditions that never ran: {absent}." in short.caveats


def test_a_campaign_that_the_guard_refused_says_so(tmp_path):
    refused = {"ending": "unsafe_action", "reached": 0, "error": "joint2 is past its limit."}
    results = Results(stand_in(tmp_path, lambda plan: refused, TWO, blocks=2))
    assert results.verdict == "The guard refused every trial: joint2 is past its limit."
    one = stand_in(tmp_path, lambda plan: refused if plan.candidate == "rtc" else 3, TWO, blocks=2)
    assert "The guard refused every trial of rtc: joint2 is past its limit." in Results(one).caveats


def test_a_band_whose_ends_cross_says_so(tmp_path):
    def outcome(plan):
        return 3 * ((plan.candidate == "rtc") == (plan.block <= 25))

    results = Results(stand_in(tmp_path, outcome, TWO, blocks=80, stop_early=False))
    assert "sync v rtc: inconsistent data; check for drift." in results.caveats
    assert results.pairs[0]["winner"] is None and "reversed an early verdict" in results.verdict


def test_a_late_candidate_raises_the_stated_error_rate(tmp_path):
    campaign = stand_in(tmp_path, lambda plan: 3, TWO, blocks=2)
    go_on(campaign, make_design(THREE).with_protocol(blocks=4), lambda plan: 3)
    assert any("up to 10%" in caveat for caveat in Results(campaign).caveats)


def test_a_session_has_figures_and_no_verdict(tmp_path):
    campaign, design = begun(tmp_path, TWO, kind="debug")
    task = next(Schedule(campaign).upcoming()).task
    StandIn(campaign, design, lambda plan: 3).run(PlannedTrial(None, "rtc", task, 0, 0))
    results = Results(campaign)
    assert (results.state, results.progress, results.contests) == ("over", "1 debugging trial", [])
    assert results.verdict.startswith("rtc succeeded in 1 of 1 trial. These trials were not run")


def test_a_candidate_keeps_its_colour_and_rivals_differ(tmp_path):
    begun(tmp_path, TWO)
    before = Palette(Store(tmp_path).campaigns()).of(["sync", "rtc"])
    begun(tmp_path, "strategy=ensemble,rtc,naive_async,sync")
    names = ["ensemble", "rtc", "naive_async", "sync", "a late one"]
    after = Palette(Store(tmp_path).campaigns()).of(names)
    assert before.items() <= after.items()
    assert set(after.values()) == set(COLOURS[:5])


def test_python_gets_the_pairs_the_trials_and_a_table_for_a_notebook(tmp_path):
    campaign = stand_in(tmp_path, rtc_wins, TWO)
    campaign.log(events.Connected(candidate="rtc", identity={}, caveat="<script>"))
    results, blocks = Results(campaign), len(campaign.ledger.blocks)
    assert results.pairs == [{"a": "sync", "b": "rtc", "winner": "rtc", "block": blocks}]
    assert results.trials.groupby("candidate").success.sum().to_dict() == {"rtc": blocks, "sync": 0}
    page = results._repr_html_()
    assert "Use rtc" in repr(results) and "<script>" not in page
    order = [page.index(part) for part in ("Use rtc", '"track"', "rtc beats sync", "<details>")]
    assert order == sorted(order)


def test_names_that_were_never_rivals_differ_where_they_share_a_chart():
    shown = apart({"a": COLOURS[0], "b": COLOURS[0], "c": COLOURS[1]})
    assert shown == {"a": COLOURS[0], "b": COLOURS[2], "c": COLOURS[1]}


def test_progress_counts_no_block_that_has_only_begun(tmp_path):
    campaign, design = begun(tmp_path, TWO)
    schedule = Schedule(campaign)
    for _ in range(3):
        StandIn(campaign, design, rtc_wins).run(schedule.next())
    assert Results(campaign).progress == "1 of 20 blocks, 3 trials"
