"""A judge's errors, against the scores that people have given."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace

from eva.core.clock import MonotonicClock
from eva.core.errors import InputError
from eva.core.interfaces import Reviewer
from eva.core.settings import build, target_class
from eva.design.compose import Composer, assign, resolve
from eva.design.locked import PART_CONTEXT, Design
from eva.design.overrides import expand
from eva.judges.classifier import ClassifierJudge
from eva.scoring.judge_client import Answer, JudgeClient
from eva.store.campaign import Campaign
from eva.store.ledger import Trial

NEAR_MISS_S = 0.5
KINDS = ("success", "failure", "near miss")


@dataclass(frozen=True)
class Case:
    """One question to a judge, with what it should have said."""

    candidate: str
    kind: str  # one of KINDS
    passed: bool | None  # None if the judge gave no answer


def labelled(campaign: Campaign) -> list[Trial]:
    """The trials whose score is a person's or a simulator's, and no model's."""
    trials = campaign.ledger.trials.values()
    return [
        trial
        for trial in trials
        if trial.status == "scored" and (trial.history or not (trial.judged and trial.judged.final))
    ]


def near_miss_s(trial: Trial, before_s: float) -> float | None:
    """A moment shortly before a success, if somebody marked when that came."""
    marked = trial.reached == len(trial.marks_s) == len(trial.milestones)
    return trial.marks_s[-1] - before_s if marked and trial.marks_s[-1] > before_s else None


def logged_cases(campaign: Campaign) -> list[Case]:
    """From the audits of a campaign's own judge. An operator who saw its answer is no check."""
    blocks = campaign.ledger.blocks
    return [
        _case(trial, _kind(trial), Answer(trial.judged.reached))
        for trial in labelled(campaign)
        if trial.judged and trial.block and blocks[trial.block - 1].audited
    ]


def asked_cases(campaign: Campaign, overrides: Sequence[str], before_s: float) -> Iterator[Case]:
    """Ask the judge that the overrides describe, about the blocks that it did not learn from."""
    design = Design.of(campaign)
    reviewer = _reviewer(overrides, design)
    if reviewer.live:
        raise InputError("A live judge cannot be tried on recordings. Remove judge.live.")
    learned = reviewer.trained.blocks if isinstance(reviewer, ClassifierJudge) else {}
    trials = [t for t in labelled(campaign) if (t.block or 0) not in learned.get(campaign.id, ())]
    trials = [trial for trial in trials if not campaign.is_pruned(trial.number)]
    tasks = design.protocol.tasks()
    with closing(JudgeClient(reviewer, design, MonotonicClock())) as client:
        for condition in {trial.condition for trial in trials}:
            client.check(tasks[condition])
        if trials:
            client.connect()
        for trial in trials:
            folder, task = campaign.trial_path(trial.number), tasks[trial.condition]
            yield _case(trial, _kind(trial), client.review(folder, task).result())
            if until_s := near_miss_s(trial, before_s):
                yield _case(trial, "near miss", client.review(folder, task, until_s).result())


def tally(cases: Iterable[Case], *, by_candidate: bool) -> list[dict[str, str | int]]:
    """A row for each candidate and kind of case, and then for all candidates together."""
    groups: dict[tuple[bool, str, int], list[Case]] = defaultdict(list)
    for case in cases:
        place = KINDS.index(case.kind)
        if by_candidate:
            groups[False, case.candidate, place].append(case)
        groups[True, "all", place].append(replace(case, candidate="all"))
    return [
        {
            "candidate": group[0].candidate,
            "truth": group[0].kind,
            "cases": len(group),
            "errors": sum(case.passed is (case.kind != "success") for case in group),
            "unanswered": sum(case.passed is None for case in group),
        }
        for _, group in sorted(groups.items())
    ]


def _kind(trial: Trial) -> str:
    return "success" if trial.reached == len(trial.milestones) else "failure"


def _case(trial: Trial, kind: str, answer: Answer) -> Case:
    passed = None if answer.reached is None else answer.reached == len(trial.milestones)
    return Case(trial.candidate, kind, passed)


def _reviewer(overrides: Sequence[str], design: Design) -> Reviewer:
    hydra = Composer()
    (picked,) = expand(overrides, False, hydra.loader, hydra.is_group)
    for choice in picked:
        if choice.key.split(".")[0] != "judge":
            raise InputError(f"{choice.key} is no judge's key. Give only judge= and judge.KEY=.")
    config, _ = hydra.base(picked, {})
    for choice in picked:
        if not choice.group:
            assign(config, choice.key, choice.value)
    settings = resolve(config, "judge").get("judge") or {}
    if "_target_" not in settings or not hasattr(target_class(settings, "judge"), "review"):
        raise InputError("Name a judge of recordings, such as judge=function, vlm or classifier.")
    context = dict.fromkeys(PART_CONTEXT) | {"body": design.body}
    reviewer: Reviewer = build(settings, "judge", Reviewer, **context)
    return reviewer
