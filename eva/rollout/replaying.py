"""Runs an environment's trial again from its seed and commands, for the sake of its pictures."""

import hashlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Protocol, cast, runtime_checkable

from eva.core.clock import VirtualClock
from eva.core.errors import EvaError
from eva.core.interfaces import EnvironmentTransport, Transport
from eva.core.settings import build
from eva.core.values import Image
from eva.design.locked import Design
from eva.store.tables import matrix, read_table

type Pictures = Mapping[str, Image]


@runtime_checkable
class Traceable(EnvironmentTransport, Protocol):
    """An environment of which eva can tell whether it has repeated an episode."""

    def trace(self) -> str:
        """A digest of all that the episode has observed and earned so far."""

    def hands_out_pictures(self) -> bool:
        """Whether a policy gets any of the cameras' pictures without asking for them."""


class Diverged(EvaError):
    """An environment did not do again what it did in a trial."""


class EpisodeRepeater:
    """A copy of the rig in a new process, which knows nothing of the trials before."""

    def __init__(self, design: Design) -> None:
        context = {"robot": None, "body": design.body, "clock": VirtualClock()}
        self._rig = cast(Traceable, build(design.rig.transport, "transport", Transport, **context))
        self._scene: Mapping[str, Any] | None = None
        self._rig.open()

    def close(self) -> None:
        self._rig.close()

    def start(self, scene: Mapping[str, Any], seed: int) -> Pictures:
        if scene != self._scene:
            draw_first(self._rig, scene)
            self._scene = scene
        self._rig.stage(scene, seed)
        return self._rig.observe().images

    def frames(
        self, scene: Mapping[str, Any], seed: int, folder: Path, trace: str
    ) -> Iterator[Pictures]:
        """Each is good until the next. Only after the last does it raise Diverged."""
        table, rig, sent = read_table(folder, "commands"), self._rig, 0
        times_s, commands = table["time_s"].to_pylist(), matrix(table["command"])
        pictures = self.start(scene, seed)
        for time_s in read_table(folder, "frames")["time_s"].to_pylist():
            while sent < len(commands) and times_s[sent] < time_s:
                rig.send(commands[sent])
                pictures, sent = rig.observe().images, sent + 1
            yield pictures
        for command in commands[sent:]:
            if rig.trace() != trace:  # the trial may have ended before this one became a step
                rig.send(command)
                rig.observe()
        if rig.trace() != trace:
            raise Diverged("The same seed and actions now lead to other states or rewards.")


def draw_first(rig: EnvironmentTransport, scene: Mapping[str, Any]) -> None:
    """As pre-flight does. Gymnasium's MuJoCo camera aims for good at what it is first shown."""
    rig.stage(scene, 0)
    dict(rig.observe().images)


def digest_of(pictures: Pictures) -> str:
    digest = hashlib.sha256()
    for camera in sorted(pictures):
        picture = pictures[camera]
        digest.update(repr((camera, picture.shape)).encode() + picture.tobytes())
    return digest.hexdigest()[:16]
