"""False verdicts and labels saved when a judge scores and a person audits.

    python -m benchmarks.audits [--campaigns 4000]

Two candidates, the endpoint `success`, alpha 5% and no futility stop. Every campaign of a cell runs
at once through eva's own `Bettor` and `Estimator`; tests/stats/test_audits.py shows that this gives
what the runner's `Comparison` gives. Prints Markdown, and exits with code 1 on a missed target.
"""

import argparse
import sys
from dataclasses import dataclass

import numpy as np

from eva.stats.audits import Estimator, audit_chance
from eva.stats.bettor import DIRECTIONS, Bettor
from eva.stats.comparison import AnalysisPlan

METHODS = ("Label all", "Judge alone", "M = 2", "M = 4", "Confirm", "Shortcut")
MOST_FALSE = 0.055
MOST_LABELS = 0.70  # of labelling all, with a 95% judge at M = 2


@dataclass(frozen=True)
class Trials:
    """Each is (blocks, campaigns, candidates), but for the blocks' lots."""

    truth: np.ndarray
    judged: np.ndarray
    lots: np.ndarray


def simulate(rates, budget, campaigns, accuracy, favour=0.0, seed=0):
    """The judge errs at random, and also passes `favour` of the second candidate's failures.

    With `favour` None, it always passes the second and fails the first.
    """
    rng = np.random.default_rng(seed)
    shape = budget, campaigns, 2
    truth = rng.random(shape) < rates
    judged = truth ^ (rng.random(shape) > accuracy)
    if favour is None:
        judged[:] = False, True
    else:
        judged[..., 1] |= ~truth[..., 1] & (rng.random(shape[:2]) < favour)
    return Trials(truth.astype(float), judged.astype(float), rng.random(shape[:2]))


def verdicts(trials, method):
    """For each campaign: the block of its verdict or 0, and how many trials a person labelled."""
    budget, campaigns, _ = trials.truth.shape
    plan = AnalysisPlan(("a", "b"), budget)
    m = float(method[-1]) if method.startswith("M =") else 1.0
    bettor = Bettor(plan.level, (campaigns, 2), 0.0, plan.best_stakes)
    estimator = Estimator((campaigns, 1))
    ended, labels = np.zeros(campaigns, int), np.zeros(campaigns)
    support = np.zeros((campaigns, 2))  # the trials that would have to confirm each side's win
    for block, (truth, judged, lot) in enumerate(zip(*vars(trials).values(), strict=True), 1):
        d, f, running = np.diff(truth), np.diff(judged), ended == 0
        if m > 1:
            drawn = lot[:, None] < (chance := audit_chance(f, m))
            leads = estimator.estimate(f, d, chance, drawn) * DIRECTIONS
        elif method == "Confirm":  # the winner's successes, and the loser's failures
            drawn = np.zeros_like(f)
            leads = (truth * judged)[:, ::-1] - np.maximum(truth, judged)
            support += running[:, None] * (1 + f * DIRECTIONS)
        else:
            drawn = {"Label all": 1, "Judge alone": 0, "Shortcut": f != 0}[method] + 0 * f
            leads = np.where(drawn, d, f) * DIRECTIONS
        labels += 2 * running * drawn[:, 0]
        bettor.bet(leads, budget, m=m)
        ended[running & bettor.crossed.any(axis=1)] = block
    return ended, labels + support[:, 0]


def false_verdicts(campaigns):
    print("| Share passed |", " | ".join(METHODS), "|\n" + "|---" * (len(METHODS) + 1) + "|")
    met = True
    for label, favour in {"0": 0, "10%": 0.1, "30%": 0.3, "Adversarial": None}.items():
        trials = simulate((0.5, 0.5), 200, campaigns, 0.95, favour)
        shares = {method: (verdicts(trials, method)[0] > 0).mean() for method in METHODS}
        print(f"| {label} |", " | ".join(f"{share:.1%}" for share in shares.values()), "|")
        met &= max(shares["M = 2"], shares["M = 4"]) <= MOST_FALSE
    return met


def labels_taken(campaigns):
    methods = ("Label all", "M = 2", "M = 4", "Confirm")
    print("\n| Rates (budget) | Accuracy |", " | ".join(methods), "| M = 2's share of labels |")
    print("|---" * (len(methods) + 3) + "|")
    met = True
    for rates, budget in (((0.5, 0.8), 200), ((0.6, 0.75), 600)):
        for accuracy in (0.85, 0.95, 0.99):
            trials, cells, taken = simulate(rates, budget, campaigns, accuracy), [], {}
            for method in methods:
                ended, labels = verdicts(trials, method)
                power, taken[method] = (ended > 0).mean(), labels.mean()
                cell = f"{np.where(ended, ended, budget).mean():.0f} / {taken[method]:.0f}"
                cells.append(cell if power >= 0.98 else f"{cell} ({power:.0%})")
            share = taken["M = 2"] / taken["Label all"]
            case = f"{100 * rates[0]:.0f} v {100 * rates[1]:.0f} ({budget}) | {accuracy:.0%}"
            print(f"| {case} |", " | ".join(cells), f"| {share:.0%} |")
            met &= accuracy != 0.95 or share <= MOST_LABELS
    return met


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--campaigns", type=int, default=4000)
    count = parser.parse_args().campaigns
    sys.exit(0 if all([false_verdicts(count), labels_taken(count)]) else 1)
