"""How a second rater's scores compare with those that count."""

import math
from dataclasses import dataclass, replace

from eva.core.draws import draw
from eva.design.locked import Design
from eva.results.results import Results
from eva.stats.descriptive import cohen_kappa
from eva.store.campaign import Campaign
from eva.store.events import Audited
from eva.store.ledger import Trial


@dataclass(frozen=True)
class Agreement:
    """How a second rater's scores compare with those that count."""

    rated: int
    conflicts: list[tuple[Trial, int]]  # and the milestones that the second rater saw
    success_conflicts: int
    kappa: float | None  # on success; None when chance alone would give full agreement
    verdict_holds: bool | None  # with the second scores in place of the first. None while blind


def sample_to_rate(campaign: Campaign, share: float) -> list[Trial]:
    """Scored trials in a random order that ignores candidates and scores, and never changes."""
    scored = [t for t in campaign.ledger.trials.values() if t.status == "scored" and not t.practice]
    seed = Design.first_of(campaign).protocol.seed
    scored.sort(key=lambda trial: draw(seed, "audit", trial.number))
    return scored[: math.ceil(share * len(scored))]


def second_opinion(trial: Trial) -> int | None:
    opinions = [event.reached for event in trial.history if isinstance(event, Audited)]
    return opinions[-1] if opinions else None


def compare_raters(campaign: Campaign) -> Agreement:
    pairs = {
        trial.number: (trial, replace(trial, reached=seen))
        for trial in campaign.ledger.trials.values()
        if trial.status == "scored" and (seen := second_opinion(trial)) is not None
    }

    def as_second_rater(trial: Trial) -> Trial:
        return pairs.get(trial.number, (trial, trial))[1]

    first, second = ([bool(pair[side].success) for pair in pairs.values()] for side in (0, 1))
    before, after = Results.revealed(campaign), Results.revealed(campaign, as_second_rater)
    return Agreement(
        rated=len(pairs),
        conflicts=[(a, b.reached or 0) for a, b in pairs.values() if a.reached != b.reached],
        success_conflicts=sum(a != b for a, b in zip(first, second, strict=True)),
        kappa=cohen_kappa(first, second) if pairs else None,
        verdict_holds=None if before.blind else _answer(before) == _answer(after),
    )


def _answer(results: Results) -> object:
    pairs = {(p.a, p.b, p.winner, p.gate) for p in results.contests}
    return pairs, results.gate
