"""The process in which an environment runs."""

import os
import sys
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from pydantic import PositiveFloat, model_validator

from eva.core.errors import EvaError, RigFault
from eva.core.hosted_part import HostedPart
from eva.core.hosting import HostedError
from eva.core.settings import Settings
from eva.core.values import Floats
from eva.node.hosts.environment_values import Unreadable
from eva.node.wire import WireError

_CLOSE_S = 2.0
_THREAD_COUNTS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM")


class EnvironmentTimeouts(Settings):
    """`transport.timeouts.*`."""

    step_s: PositiveFloat = 60
    reset_s: PositiveFloat = 900  # it may build the scene, or download it


class EnvironmentScene(Settings):
    """A protocol's `scene`, for an environment."""

    kwargs: dict[str, Any] = {}  # for its constructor, over `transport.kwargs`
    options: dict[str, Any] = {}  # for its `reset`
    milestones: tuple[str, ...] = ()  # those before success: keys of `info`, or functions

    @model_validator(mode="before")
    @classmethod
    def _other_keys_are_options(cls, scene: Any) -> Any:
        own = {key: value for key, value in scene.items() if key in cls.model_fields}
        others = {key: value for key, value in scene.items() if key not in own}
        options = own.get("options", {})
        return own | {"options": options | others} if isinstance(options, dict) else own


class Misreported(RigFault):
    """The environment gave a value that cannot be read, which is no policy's doing."""


class Start(NamedTuple):
    """What a reset came to."""

    observation: Any
    texts: Mapping[str, str]  # by path, from its observation, its info and its attributes


class StepResult(NamedTuple):
    """What one action came to. A success or milestone that was not reported is None."""

    observation: Any
    reward: float
    terminated: bool
    truncated: bool
    success: bool | None
    milestones: Sequence[bool | None]
    texts: Mapping[str, str]  # of the observation
    info: Mapping[str, float]  # the keys that are kept
    failure: str | None  # the text in `info["failure"]`


class Link:
    """Any failure ends the process and raises RigFault. The next reset starts another."""

    def __init__(
        self, recipe: Sequence[Any], python: str | None, timeouts: EnvironmentTimeouts
    ) -> None:
        self._recipe, self._timeouts = recipe, timeouts
        self._host = HostedPart(
            "eva.node.hosts.environment:EnvironmentHost",
            "The environment",
            python,
            _variables(),
            raised=RigFault,
            lost=RigFault,
            explain=_misreported,
        )
        self._lock = threading.RLock()
        self._configured = self._closed = False

    def start(self) -> None:
        """It loads while eva goes on."""
        self._host.start()
        self._configured = self._closed = False

    def describe(self) -> Mapping[str, Any]:
        described: Mapping[str, Any] = self._begin("describe")
        return described

    def reset(self, scene: EnvironmentScene, seed: int) -> Start:
        return Start(*self._begin("reset", scene.kwargs, scene.options, scene.milestones, seed))

    def step(self, action: Sequence[float], *, scored: bool = True) -> StepResult:
        return StepResult(*self._call("step", action, scored, timeout_s=self._timeouts.step_s))

    def limits(self) -> tuple[Floats, Floats, bool]:
        lower, upper, whole = self._call("limits", timeout_s=self._timeouts.step_s)
        return lower, upper, whole

    def render(self) -> Any:
        return self._call("render", timeout_s=self._timeouts.step_s)

    def close(self) -> None:
        """From any thread. Only `start` undoes it."""
        self._closed = True
        if self._host.process is None:
            return
        if self._lock.acquire(blocking=False):
            with suppress(EvaError):  # a server's session should not be left open
                self._host.call("close", timeout_s=_CLOSE_S if self._configured else 0)
            self._lock.release()
        self._host.kill()
        with self._lock:
            self._host.close()

    def _begin(self, method: str, *arguments: Any) -> Any:
        with self._lock:
            if self._host.process is None and not self._closed:
                self.start()
            if not self._configured:
                self._call("configure", *self._recipe, timeout_s=self._timeouts.reset_s)
                self._configured = True
            return self._call(method, *arguments, timeout_s=self._timeouts.reset_s)

    def _call(self, method: str, *arguments: Any, timeout_s: float) -> Any:
        with self._lock:
            try:
                return self._host.call(method, *arguments, timeout_s=timeout_s)
            except EvaError:
                self._host.close()
                raise
            except WireError as error:
                self._host.close()
                raise RigFault(
                    f"The environment must give arrays, numbers and maps with text keys ({error})."
                ) from None


def _misreported(error: HostedError) -> Misreported | None:
    unreadable = error.kind == Unreadable.__name__
    return Misreported(f"The environment {error.text}") if unreadable else None


def _variables() -> dict[str, str]:
    """Defaults, where the user has set nothing."""
    defaults = dict.fromkeys(_THREAD_COUNTS, "1") | {"SDL_VIDEODRIVER": "dummy"}
    if sys.platform == "linux":
        defaults["MUJOCO_GL"] = "egl"  # it needs no display
    return {key: os.environ.get(key, value) for key, value in defaults.items()}
