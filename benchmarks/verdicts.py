"""False verdicts, gates and trials saved, over simulated campaigns.

    python benchmarks/verdicts.py [--campaigns 4000]

Two-candidate rows run eva's `Bettor`, with the stakes that eva would choose, on all campaigns at
once. Rows with voids or four candidates go through the runner's own `Comparison`, on fewer.
Prints a Markdown table, and exits with code 1 if a figure misses its target.
"""

import argparse
import math
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, product

import numpy as np
from scipy.signal import convolve2d
from scipy.stats import hypergeom, multivariate_normal, norm

from eva.stats.bettor import DIRECTIONS, Bettor
from eva.stats.comparison import TIME_MARGIN, AnalysisPlan, Comparison, Result
from eva.stats.stakes import RELEASED

ALPHA = 0.05
# The stakes for `success` spend nearly all of alpha, and give up a point of power in one cell.
# 4,000 campaigns cannot tell that from a miss, so those rows get this many times more.
FINER = 5
OUTCOMES = (Result(False, 0.0, 0.0), Result(True, 1.0, 0.0))
CUTS = np.array([-1.5, -1, -0.5, 0])  # where four milestones lie on a trial's latent value
RATES = ([0.5, 0.8], [0.6, 0.9], [0.3, 0.5], [0.7, 0.8])
# For each of RATES, the budgets at which 0.1.0 had 90% power, by `rho` and endpoint.
AT_90 = {
    (0.0, "success"): (65, 53, 145, 455),
    (0.0, "progress"): (65, 53, 129, 457),
    (0.0, "mean_score"): (64, 59, 109, 442),
    (0.5, "success"): (47, 40, 99, 318),
    (0.5, "progress"): (43, 38, 74, 300),
    (0.5, "mean_score"): (48, 50, 68, 295),
}

type Row = tuple[str, str, str, bool]  # case, measured, target, met


@dataclass(frozen=True)
class Means:
    """The shares of campaigns that favoured each candidate, and their mean length."""

    second: float
    first: float
    blocks: float


def latent(rates: list[float], blocks: int, campaigns: int, rho: float = 0.0) -> np.ndarray:
    """(blocks, candidates, campaigns): a success above 0. The start explains `rho` of the luck."""
    rng = np.random.default_rng(0)
    condition = math.sqrt(rho) * rng.standard_normal((blocks, 1, campaigns))
    noise = math.sqrt(1 - rho) * rng.standard_normal((blocks, len(rates), campaigns))
    return condition + noise + norm.ppf(rates)[:, None]


def contrasts(values: np.ndarray, endpoint: str, speed_up: float = 0.0) -> np.ndarray:
    """(blocks, campaigns), in favour of the second candidate. Times are log-normal."""
    if endpoint == "success":
        return np.diff((values > 0).astype(float), axis=1)[:, 0]
    lead = np.diff(np.searchsorted(CUTS, values) / len(CUTS), axis=1)[:, 0]
    if endpoint == "mean_score":
        return lead
    if endpoint == "progress":
        return np.sign(lead)
    saved = np.random.default_rng(1).normal(-math.log1p(-speed_up), 0.25 * 2**0.5, lead.shape)
    sooner = np.sign(saved) * (abs(saved) > -math.log1p(-TIME_MARGIN))
    return np.where((values > 0).all(axis=1), sooner, np.sign(lead))


def pair(budget: int, **options: object) -> AnalysisPlan:
    return AnalysisPlan(("A", "B"), budget, **{"alpha": ALPHA, "futility": False, **options})


def play(plan: AnalysisPlan, leads: np.ndarray) -> Means:
    """Look after every block, and stop at the first verdict."""
    signs, campaigns = DIRECTIONS[:, None], leads.shape[1]
    stakes = plan.stakes or plan.best_stakes
    bettor = Bettor(plan.level, (2, campaigns), -signs * (plan.margin or 0), stakes)
    running, verdicts, blocks = np.ones(campaigns, bool), np.zeros(2), 0
    for lead in leads:
        if not running.any():
            break
        blocks += running.sum()
        bettor.bet(signs * lead, plan.budget)
        verdicts += (bettor.crossed & running).sum(axis=1)
        running &= ~bettor.crossed.any(axis=0)
        if plan.futility:
            running &= ~bettor.futile(plan.budget).all(axis=0)
    return Means(*verdicts / campaigns, blocks / campaigns)


def on_success(rates: list[float], plan: AnalysisPlan, campaigns: int, rho: float = 0.0) -> Means:
    return play(plan, contrasts(latent(rates, plan.budget, campaigns, rho), "success"))


def with_voids(share: float, budget: int, campaigns: int) -> float:
    """False verdicts at 50% v 50%, when B voids this share of its failures and runs them again."""
    rng, verdicts = np.random.default_rng(0), 0
    for _ in range(campaigns):
        test = Comparison(pair(budget, futility=True))
        while test.blocks < budget and not test.stop:
            voided = set()
            while not (success := rng.random() < 0.5) and rng.random() < share:
                voided.add("B")
            results = {"A": OUTCOMES[rng.random() < 0.5], "B": OUTCOMES[success]}
            test.add_block(results, budget, voided=voided)
        verdicts += test.pairs[0].winner is not None
    return verdicts / campaigns


def with_several(rates: list[float], plan: AnalysisPlan, campaigns: int) -> tuple[float, float]:
    """The mean trials, and how often the last candidate was left alone."""
    trials = alone = 0
    for campaign in (latent(rates, plan.budget, campaigns) > 0).transpose(2, 0, 1).tolist():
        test = Comparison(plan)
        while test.blocks < plan.budget and not test.stop:
            trials += len(test.active)
            block = dict(zip(plan.candidates, campaign[test.blocks], strict=True))
            test.add_block({name: OUTCOMES[block[name]] for name in test.active}, plan.budget)
        alone += test.active == plan.candidates[-1:]
    return trials / campaigns, alone / campaigns


def fisher_size(rates: list[float], rho: float) -> int:
    """The fewest blocks at which Fisher's exact test, with one look, has 90% power."""
    both = multivariate_normal(cov=[[1, rho], [rho, 1]], seed=0).cdf(norm.ppf(rates))
    block = [[1 - sum(rates) + both, rates[1] - both], [rates[0] - both, both]]
    chance = np.ones((1, 1))  # of each pair of success counts
    while True:
        chance = convolve2d(chance, block)
        n = len(chance) - 1
        worse, better = np.indices(chance.shape)
        # With equal groups the two-sided p-value is twice the smaller tail.
        if chance[2 * hypergeom.cdf(worse, 2 * n, worse + better, n) <= ALPHA].sum() >= 0.9:
            return n


def errors(campaigns: int) -> Iterator[Row]:
    def row(case: str, share: float, what: str = "false verdicts") -> Row:
        return case, f"{share:.1%} {what}", "at most 5.5%", share <= 0.055

    for budget in (20, 50, 100, 200):
        got = on_success([0.5, 0.5], pair(budget), FINER * campaigns)
        yield row(f"50% v 50%, budget {budget}", got.first + got.second)
    for rates, budget in (([0.8, 0.75], 100), ([0.8, 0.75], 1000), ([0.5, 0.45], 200)):
        got = on_success(rates, pair(budget, baseline="A", margin=0.05), campaigns)
        case = f"{rates[0]:.0%} v {rates[1]:.0%}, margin 5 points, budget {budget}"
        yield row(case, got.second, "of gates passed")
    for share, part in ((0, "none"), (1 / 3, "a third"), (1, "all")):
        case = f"50% v 50%, budget 30; one voids {part} of its failures"
        yield row(case, with_voids(share, 30, campaigns // 2))


def savings(campaigns: int) -> Iterator[Row]:
    for rho, budget, power, most in (
        (0.0, 64, 0.89, 37),
        (0.5, 47, 0.89, 30),
        (0.0, 100, 0.97, 41),
        (0.0, 200, 0.99, 45),
    ):
        got, fisher = on_success(RATES[0], pair(budget), campaigns, rho), fisher_size(RATES[0], rho)
        yield (
            f"50% v 80%, budget {budget}" + (", start condition matters" if rho else ""),
            f"power {got.second:.3f} in {got.blocks:.1f} blocks; Fisher needs {fisher} for 0.9",
            f"at least {power}, at most {most}",
            got.second >= power and got.blocks <= most,
        )
    got = on_success([0.5, 0.5], pair(100, futility=True), campaigns)
    case = "50% v 50%, budget 100, futility stop"
    yield case, f"{got.blocks:.1f} blocks", "at most 58", got.blocks <= 58
    plan = AnalysisPlan(tuple("ABCD"), 100, alpha=ALPHA)
    trials, alone = with_several([0.3, 0.5, 0.55, 0.85], plan, campaigns // 10)
    measured = f"{trials:.0f} of 400 trials; the best left alone in {alone:.0%}"
    yield "30%, 50%, 55% and 85%, budget 100", measured, "at most 210", trials <= 210


def cells(endpoint: str, campaigns: int) -> Iterator[tuple[int, np.ndarray]]:
    """Budgets, each with its contrasts."""
    if endpoint == "progress_then_time":
        for rates, speed_up in (([0.8, 0.8], 0.2), ([0.8, 0.7], 0.3), (RATES[0], 0.0)):
            for budget in (20, 50, 100):
                yield budget, contrasts(latent(rates, budget, campaigns), endpoint, speed_up)
        return
    for rho, (place, rates) in product((0.0, 0.5), enumerate(RATES)):
        for budget in (50, 100, 200, AT_90[rho, endpoint][place]):
            yield budget, contrasts(latent(rates, budget, campaigns, rho), endpoint)


def against_released(campaigns: int) -> Iterator[Row]:
    """The chosen stakes beside those of 0.1.0, on the same draws."""
    for endpoint in ("success", "progress", "progress_then_time", "mean_score"):
        changes = []
        for budget, leads in cells(endpoint, campaigns * (FINER if endpoint == "success" else 1)):
            plan = pair(budget, endpoint=endpoint)
            new, old = play(plan, leads), play(replace(plan, stakes=RELEASED), leads)
            changes.append((new.blocks / old.blocks - 1, 100 * (new.second - old.second)))
        blocks, power = np.transpose(changes)
        most_lost = 2 if endpoint == "mean_score" else 1.5
        yield (
            f"{len(changes)} cells on `{endpoint}`, against the stakes of 0.1.0",
            f"blocks {blocks.min():+.1%} to {blocks.max():+.1%}; "
            f"power {power.min():+.1f} to {power.max():+.1f} points",
            f"at most +2%; at least -{most_lost}",
            blocks.max() <= 0.02 and power.min() >= -most_lost,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--campaigns", type=int, default=4000)
    campaigns = parser.parse_args().campaigns
    print("| True success rates | Measured | Target |\n|---|---|---|")
    missed = False
    rows = chain(savings(campaigns), against_released(campaigns), errors(campaigns))
    for case, measured, target, met in rows:
        print(f"| {case} | {measured} | {target}{'' if met else ': MISSED'} |", flush=True)
        missed |= not met
    sys.exit(missed)


if __name__ == "__main__":
    main()
