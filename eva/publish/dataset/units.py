"""Whether the ranges of another dataset show that its units are not the trials'."""

from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np

from eva.core.errors import InputError
from eva.core.values import Floats
from eva.episodes.catalog import Catalog, numbers
from eva.episodes.features import names_of
from eva.episodes.names import ACTION, STATE
from eva.publish.dataset.episode import TrialEpisode
from eva.publish.dataset.formats import ORIGIN, STATS
from eva.publish.dataset.layout import Layout
from eva.publish.dataset.matching import Matching
from eva.robots.description import PER_RADIAN, Gripper

SAMPLE_EPISODES = 20
MOST_RAD = 4 * np.pi  # no arm's joint goes further
FAR_RATIO = 10  # between sizes that no two tasks on one rig would give
LEAST_TRAVEL = 0.02  # a gripper that moves less, in whatever unit, may only show noise


def check_units(catalog: Catalog, matching: Matching, sample: Sequence[TrialEpisode]) -> None:
    """Ranges can show radians against degrees, or metres against shares, but not all."""
    layout = sample[0].layout
    if declared := catalog.metadata(ORIGIN).get("layout"):
        with catalog.reading(ORIGIN):
            difference = _declared_difference(Layout(**declared), layout)
    else:
        difference = _shown_difference(catalog, matching, sample)
    if difference:
        raise InputError(
            f"{catalog.name} is not in the trials' units: {difference}. eva converts none. Record "
            "with a robot file in the dataset's units, or pass --same-units if they do agree."
        )


def _declared_difference(theirs: Layout, ours: Layout) -> str | None:
    if theirs.units != ours.units:
        return f"it is in {theirs.units}, and they are in {ours.units}"
    ends = [sorted({(g.closed, g.open) for g in side.grippers.values()}) for side in (theirs, ours)]
    differ = all(ends) and ends[0] != ends[1]
    return f"its grippers span {ends[0]}, and theirs {ends[1]}" if differ else None


def _shown_difference(
    catalog: Catalog, matching: Matching, sample: Sequence[TrialEpisode]
) -> str | None:
    layout, shares = sample[0].layout, {}
    for key, pairs in matching.columns.items():
        own, names = matching.features[key], names_of(catalog.features[key])
        ends, grippers = _ends(catalog, key, len(names)), layout.gripper_columns(own)
        held = [(names[t], ends[:, t], grippers[o]) for t, o in pairs if o in grippers]
        if difference := _gripper_difference(held):
            return f"{difference} of {key}"
        if joints := [pair for pair in pairs if pair.ours not in grippers]:
            theirs = float(abs(ends[:, [pair.theirs for pair in joints]]).max())
            columns = [pair.ours for pair in joints]
            ours = max(float(abs(episode.columns[own][:, columns]).max()) for episode in sample)
            if _sizes_differ(theirs, ours, layout.units):
                return f"{key} reaches {theirs:.3g}, and the trials {ours:.3g} ({layout.units})"
            shares[own] = theirs / max(ours, 1e-9)
    if layout.units in PER_RADIAN and shares.get(ACTION, np.inf) * FAR_RATIO < shares.get(STATE, 0):
        return "its actions are far smaller than its states, as steps are beside positions"
    return None


def _sizes_differ(theirs: float, ours: float, units: str) -> bool:
    if units not in PER_RADIAN:
        return max(theirs, ours) > 2 * FAR_RATIO * min(theirs, ours) > 0
    return theirs > MOST_RAD * PER_RADIAN[units] or 2 * theirs < MOST_RAD < ours


def _gripper_difference(held: list[tuple[str, Floats, Gripper]]) -> str | None:
    """Real commands pass a gripper's ends, by up to half its travel. An idle one shows nothing."""

    def words(name: str, ends: Floats, gripper: Gripper) -> str:
        return (
            f"the trials' gripper goes from {gripper.closed:g} to {gripper.open:g}, "
            f"against {ends[0]:.3g} to {ends[1]:.3g} in {name}"
        )

    moving = []
    for name, ends, gripper in held:
        low, high = sorted((gripper.closed, gripper.open))
        if ends[0] < low - 0.75 * (high - low) or ends[1] > high + 0.75 * (high - low):
            return words(name, ends, gripper)
        if ends[1] - ends[0] >= LEAST_TRAVEL:
            moving.append((abs(ends).max() / (high - low), words(name, ends, gripper)))
    return max(moving)[1] if moving and max(moving)[0] < 0.15 else None


def _ends(catalog: Catalog, key: str, width: int) -> Floats:
    """Each column's least and greatest value: by the statistics, or the first episodes."""

    def listed(found: Mapping[str, Any] | None) -> Floats | None:
        if not found or found.get("min") is None or found.get("max") is None:
            return None
        ends = numbers([found["min"], found["max"]]).reshape(2, width)
        return ends if np.isfinite(ends).all() else None

    with catalog.reading(f"the range of {key}"):
        if (whole := listed(catalog.metadata(STATS).get(key))) is not None:
            return whole
        rows = []
        for record in islice(catalog.records(stats=True), SAMPLE_EPISODES):
            ends = listed(record["stats"].get(key))
            values = catalog.table(record)[key].to_pylist() if ends is None else ends
            rows.append(numbers(values).reshape(-1, width))
        return np.array([np.vstack(rows).min(0), np.vstack(rows).max(0)])
