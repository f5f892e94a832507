"""Keeps other tools' trials as a campaign, so that every view shows them."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import suppress

from eva.core.errors import StoreError
from eva.core.settings import parse
from eva.design.locked import Design
from eva.results.outcomes import Outcome, by_block
from eva.stats.comparison import AnalysisPlan
from eva.store import events
from eva.store.campaign import Campaign
from eva.store.kinds import Kind
from eva.store.ledger import DATED, FROM_COUNT, GRADE
from eva.store.locks import locked
from eva.store.store import Store

NO_RIG = "unknown"
_RIG = {"robot": NO_RIG, "transport": "imported"}
_CANDIDATE = {"policy": "imported", "strategy": "unknown"}
_MILESTONES = ["success"]


def keep_imported(
    store: Store, outcomes: Sequence[Outcome], plan: AnalysisPlan, name: str, command: str
) -> tuple[Campaign, bool]:
    """The campaign, and whether it is new. The same trials and question are kept only once."""
    design = _design(outcomes, plan).dump()
    store.check_room()
    with locked(store.root / "import.lock", create=True):
        for campaign in store.campaigns():
            with suppress(StoreError):
                if not campaign.kind.recorded and _holds(campaign, design["rig"]["identity"]):
                    return campaign, False
        return store.create(name, Kind.IMPORTED, design, command, _events(outcomes, plan)), True


def _holds(campaign: Campaign, identity: dict[str, str]) -> bool:
    """The same results on another day or rig are other trials, where both imports say so."""
    stored = Design.first_of(campaign).rig.identity
    return all(stored[key] == identity[key] for key in {"imported", *stored} & identity.keys())


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()


def _design(outcomes: Sequence[Outcome], plan: AnalysisPlan) -> Design:
    trials = sorted((o.block or 0, o.candidate, o.condition, bool(o.success)) for o in outcomes)
    asked: tuple[object, ...] = (trials, plan.baseline, plan.margin, plan.alpha)
    grades = sorted((o.block or 0, o.candidate, o.score) for o in outcomes if _grade(o))
    if grades or plan.endpoint != "success":
        asked += (grades, plan.endpoint)
    protocol = {
        "milestones": _MILESTONES,
        "conditions": [{"name": name, "instruction": task} for name, task in plan.tasks.items()],
        "blocks": plan.budget,
        "seed": 0,
        **{key: getattr(plan, key) for key in ("endpoint", "alpha", "baseline", "margin")},
        **{key: getattr(plan, key) for key in ("stop_early", "futility")},
    }
    places = sorted({(o.rig, o.date) for o in outcomes} - {("", "")})
    rig = {
        "options": _RIG,
        "identity": {"imported": _digest(asked)} | ({"places": _digest(places)} if places else {}),
        **{part: {} for part in ("robot", "transport", "judge", "reset", "guard")},
        "record": {"video": False},
    }
    candidate = {"options": _CANDIDATE, "policy": {}, "strategy": {}, "control": {}}
    candidates = dict.fromkeys(plan.candidates, candidate)
    values = {"protocol": protocol, "rig": rig, "candidates": candidates}
    return parse(Design, values | {"stakes": plan.best_stakes}, "")


def _grade(outcome: Outcome) -> dict[str, float | None]:
    """Its score, where its success does not tell that."""
    return {} if outcome.score == outcome.success else {GRADE: outcome.score}


def _events(outcomes: Sequence[Outcome], plan: AnalysisPlan) -> Iterator[events.Event]:
    blocks = by_block(outcomes)
    for outcome in outcomes:
        if outcome.block and (block := blocks.pop(outcome.block, None)):
            yield events.BlockStarted(
                block=outcome.block,
                condition=outcome.condition,
                candidates=[each.candidate for each in block],
                budget=plan.budget,
            )
        yield events.TrialStarted(
            at=outcome.date or events.timestamp(),
            trial=outcome.trial,
            block=outcome.block,
            candidate=outcome.candidate,
            options=_RIG | _CANDIDATE | {"robot": outcome.rig or NO_RIG},
            condition=outcome.condition,
            instruction=outcome.task,
            milestones=_MILESTONES,
            time_limit_s=0,
            seed=0,
            scene_seed=None,
            practice=False,
        )
        yield events.TrialEnded(
            trial=outcome.trial,
            ending="finished",
            reached=int(bool(outcome.success)),
            metrics={**outcome.metrics, **_grade(outcome)},
            flags=[DATED] * bool(outcome.date) + [FROM_COUNT] * outcome.from_count,
        )
        if outcome.void:
            yield events.Voided(trial=outcome.trial, cause=outcome.void)
