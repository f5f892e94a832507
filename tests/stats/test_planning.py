import json

import numpy as np
import pytest
import typer
from typer.testing import CliRunner

from eva.cli.plan import plan
from eva.core.errors import InputError
from eva.stats import planning
from eva.stats.comparison import AnalysisPlan, Comparison, Result
from eva.stats.planning import first_guess, forecast
from eva.stats.stakes import RELEASED


def run(arguments):
    app = typer.Typer()
    app.command()(plan)
    result = CliRunner().invoke(app, arguments.split(), catch_exceptions=False)
    assert result.exit_code == 0
    return result.output


def ask(arguments):
    return json.loads(run(f"{arguments} --json"))


def test_first_guesses_match_the_oracle(oracle):
    for case, expected in oracle("planning"):
        guess = first_guess([case["pa"], case["pb"]], case["power"], case["a"])
        assert guess == expected["first_guess"]


def test_forecasts_match_the_oracle(oracle):
    for case, expected in oracle("operating_characteristics"):
        got = forecast(
            [case["pa"], case["pb"]], case["N"], 2 * case["a"], futility=False, stakes=RELEASED
        )
        tolerance = 0.012 if case["pa"] == case["pb"] else 0.03
        assert got.power == pytest.approx(expected["p_b_wins"], abs=tolerance)
        assert got.expected_blocks == pytest.approx(expected["mean_blocks"], rel=0.03)


@pytest.mark.parametrize("rates", [(0.5, 0.8), (0.2, 0.9, 0.5)])
def test_a_forecast_is_what_the_comparison_does(rates):
    names = list(map(str, rates))
    campaigns = []
    for blocks in (np.random.default_rng(1).random((400, 40, len(rates))) < rates).tolist():
        comparison = Comparison(AnalysisPlan(tuple(names), 40))
        trials = 0
        while blocks and not comparison.stop:
            trials += len(comparison.active)
            results = [Result(success, float(success), 1.0) for success in blocks.pop()]
            comparison.add_block(dict(zip(names, results, strict=True)), 40)
        campaigns.append((comparison.active == (str(max(rates)),), comparison.blocks, trials))
    power, blocks, trials = np.mean(campaigns, axis=0)
    got = forecast(rates, 40, 0.05)
    assert got.power == pytest.approx(power, abs=0.06)
    assert (got.expected_blocks, got.expected_trials) == pytest.approx((blocks, trials), rel=0.05)


@pytest.mark.parametrize("rates", [(0.47, 0.53), (0.98, 0.995)])
def test_several_blocks_at_a_time_forecast_the_same_as_one(rates, monkeypatch):
    coarse = forecast(rates, 1000, 0.05)
    monkeypatch.setattr(planning, "_LOOKS", 1000)
    monkeypatch.setattr(planning, "_BETS", 4_000_000)
    exact = forecast(rates, 1000, 0.05)
    assert coarse.power == pytest.approx(exact.power, abs=0.03)
    assert coarse.expected_blocks == pytest.approx(exact.expected_blocks, rel=0.05)


def test_a_clear_gap_ends_early_however_large_the_budget():
    assert forecast((0.5, 0.8), 100_000, 0.05).expected_blocks < 100


def test_rates_give_a_budget_and_robot_hours():
    got = ask("--rates 0.5 0.8 --minutes 3")
    assert 60 <= got["budget"] <= 72 and 32 <= got["expected_blocks"] <= 37
    assert 0.9 <= got["power"] <= 0.92
    assert got["expected_hours"] == pytest.approx(got["expected_blocks"] / 10, abs=0.02)
    assert got["most_hours"] == got["budget"] / 10
    assert ask(f"--rates 0.5 0.8 --minutes 3 --budget {got['budget']}") == got


def test_a_stricter_question_needs_a_larger_budget():
    plain = ask("--rates 0.3 0.9")["budget"]
    assert ask("--rates 0.9 0.3")["budget"] == plain
    for stricter in ("0.3", "--power 0.99", "--alpha 0.01"):
        assert ask(f"--rates 0.3 0.9 {stricter}")["budget"] > plain


def test_a_certain_sweep_needs_the_smallest_budget():
    assert ask("--rates 0 1")["budget"] == 6
    assert ask("--rates 0 1 --budget 5")["power"] == 0


def test_a_budget_gives_the_smallest_gap():
    got = ask("--budget 50")
    assert 0.35 < got["smallest_gap"] < 0.4 and 0.9 <= got["power"] <= 0.92


def test_a_gate_is_planned_for_equal_rates():
    got = ask("--rates 0.8 0.8 --margin 0.2")
    assert 70 < got["budget"] < 100 and 0.9 <= got["power"] <= 0.92


def test_the_table_says_what_to_set():
    table = run("--rates 0 1 --minutes 30")
    assert "blocks=6" in table and "6.0 robot hours" in table
    assert "Smallest gap" in run("--budget 20")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "--rates 0.5 0.8"),
        ("--rates 0.5", "2 to 26"),
        ("--rates 0.9" + " 0.5" * 26, "2 to 26"),
        ("--rates 0.5 0.5", "equal"),
        ("--rates 50 80", "Write 80% as 0.8"),
        ("--rates -0.1 0.5", "from 0 to 1"),
        ("--rates nan 0.5", "--rates"),
        ("--rates 0.5 0.501", "100,000 blocks"),
        ("--rates 0 1e-300", "100,000 blocks"),
        ("--budget 50 --margin 0.05", "--margin needs --rates"),
        ("--rates 0.8 0.75 --margin 0.05", "exactly at the margin"),
        ("--budget 100001", "--budget"),
        ("--budget 0", "--budget"),
        ("--budget 5", "at least 6"),
        ("--budget 50 --power 1", "--power"),
        ("--budget 50 --alpha 0", "--alpha"),
        ("--budget 50 --minutes 0", "--minutes"),
    ],
)
def test_bad_questions_are_refused_in_one_line(arguments, message):
    with pytest.raises(InputError, match=message) as refusal:
        run(arguments)
    assert "\n" not in str(refusal.value)
