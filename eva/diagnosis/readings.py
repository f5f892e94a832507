"""What a trial's recording tells of where it began and how it went."""

from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa

from eva.core.errors import StoreError
from eva.core.values import Floats
from eva.design.locked import Design
from eva.diagnosis.signs import PolicyFrames, Sign, main_sign, signs_in
from eva.store.campaign import Campaign
from eva.store.disk import read_json
from eva.store.ledger import Trial
from eva.store.tables import matrix, read_table

_COLUMNS = ["state", "action", "environment_state", "driven_by"]
_ENDINGS = {
    "unsafe_action": "ended by the guard",
    "policy_error": "policy error",
    "motor_fault": "motor fault",
}
NO_SIGN = "no sign"


@dataclass(frozen=True)
class TrialReading:
    start: dict[str, float] = field(default_factory=dict)  # the first state, and the true state
    signs: list[Sign] = field(default_factory=list)


# The dashboard explains a running campaign again after every trial.
_READ: dict[tuple[object, ...], TrialReading] = {}
_MOST_KEPT = 20_000


class Reader:
    """Reads the trials of one campaign."""

    def __init__(self, campaign: Campaign, design: Design) -> None:
        self._campaign, self._design = campaign, design
        self._true_names: dict[tuple[str, int], list[str]] = {}

    def read(self, trial: Trial) -> TrialReading | None:
        """None if its frames are lost."""
        if not self._campaign.kind.recorded or trial.metrics.get("frames") == 0:
            return TrialReading()
        key = self._campaign.path, trial.number, trial.started_at, trial.success_s
        if key not in _READ and (reading := self._read(trial)):
            if len(_READ) >= _MOST_KEPT:
                _READ.clear()
            _READ[key] = reading
            return reading
        return _READ.get(key)

    def _read(self, trial: Trial) -> TrialReading | None:
        folder, body = self._campaign.trial_path(trial.number), self._design.body
        with suppress(StoreError, LookupError, TypeError, ValueError):
            frames = read_table(folder, "frames", _COLUMNS)
            state = matrix(frames["state"]).reshape(len(frames), len(body.state_names))
            start = dict(zip(body.state_names, state[0].tolist(), strict=True))
            if true := frames["environment_state"][0].as_py():
                start |= zip(self._names(folder, trial, len(true)), true, strict=True)
            return TrialReading(start, signs_in(self._streams(trial, frames, state), body))
        return None

    def _streams(self, trial: Trial, frames: pa.Table, state: Floats) -> PolicyFrames:
        body, fps = self._design.body, self._rates[trial.candidate]
        end_s = trial.success_s if trial.assisted_s is None else trial.assisted_s
        own = slice(None if end_s is None else round(end_s * fps) + 1)
        answered = np.ones(len(frames), np.bool_)
        if "driven_by" in frames.column_names:  # older recordings lack it
            answered = np.asarray(frames["driven_by"].to_numpy() != "nobody")
        return PolicyFrames(
            fps,
            body.from_native(state[own]),
            body.from_native(matrix(frames["action"])[own]),
            answered[own],
            timed_out=trial.ending == "timed_out" and end_s is None,
        )

    @cached_property
    def _rates(self) -> dict[str, int]:
        return {name: self._design.fps(name) for name in self._design.candidates}

    def _names(self, folder: Path, trial: Trial, width: int) -> list[str]:
        if (key := (trial.condition, width)) not in self._true_names:
            names = read_json(folder / "trial.json").get("true_state_names") or []
            numbered = [f"true_state.{index}" for index in range(width)]
            self._true_names[key] = names if len(names) == width else numbered
        return self._true_names[key]


def failure_of(trial: Trial, signs: list[Sign]) -> tuple[str, float]:
    """A failure's kind and its moment. Whoever tagged it knows more than the streams show."""
    sign = main_sign(signs)
    if trial.tag:
        return trial.tag, next((s.at_s for s in signs if s.kind == trial.tag), trial.duration_s)
    if sign:
        return sign.kind, sign.at_s
    if trial.assisted_s is not None:
        return "taken over", trial.assisted_s
    return _ENDINGS.get(trial.ending or "", NO_SIGN), trial.duration_s


def failure_marks(campaign: Campaign, trial: Trial) -> list[tuple[str, float]]:
    """Each sign in a trial that failed, with its moment."""
    if trial.success is not False:
        return []
    signs = _signs(campaign, trial)
    marks: dict[str, float] = {sign.kind: sign.at_s for sign in signs}
    return list((marks | dict([failure_of(trial, signs)] if trial.tag else [])).items())


def offered_tags(campaign: Campaign, trial: Trial) -> list[str]:
    """For a person who scores it a failure: the protocol's, and then the kind that it shows."""
    sign = main_sign(_signs(campaign, trial))
    shown = filter(None, (sign.kind if sign else None, trial.tag))
    return list(dict.fromkeys([*Design.of(campaign).protocol.failure_tags, *shown]))


def _signs(campaign: Campaign, trial: Trial) -> list[Sign]:
    reading = Reader(campaign, Design.of(campaign)).read(trial)
    return reading.signs if reading else []
