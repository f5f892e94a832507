"""Scores and voids given after the fact. Each is a new line in the log; nothing is rewritten."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from eva.campaign.analysis import Analysis, results
from eva.campaign.design import Design
from eva.campaign.schedule import draw
from eva.core.errors import InputError
from eva.core.settings import choices
from eva.core.values import VOIDS
from eva.stats.descriptive import cohen_kappa
from eva.store.campaign import Campaign
from eva.store.ledger import Trial


@dataclass(frozen=True)
class Audit:
    """How a second rater's scores compare with those that count."""

    rated: int
    conflicts: list[tuple[Trial, int]]  # and the milestones that the second rater saw
    success_conflicts: int
    kappa: float | None  # on success; None when chance alone would give full agreement
    verdict_holds: bool  # with the second rater's scores in place of the first's


def find_trial(campaign: Campaign, number: int) -> Trial:
    trial = campaign.ledger.trials.get(number)
    if trial is None or trial.ending is None:
        last = sum(bool(trial.ending) for trial in campaign.ledger.trials.values())
        raise InputError(f"Campaign {campaign.id} has no finished trial {number}. It has {last}.")
    if trial.ending in VOIDS:
        raise InputError(f"Trial {number} ended as {trial.ending}, so it is void for good.")
    return trial


def score_trial(
    campaign: Campaign,
    trial: Trial,
    reached: int,
    by: str,
    *,
    reason: str | None = None,
    marks_s: Sequence[float] | None = None,
    tag: str | None = None,
    note: str | None = None,
) -> None:
    """Give or amend a score. This also lifts a void, unless the trial has been run again."""
    if not 0 <= reached <= len(trial.milestones):
        raise InputError(f"Trial {trial.number} can have 0 to {len(trial.milestones)} milestones.")
    if trial.status != "unscored" and not reason:
        raise InputError(f"Trial {trial.number} is {trial.status} already. Say why with --reason.")
    if trial.status == "void" and _was_run_again(campaign, trial):
        raise InputError(f"Trial {trial.number} has been run again, so it stays void.")
    if marks_s and not _are_times(marks_s, reached, trial.duration_s):
        raise InputError(f"--at needs {reached} rising times, from 0 to {trial.duration_s:g} s.")
    tags = list(Design.of(campaign).protocol.failure_tags)
    if tag is not None and tag not in tags:
        raise InputError(f"{tag!r} is not among the protocol's failure_tags. {choices(tag, tags)}")
    extras = _given(reason=reason, marks_s=marks_s or None, tag=tag, note=note)
    campaign.log("scored", trial=trial.number, reached=reached, by=by, **extras)


def void_trial(
    campaign: Campaign,
    trial: Trial,
    cause: str,
    by: str,
    *,
    reason: str | None = None,
    note: str | None = None,
) -> None:
    """Only for a cause that was listed in advance: voiding at will would pick the winner."""
    causes = list(Design.of(campaign).protocol.void_causes)
    if cause not in causes:
        raise InputError(f"{cause!r} is not among the void_causes. {choices(cause, causes)}")
    campaign.log(
        "voided", trial=trial.number, cause=cause, by=by, **_given(reason=reason, note=note)
    )


def waiting(campaign: Campaign) -> list[Trial]:
    trials = campaign.ledger.trials.values()
    return [t for t in trials if t.ending and t.status == "unscored" and not t.practice]


def audit_sample(campaign: Campaign, share: float) -> list[Trial]:
    """Scored trials in a random order that ignores candidates and scores, and never changes."""
    scored = [t for t in campaign.ledger.trials.values() if t.status == "scored" and not t.practice]
    seed = campaign.header["design"]["protocol"]["seed"]
    scored.sort(key=lambda trial: draw(seed, "audit", trial.number))
    return scored[: math.ceil(share * len(scored))]


def second_opinion(trial: Trial) -> int | None:
    opinions = [event["reached"] for event in trial.history if event["event"] == "audited"]
    return opinions[-1] if opinions else None


def compare_raters(campaign: Campaign) -> Audit:
    pairs = {
        trial.number: (trial, replace(trial, reached=seen))
        for trial in campaign.ledger.trials.values()
        if trial.status == "scored" and (seen := second_opinion(trial)) is not None
    }

    def as_second_rater(block: Any) -> Any:
        trials = [pairs.get(trial.number, (trial, trial))[1] for trial in block.trials]
        return results(replace(block, trials=trials))

    first, second = ([bool(pair[side].success) for pair in pairs.values()] for side in (0, 1))
    before, after = (Analysis(campaign, read).comparison for read in (results, as_second_rater))
    return Audit(
        rated=len(pairs),
        conflicts=[(a, b.reached or 0) for a, b in pairs.values() if a.reached != b.reached],
        success_conflicts=sum(a != b for a, b in zip(first, second, strict=True)),
        kappa=cohen_kappa(first, second) if pairs else None,
        verdict_holds=[p.winner for p in before.pairs] == [p.winner for p in after.pairs],
    )


def _was_run_again(campaign: Campaign, trial: Trial) -> bool:
    block = campaign.ledger.blocks[trial.block - 1] if trial.block else None
    return block is not None and trial.candidate in block.counted


def _are_times(marks_s: Sequence[float], count: int, duration_s: float) -> bool:
    inside = all(0 <= mark <= duration_s for mark in marks_s)
    return inside and len(marks_s) == count and list(marks_s) == sorted(marks_s)


def _given(**facts: Any) -> dict[str, Any]:
    return {key: value for key, value in facts.items() if value is not None}
