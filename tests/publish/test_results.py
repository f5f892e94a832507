"""The verdict's words, and the figures behind them."""

import pytest

from eva.campaign import resuming
from eva.campaign.schedule import PlannedTrial, Schedule
from eva.publish.report.colours import COLOURS, Palette
from eva.results.results import Results
from eva.store import events
from eva.store.store import Store
from tests.stores import StandIn, go_on, make_design, stand_in

TWO, THREE = "strategy=sync,rtc", "strategy=sync,ensemble,rtc"


def rtc_wins(plan):
    return 3 if plan.candidate == "rtc" else 1


def begun(store, *overrides, kind="campaign", **protocol):
    design = make_design(*overrides).with_protocol(**protocol)
    return resuming.create(Store(store), design, "begun", "eva-campaign", kind), design


def test_a_verdict_comes_with_its_meaning_and_its_caveats(tmp_path):
    campaign = stand_in(tmp_path, rtc_wins, TWO)
    campaign.log(events.Connected(candidate="rtc", identity={}, caveat="It is a toy."))
    results = Results(campaign)
    assert (results.state, results.headline) == ("over", "rtc beats sync.")
    assert results.verdict.endswith("Difference in success: rtc v sync +100 points.")
    assert results.caveats[:2] == ["These results are simulated.", "It is a toy."]
    assert "inflates" in results.caveats[2]
    assert [(f.name, f.letters) for f in results.candidates] == [("rtc", "a"), ("sync", "b")]
    assert results.contests[0].band[0] >= 0


def test_a_winner_by_speed_is_shown_to_succeed_less_often(tmp_path):
    def outcome(plan):
        if plan.candidate == "rtc":
            return {"reached": 3, "duration_s": 5.0}
        return {"reached": 0 if plan.block % 10 == 0 else 3, "duration_s": 1.0}

    results = Results(stand_in(tmp_path, outcome, TWO, blocks=40, stop_early=False))
    assert results.headline == "sync beats rtc."
    assert "sync v rtc -10 points" in results.verdict
    assert results.contests[0].band[0] > 0
    assert not any("inflates" in caveat for caveat in results.caveats)
    # 36 successes of 1 s, and 4 failures at the limit of 6 s.
    assert results.candidates[0].mean_time_s == pytest.approx(1.5)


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


def test_a_verdict_that_rests_on_voids_is_flagged(tmp_path):
    attempts = set()

    def outcome(plan):
        if plan.candidate == "rtc" and plan.block % 2 and plan.block not in attempts:
            attempts.add(plan.block)
            return {"ending": "rig_fault"}
        return rtc_wins(plan)

    results = Results(stand_in(tmp_path, outcome, TWO))
    assert results.headline == "rtc beats sync."
    assert len(results.candidates[0].voids) == len(attempts)
    assert results.caveats[-1] == "If voids are scored 0, the result changes for rtc v sync."


def test_a_band_whose_ends_cross_says_so(tmp_path):
    def outcome(plan):
        return 3 * ((plan.candidate == "rtc") == (plan.block <= 25))

    results = Results(stand_in(tmp_path, outcome, TWO, blocks=80, stop_early=False))
    assert "rtc v sync: inconsistent data; check for drift." in results.caveats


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
    assert "rtc beats sync" in repr(results) and "rtc beats sync" in page
    assert "<table" in page and "<script>" not in page
