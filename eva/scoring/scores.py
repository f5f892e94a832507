"""The one writer of scores, voids, ratings and judges' answers. Each is a new line in the log.

Whose word is a trial's score: a person's, if one gave it or ran the trial; otherwise that of a
judge that is final. Any other judge only proposes, and a person's audit decides.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any, Concatenate, get_args

from eva.core.draws import draw
from eva.core.errors import InputError
from eva.core.settings import choices
from eva.core.values import VOIDS, FailureKind
from eva.design.locked import Design
from eva.results.analysis import Analysis
from eva.results.audits import chance_of_audit
from eva.scoring.judge_client import Answer
from eva.store import events
from eva.store.campaign import Campaign
from eva.store.ledger import Trial

_HELD: ContextVar[Campaign | None] = ContextVar("scores", default=None)


@contextmanager
def exclusively(campaign: Campaign) -> Iterator[None]:
    """Be the campaign's only writer of scores, and start from the whole log. It may be nested."""
    if _HELD.get() is campaign:
        yield
        return
    with campaign.updating("scores"):
        token = _HELD.set(campaign)
        try:
            yield
        finally:
            _HELD.reset(token)


def _locked[**P](
    write: Callable[Concatenate[Campaign, P], None],
) -> Callable[Concatenate[Campaign, P], None]:
    @wraps(write)
    def locked(campaign: Campaign, /, *args: P.args, **keywords: P.kwargs) -> None:
        with exclusively(campaign):
            write(campaign, *args, **keywords)

    return locked


def is_with_operator(campaign: Campaign, trial: Trial) -> bool:
    """Whether its operator is at the robot now, and has yet to confirm its score."""
    ledger = campaign.ledger
    newest = trial is ledger.last and trial.status == "unscored"
    return newest and trial.attended and ledger.attended and campaign.running


def find_trial(campaign: Campaign, number: int) -> Trial:
    trial = campaign.ledger.trials.get(number)
    if trial is None or trial.ending is None:
        last = sum(bool(trial.ending) for trial in campaign.ledger.trials.values())
        raise InputError(f"Campaign {campaign.id} has no finished trial {number}. It has {last}.")
    if trial.ending in VOIDS:
        raise InputError(f"Trial {number} ended as {trial.ending}, so it is void for good.")
    return trial


@_locked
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
    """Give or amend a score. This also lifts a void, unless the trial has been run again.

    A tag or a note that is None stays as it was, and an empty one is removed. The times of
    milestones past `reached` are kept, in case a later score brings them back.
    """
    _check_count(trial, reached)
    if trial.status in ("scored", "void") and not reason:
        raise InputError(f"Trial {trial.number} is {trial.status} already. Say why with --reason.")
    if trial.status == "void" and _was_run_again(campaign, trial):
        raise InputError(f"Trial {trial.number} has been run again, so it stays void.")
    if marks_s and not _are_times(marks_s, reached, trial.duration_s):
        raise InputError(f"--at needs {reached} rising times, from 0 to {trial.duration_s:g} s.")
    tags = list(Design.of(campaign).protocol.failure_tags)
    if tag and tag not in (*tags, *get_args(FailureKind), trial.tag):
        raise InputError(f"{tag!r} is not among the protocol's failure_tags. {choices(tag, tags)}")
    if marks_s and (later := trial.marks_s[reached:]) and later[0] >= marks_s[-1]:
        marks_s = [*marks_s, *later]
    extras = _given(reason=reason, marks_s=marks_s or None, tag=tag, note=note)
    campaign.log(events.Scored(trial=trial.number, reached=reached, by=by, **extras))
    draw_audit(campaign, trial.block)


@_locked
def void_trial(
    campaign: Campaign,
    trial: Trial,
    cause: str,
    by: str,
    *,
    reason: str | None = None,
    note: str | None = None,
    also: Sequence[str] = (),
) -> None:
    """Only for a cause that was listed in advance: voiding at will would pick the winner.

    `also` has the causes that eva itself has seen.
    """
    causes = [*Design.of(campaign).protocol.void_causes, *also]
    if cause not in causes:
        raise InputError(f"{cause!r} is not among the void_causes. {choices(cause, causes)}")
    campaign.log(
        events.Voided(trial=trial.number, cause=cause, by=by, **_given(reason=reason, note=note))
    )
    draw_audit(campaign, trial.block)


@_locked
def note_trial(campaign: Campaign, trial: Trial, note: str, by: str) -> None:
    """Replace a trial's note, and leave its score as it is. An empty note removes it."""
    if (note or None) != trial.note:
        campaign.log(events.Noted(trial=trial.number, note=note or None, by=by))


@_locked
def rate_again(campaign: Campaign, trial: Trial, reached: int, by: str) -> None:
    """Give a second rater's score, which changes no other."""
    _check_count(trial, reached)
    campaign.log(events.Audited(trial=trial.number, reached=reached, by=by))


@_locked
def record_answer(
    campaign: Campaign, trial: Trial, answer: Answer, judge: Mapping[str, Any], *, final: bool
) -> None:
    """Keep a judge's answer. That of a `final` judge is the score, unless an operator was there."""
    final = final and not trial.attended
    extras = _given(marks_s=answer.marks_s or None, error=answer.error, final=final or None)
    campaign.log(events.Judged(trial=trial.number, reached=answer.reached, judge=judge, **extras))
    draw_audit(campaign, trial.block)


@_locked
def draw_audit(campaign: Campaign, number: int | None) -> None:
    """Draw whether a person audits this block, once each of its trials has had an answer."""
    blocks = campaign.ledger.blocks
    if number is None or not (block := blocks[number - 1]).audited or block.draw:
        return
    trials = block.counted.values()
    if (block is blocks[-1] and block.missing) or any(
        trial.status == "unscored" and not trial.judged for trial in trials
    ):
        return
    protocol = Design.first_of(campaign).protocol
    lot = draw(protocol.seed, "lot", number) / 2**31
    chance = chance_of_audit(block, protocol.endpoint)
    numbers = sorted(trial.number for trial in trials)
    campaign.log(
        events.Drawn(block=number, trials=numbers, chance=chance, lot=lot, drawn=lot < chance)
    )


def waiting(campaign: Campaign, *, everything: bool = False) -> list[Trial]:
    """The trials that a person has to score. `everything` adds those that no verdict needs."""
    trials = [t for t in campaign.ledger.trials.values() if t.ending and not t.practice]
    if everything:
        return [trial for trial in trials if trial.status in ("unscored", "judged")]
    return list(filter(Analysis(campaign).needs_score, trials))


def _check_count(trial: Trial, reached: int) -> None:
    if not trial.milestones:
        raise InputError(f"Trial {trial.number} has only a reward, and no success to score.")
    if not 0 <= reached <= len(trial.milestones):
        raise InputError(f"Trial {trial.number} can have 0 to {len(trial.milestones)} milestones.")


def _was_run_again(campaign: Campaign, trial: Trial) -> bool:
    block = campaign.ledger.blocks[trial.block - 1] if trial.block else None
    return block is not None and trial.candidate in block.counted


def _are_times(marks_s: Sequence[float], count: int, duration_s: float) -> bool:
    inside = all(0 <= mark <= duration_s for mark in marks_s)
    return inside and len(marks_s) == count and list(marks_s) == sorted(marks_s)


def _given(**facts: Any) -> dict[str, Any]:
    return {key: value or None for key, value in facts.items() if value is not None}
