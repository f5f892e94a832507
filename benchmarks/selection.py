"""Selections and precisions, over simulated campaigns that eva's own schedule runs.

    python -m benchmarks.selection [--campaigns 4000] [--scores FILE A B]

The logs stay in memory, and a trial is one toss of a coin. `--scores` names a CSV file of real
scores with a column for each candidate, and resamples its complete rows for two of them.
"""

import argparse
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from benchmarks import verdicts
from eva.campaign.schedule import Schedule
from eva.design.locked import _FIRST, Design
from eva.design.sweep import plan_jobs
from eva.results.analysis import Analysis, plan_of
from eva.results.rates import promised_interval
from eva.stats.precision import stops
from eva.stats.stakes import RELEASED
from eva.store.campaign import Campaign
from eva.store.kinds import Kind
from eva.store.ledger import Ledger, Trial

FIELD, SCREENING = 40, 400
type World = Callable[[np.random.Generator], np.ndarray]


def curve(rng: np.random.Generator) -> np.ndarray:
    """A training run that rises to a peak, and then sags."""
    x = np.linspace(0, 1, FIELD)
    peak, top, sag = rng.uniform([0.4, 0.6, 0], [1, 0.9, 3])
    shape = -3 * (1 - np.minimum(x / peak, 1)) ** 2 - sag * np.maximum(x - peak, 0)
    return expit(logit(top) + shape + rng.normal(0, 0.25, FIELD))


def unordered(rng: np.random.Generator) -> np.ndarray:
    return expit(rng.normal(0, 0.8, FIELD))


def spike(rng: np.random.Generator) -> np.ndarray:
    return rng.permutation([0.8] + [0.5] * (FIELD - 1))


class Toss(Trial):
    """What a trial works out each time that it is asked is settled here, which is quicker."""

    status, success, score, success_s = "scored", False, 0.0, None


class InMemory(Campaign):
    """A campaign with no folder."""

    kind = Kind.CAMPAIGN

    def __init__(self, design: Design, seed: int) -> None:
        super().__init__(Path("in-memory"))
        _FIRST[self] = design.with_protocol(seed=seed)  # as if its header had been read
        self._ledger = Ledger()

    def refresh(self) -> Ledger:
        return self._ledger

    def log(self, event: object) -> None:
        self._ledger.apply(event)


def design_of(candidates: int, *overrides: str) -> Design:
    sweep = f"policy.label=range({candidates})" if candidates > 1 else "policy.label=0"
    (job,) = plan_jobs([sweep, "endpoint=success", *overrides], multirun=True)
    return job.design.model_copy(update={"stakes": plan_of(job.design).best_stakes})


def play(design: Design, rates: Mapping[str, float], rng: np.random.Generator) -> Analysis:
    """The schedule opens each block, and every trial of it is then entered at once."""
    campaign = InMemory(design, int(rng.integers(2**31)))
    schedule, ledger = Schedule(campaign), campaign.ledger
    while schedule.next():
        block = ledger.blocks[-1]
        for name, lot in zip(block.candidates, rng.random(len(block.candidates)), strict=True):
            number = len(ledger.trials) + 1
            trial = Toss(
                *(number, "", block.number, name, {}, block.condition, "", ["done"], 1, 0, False),
                ending="finished",
            )
            if lot < rates[name]:
                trial.success, trial.score = True, 1.0
            ledger.trials[number] = trial
            block.trials.append(trial)
    schedule.analysis.ledger = ledger
    return schedule.analysis


def reported(analysis: Analysis, name: str) -> tuple[float, float, float, int]:
    """The rate that a report would give, the ends of its interval, and its trials."""
    blocks = analysis.ledger.blocks[analysis.plan.screen_blocks :]
    outcomes = [analysis.outcome(block.counted[name]) for block in blocks]
    low, high = promised_interval(analysis.plan, outcomes)
    return np.mean([each.success for each in outcomes]), low, high, len(outcomes)


def equal_shares(world: World, trials: int, campaigns: int) -> float:
    rng = np.random.default_rng(1)
    rates = np.array([world(rng) for _ in range(campaigns)])
    picks = (rng.binomial(trials // FIELD, rates) + rng.random(rates.shape)).argmax(axis=1)
    return 100 * np.mean(rates.max(axis=1) - rates[np.arange(campaigns), picks])


def selections(campaigns: int) -> Iterator[str]:
    design = design_of(FIELD, "goal=select", f"trials={SCREENING * 5 // 4}")
    for world in (curve, unordered, spike):
        rng, rows = np.random.default_rng(0), []
        for _ in range(campaigns):
            rates = dict(zip(design.candidates, world(rng), strict=True))
            analysis = play(design, rates, rng)
            true = rates[pick := analysis.screen.selected]
            rate, low, high, _ = reported(analysis, pick)
            rows.append((max(rates.values()) - true, rate - true, low <= true <= high))
        short, overstated, covered = 100 * np.mean(rows, axis=0)
        equal = [f"{equal_shares(world, n * SCREENING, campaigns):.1f}" for n in (1, 3)]
        yield (
            f"{world.__name__}: {short:.2f} points short (equal shares {equal[0]}, and {equal[1]} "
            f"with three times the trials); overstated by {overstated:+.2f}; covers {covered:.1f}%"
        )


def against_a_baseline(campaigns: int) -> Iterator[str]:
    """Every candidate equals the baseline, so any verdict is false. It has 50 blocks."""
    design = design_of(9, "goal=select", "trials=200", "confirm_share=0.5", "baseline=0")
    rates, rng = dict.fromkeys(design.candidates, 0.5), np.random.default_rng(0)
    wrong = [play(design, rates, rng).comparison.pairs[0].winner for _ in range(campaigns)]
    yield f"False verdicts against a baseline: {np.mean([bool(w) for w in wrong]):.2%}"


def exact_coverage(precision: float) -> float:
    """The least, over true rates a thousandth apart."""

    def covers(rate: float) -> float:
        near = (
            chances[abs(np.arange(trials + 1) / trials - rate) <= precision].sum()
            for trials, chances in stops(rate, precision)
        )
        return sum(near)

    return min(map(covers, np.arange(0.0005, 0.5, 0.001)))


def precisions(campaigns: int) -> Iterator[str]:
    design, rng = design_of(1, "precision=0.05"), np.random.default_rng(0)
    (name,) = design.candidates
    rows = np.array([reported(play(design, {name: 0.7}, rng), name) for _ in range(campaigns)])
    covered = np.mean((rows[:, 1] <= 0.7) & (rows[:, 2] >= 0.7))
    yield f"precision=0.05 at 70%: covers {covered:.1%}, in {rows[:, 3].mean():.0f} trials"
    for precision in (0.05, 0.1, 0.25):
        yield f"precision={precision}: covers at least {exact_coverage(precision):.1%}, exactly"


def real_scores(path: str, a: str, b: str, campaigns: int) -> Iterator[str]:
    table = pd.read_csv(path).dropna()
    leads = np.random.default_rng(1).choice((table[b] - table[a]).to_numpy(), (300, campaigns))
    plan = verdicts.pair(len(leads), endpoint="mean_score")
    new, old = (verdicts.play(each, leads) for each in (plan, replace(plan, stakes=RELEASED)))
    yield f"mean_score: {new.blocks:.1f} blocks, and {old.blocks:.1f} with the stakes of 0.1.0"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--campaigns", type=int, default=4000)
    parser.add_argument("--scores", nargs=3, metavar=("FILE", "A", "B"))
    options = parser.parse_args()
    parts = [part(options.campaigns) for part in (selections, against_a_baseline, precisions)]
    for part in [real_scores(*options.scores, options.campaigns)] if options.scores else parts:
        for line in part:
            print(line, flush=True)


if __name__ == "__main__":
    main()
