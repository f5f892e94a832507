"""Which trials are filmed as they run, and which only once somebody wants to see them."""

import threading
from collections.abc import Iterable, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from eva.core.errors import EvaError
from eva.core.interfaces import Recorder, Transport
from eva.core.values import FAILURES, VOIDS, Observation
from eva.design.locked import Design
from eva.rollout.plan import PlannedTrial
from eva.rollout.replaying import EpisodeRepeater, Pictures, Traceable, digest_of
from eva.runtime.policy_client import PolicyClient
from eva.store.events import Retake, TrialRecord


class TrialFilming:
    """Whether one trial is filmed `later`. If not, it keeps its first and last pictures to check.

    It has no `rig` where no video may wait.
    """

    def __init__(
        self, videos: "VideoDeferral", plan: PlannedTrial, rig: Traceable | None, *, later: bool
    ) -> None:
        self.later = later
        self._videos, self._plan, self._rig = videos, plan, rig
        self._pictures: list[Pictures] = []

    def before(self, recorder: Recorder) -> Recorder:
        self._recorder = recorder
        return self if self._rig and not self.later else recorder

    def add(self, row: Sequence[Any]) -> None:
        self._recorder.add(row)

    def add_frame(self, row: Sequence[Any], observation: Observation) -> None:
        self._recorder.add_frame(row, observation)
        self._pictures[1:] = [observation.images]

    def finish(self, record: TrialRecord, folder: Path) -> TrialRecord:
        """The record, with what it takes to film the trial if that was left for later."""
        if self._rig and self.later:
            return record.but(retake=self._videos.retake(self._plan, self._rig.trace()))
        if self._rig and len(self._pictures) == 2 and record.ending not in VOIDS | FAILURES:
            frames = int(record.metrics["frames"] or 0)
            self._videos.check(self._plan, folder, self._rig.trace(), frames, self._pictures)
        return record


class VideoDeferral:
    """A condition's videos wait only once a new process has repeated a filmed trial of it.

    `unattended` says that the clock is virtual, and that the rig's own word is the score. Threads
    may share one.
    """

    def __init__(self, design: Design, *, unattended: bool) -> None:
        rig, self._design = design.rig, design
        self._possible = bool(
            unattended
            and rig.environment
            and rig.record.video in ("auto", "later")
            and rig.copyable
            and rig.options["reset"] == rig.brings_reset == "scene"
            and design.body.camera_names
            and design.dump()["rig"]["transport"] == rig.transport  # the store has all it takes
        )
        self._seen = False  # by a policy, so that the pictures are training data
        self._starts: dict[str, tuple[int, str] | None] = {}  # None: it did not repeat
        self._lock = threading.Lock()

    def begin(
        self, plan: PlannedTrial, rig: Transport, clients: Iterable[PolicyClient]
    ) -> TrialFilming:
        record = self._design.rig.record
        # A start that is drawn until it lies within bounds may not be its scene seed's.
        if self._possible and isinstance(rig, Traceable) and not plan.task.within:
            self._seen |= rig.hands_out_pictures() or any(each.saw_pictures for each in clients)
            if record.video == "later" or not self._seen:
                with self._lock:  # another thread may be checking this condition
                    repeats = bool(self._starts.get(plan.task.condition))
                later = repeats and (plan.block or 0) > record.first_blocks
                return TrialFilming(self, plan, rig, later=later)
        return TrialFilming(self, plan, None, later=False)

    def retake(self, plan: PlannedTrial, trace: str) -> Retake:
        start = self._starts[plan.task.condition]
        assert start
        return Retake(trace=trace, seed=start[0], pictures=start[1])

    def check(
        self, plan: PlannedTrial, folder: Path, trace: str, frames: int, ends: Sequence[Pictures]
    ) -> None:
        """Try to repeat a filmed trial, if a later one of its condition could gain by that."""
        protocol, condition = self._design.protocol, plan.task.condition
        comes_again = (plan.block or 0) + max(len(protocol.conditions), 1) <= protocol.blocks
        if not (comes_again and protocol.blocks > self._design.rig.record.first_blocks):
            return
        with self._lock:
            if condition in self._starts:
                return
            self._starts[condition] = None
            with suppress(EvaError), closing(EpisodeRepeater(self._design)) as repeater:
                played = repeater.frames(plan.task.scene, plan.scene_seed, folder, trace)
                again = [digest_of(each) for i, each in enumerate(played) if i in (0, frames - 1)]
                if again == [digest_of(each) for each in ends]:
                    self._starts[condition] = plan.scene_seed, again[0]
