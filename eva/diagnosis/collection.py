"""What to collect next: a protocol whose conditions lie where a candidate is weak."""

from collections.abc import Iterator
from math import isfinite
from typing import Any

from eva.core.errors import InputError
from eva.core.settings import choices
from eva.core.task import Bounds
from eva.design.locked import Design
from eva.design.protocol import Condition, Protocol
from eva.diagnosis.explanation import WeakSpot, explanation_of
from eva.results.results import Results

EPISODES = 20
_CARRIED = {"instruction", "milestones", "time_limit_s", "start_pose", "scene", "void_causes"}


def collection_protocol(results: Results, candidate: str | None) -> dict[str, Any]:
    """The contents of a protocol file. It names the rig, and leaves open who drives."""
    design = results.design
    if not results.kind.recorded:
        raise InputError("Imported trials have no protocol to build on. Leave --protocol out.")
    conditions = {c.name: c for spot in _spots(results, candidate) for c in _inside(design, spot)}
    protocol = Protocol(
        **{key: getattr(design.protocol, key) for key in _CARRIED},
        conditions=tuple(conditions.values()),
        blocks=max(EPISODES, len(conditions)),
    )
    contents = protocol.model_dump(mode="json", exclude_defaults=True)
    rig = design.as_protocol()["rig"]
    del rig["record"]["video"]  # an evaluation may do without pictures, which training needs
    return contents | {"blocks": protocol.blocks, "rig": rig}


def _spots(results: Results, candidate: str | None) -> list[WeakSpot]:
    if candidate is not None and candidate not in results.names:
        raise InputError(
            f"--candidate {candidate} did not run. {choices(candidate, results.names)}"
        )
    spots = explanation_of(results).where
    if candidate is None:
        spots = [s for s in spots if not results.design.candidates[s.candidate].perturbation]
    else:
        spots = [spot for spot in spots if spot.candidate == candidate]
    if not spots:
        raise InputError(
            "No start stands out, so there is no place to aim at. Collect with the campaign's own "
            "protocol, or run more blocks."
        )
    if len(names := list(dict.fromkeys(spot.candidate for spot in spots))) > 1:
        raise InputError(
            f"Several candidates have weak spots. Pass --candidate. {choices('', names)}"
        )
    return spots


def _inside(design: Design, spot: WeakSpot) -> Iterator[Condition]:
    """Where a simulator cannot draw such a start, a person is told to make one."""
    for condition, _ in design.protocol.crossed():
        if condition.name not in spot.conditions:
            continue
        if not spot.drawn:
            yield condition
            continue
        changes: dict[str, Any] = {"name": f"{condition.name}, {spot.when}", "picture": None}
        if design.rig.brings_reset == design.rig.options["reset"] and design.rig.simulated:
            (clause,) = spot.clauses
            earlier = condition.within.get(clause.name, Bounds()).model_dump(exclude_none=True)
            ends = {"above": clause.above, "below": clause.below}
            bounds = Bounds(**earlier | {key: end for key, end in ends.items() if isfinite(end)})
            changes["within"] = condition.within | {clause.name: bounds}
        else:
            changes["setup"] = f"{condition.setup}\nStart so that {spot.when}.".strip()
        yield condition.model_copy(update=changes)
