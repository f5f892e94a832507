"""False verdicts and trials saved, over simulated campaigns fed to the runner's own `Comparison`.

    python benchmarks/verdicts.py [--campaigns 4000]

Prints a Markdown table, and exits with code 1 if a figure misses its target. The targets allow for
the sampling error of 4,000 campaigns.
"""

import argparse
import math
import sys
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.signal import convolve2d
from scipy.stats import hypergeom, multivariate_normal, norm

from eva.stats.comparison import AnalysisPlan, Comparison, Result

ALPHA = 0.05
OUTCOMES = (Result(False, 0.0, 0.0), Result(True, 1.0, 0.0))

type Row = tuple[str, str, str, bool]  # case, measured, target, met


@dataclass(frozen=True)
class Means:
    any_verdict: float
    best_alone: float
    blocks: float
    trials: float


def draw(rates: list[float], blocks: int, campaigns: int, rho: float) -> np.ndarray:
    """Successes, (campaigns, blocks, candidates). The condition explains `rho` of the luck."""
    rng = np.random.default_rng(0)
    condition = math.sqrt(rho) * rng.standard_normal((campaigns, blocks, 1))
    noise = math.sqrt(1 - rho) * rng.standard_normal((campaigns, blocks, len(rates)))
    return condition + noise + norm.ppf(rates) > 0


def run(
    rates: list[float], budget: int, campaigns: int, rho: float = 0.0, futility: bool = False
) -> Means:
    """Look after every block, and stop when eva says so. The last rate is the best."""
    names = [str(number) for number in range(len(rates))]
    totals = np.zeros(4)
    for campaign in draw(rates, budget, campaigns, rho):
        test = Comparison(AnalysisPlan(tuple(names), budget, alpha=ALPHA, futility=futility))
        trials = 0
        for block in campaign.tolist():
            trials += len(test.active)
            test.add_block({name: OUTCOMES[block[int(name)]] for name in test.active}, budget)
            if test.stop:
                break
        any_verdict = any(pair.winner for pair in test.pairs)
        totals += (any_verdict, test.active == (names[-1],), test.blocks, trials)
    return Means(*totals / campaigns)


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


def rows(campaigns: int) -> Iterator[Row]:
    for budget in (50, 100, 200):
        share = run([0.5, 0.5], budget, campaigns).any_verdict
        case = f"50% v 50%, budget {budget}"
        yield case, f"{share:.1%} false verdicts", "at most 5.5%", share <= 0.055

    for rho, budget, most in ((0.0, 66, 41), (0.5, 47, 32)):
        got, fisher = run([0.5, 0.8], budget, campaigns, rho), fisher_size([0.5, 0.8], rho)
        yield (
            f"50% v 80%, budget {budget}" + (", start condition matters" if rho else ""),
            f"power {got.best_alone:.2f} in {got.blocks:.1f} blocks; Fisher needs {fisher}: "
            f"{1 - got.blocks / fisher:.0%} saved",
            f"at least 0.88, at most {most}",
            got.best_alone >= 0.88 and got.blocks <= most,
        )

    got = run([0.5, 0.8], 100, campaigns)
    yield (
        "50% v 80%, budget 100",
        f"power {got.best_alone:.2f} in {got.blocks:.1f} blocks",
        "at least 0.97, at most 48",
        got.best_alone >= 0.97 and got.blocks <= 48,
    )

    got = run([0.5, 0.5], 100, campaigns, futility=True)
    case = "50% v 50%, budget 100, futility stop"
    yield case, f"{got.blocks:.1f} blocks", "at most 58", got.blocks <= 58

    got = run([0.3, 0.5, 0.55, 0.85], 100, campaigns)
    yield (
        "30%, 50%, 55% and 85%, budget 100",
        f"{got.trials:.0f} of 400 trials; the best left alone in {got.best_alone:.0%}",
        "at most 210",
        got.trials <= 210,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--campaigns", type=int, default=4000)
    campaigns = parser.parse_args().campaigns
    print("| True success rates | Measured | Target |\n|---|---|---|")
    missed = False
    for case, measured, target, met in rows(campaigns):
        print(f"| {case} | {measured} | {target}{'' if met else ': MISSED'} |", flush=True)
        missed |= not met
    sys.exit(missed)


if __name__ == "__main__":
    main()
