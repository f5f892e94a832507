"""Any environment with Gymnasium's interface, as a rig."""

import hashlib
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from math import isfinite
from typing import Any, Literal

import numpy as np
from pydantic import PositiveInt

from eva.core.clock import Clock
from eva.core.errors import InputError, MissingExtra, RigFault, UnsafeAction
from eva.core.limits import MAX_TRIAL_S
from eva.core.rig import Declaration, Signals, Terms
from eva.core.settings import parse
from eva.core.values import STATE, EpisodeReport, Floats, Observation, Progress
from eva.node import wire
from eva.node.hosts.function import own_copy
from eva.transports.gym_description import (
    ActionColumn,
    EnvironmentDescription,
    Hold,
    ObservationLayout,
    columns_of,
    is_drawn,
    layout_of,
    state_names_of,
    vector,
)
from eva.transports.gym_doubts import instruction_in, rate_of, success_hint
from eva.transports.gym_installs import Installable, folder_of, installed_python
from eva.transports.gym_link import (
    EnvironmentScene,
    EnvironmentTimeouts,
    Link,
    Misreported,
    StepResult,
)
from eva.transports.gym_pairing import Starts, check_pairing
from eva.transports.gym_pictures import StepPictures


@dataclass
class _Running:
    observation: Any
    pictures: StepPictures
    seed: int
    texts: Mapping[str, str]
    absent: Any  # which values of the state were NaN from the start
    actions: list[list[float]] = field(default_factory=list)
    trace: Any = field(default_factory=hashlib.sha256)
    broke: bool = False  # its last step did
    passed: int = 0  # of the scene's milestones
    succeeded: bool | None = None  # None until the environment has said
    reward: float = 0.0
    rewards: list[float] = field(default_factory=list)
    info: Mapping[str, float] = field(default_factory=dict)
    failure: str | None = None
    terminated: bool = False
    truncated: bool = False

    @property
    def ended(self) -> bool:
        return self.terminated or self.truncated


class Gym:
    """One action is one step. `conf/transport/gym.yaml` describes the arguments.

    A step is taken at the `observe` after its `send`. Until then the last observation's pictures
    can still be drawn, and the holding action that follows a trial never becomes a step.
    """

    def __init__(
        self,
        clock: Clock,
        body: Signals,
        id: str | None = None,
        factory: str | None = None,
        kwargs: dict[str, Any] | None = None,
        python: str | None = None,
        installed: Installable | None = None,
        state: tuple[str, ...] | None = None,
        state_names: tuple[str, ...] | None = None,
        images: dict[str, str] | None = None,
        environment_state: str | None = None,
        actions: tuple[ActionColumn, ...] | None = None,
        hold: Hold | None = None,
        rate_hz: float | None = None,
        max_steps: PositiveInt | None = None,
        instruction: str | None = None,
        success: str | None = None,
        success_at: Literal["any_step", "last_step"] = "any_step",
        stop_at_success: bool = False,
        starts: Starts = "seeded",
        copyable: bool = True,
        timeouts: EnvironmentTimeouts = EnvironmentTimeouts(),  # noqa: B008
        info: tuple[str, ...] = (),
    ) -> None:
        self._clock, self._body = clock, body
        recipe = id, factory, kwargs, success, max_steps
        self._link = _link(*recipe, python, installed, timeouts, info)
        self._paths = state, images, environment_state
        self._last_step_counts, self._stop_at_success = success_at == "last_step", stop_at_success
        self._starts: Starts = starts
        self._instruction = instruction
        self._layout: ObservationLayout | None = None
        self._episode: _Running | None = None
        self._action: list[float] | None = None  # sent, and not yet stepped

    @classmethod
    def declare(cls, settings: Mapping[str, Any]) -> Declaration:
        """Makes the environment once, to ask it."""
        described = _describe(settings)
        paths = (settings[key] for key in ("state", "images", "environment_state"))
        layout = layout_of(described.observation, described.renders, *paths)
        rate_hz, untimed = rate_of(described, settings["rate_hz"])
        state_names = state_names_of(described, layout, settings["state_names"])
        actions, unheld = columns_of(described, settings["actions"], settings["hold"], state_names)
        values = {
            "name": (settings["id"] or settings["factory"]).rpartition(":")[2].rpartition("/")[2],
            "actions": actions,
            "state_names": state_names,
            "camera_names": tuple(layout.images),
            "rate_hz": rate_hz,
        }
        signals = parse(Signals, values, "transport: ")
        steps = settings["max_steps"] or described.max_episode_steps
        if (limit_s := steps and steps / rate_hz) and limit_s > MAX_TRIAL_S:
            raise InputError(
                f"{signals.name} runs for {limit_s:g} s, and a trial for at most {MAX_TRIAL_S:g}. "
                "Set transport.max_steps."
            )
        terms = Terms(
            instruction=described.instruction or signals.name,
            time_limit_s=limit_s,
            has_success=described.has_success,
            has_rate=not untimed,
            rate_doubt=untimed,
            hold_doubt=unheld,
            success_hint=success_hint(described),
        )
        return Declaration(
            simulated=True,
            clock="virtual",
            copyable=settings["copyable"],
            signals=signals,
            brings_judge="environment",
            brings_reset="scene",
            environment=terms,
            identity=described.versions | _pins(settings),
        )

    def open(self) -> None:
        self._link.start()

    def check(self, scenes: Sequence[Mapping[str, Any]], *, pictures: bool) -> list[str]:
        parsed = [_scene(scene) for scene in scenes]
        try:
            self.stage(scenes[0], 0)
            if pictures:
                self._check_drawing()
            solved = check_pairing(self._link, parsed, self._idle(), self._starts)
        except RigFault as error:
            raise InputError(str(error)) from None
        self._layout = self._episode = None  # as if it had just been opened
        if self._last_step_counts or not any(solved):
            return []
        found = f"Success holds at the first step on {sum(solved)} of {len(solved)} starts tried"
        if all(solved) and all(scene == parsed[0] for scene in parsed):
            raise InputError(
                f"{found}, so every policy would succeed. If the task is to keep it so, add "
                "transport.success_at=last_step. Otherwise check transport.success."
            )
        return [f"{found}, so any policy succeeds there."]

    def stage(self, scene: Mapping[str, Any], seed: int) -> None:
        self._scene, self._action = _scene(scene), None
        if self._episode:
            self._episode.pictures.expire()
            self._episode = None
        try:
            observation, texts = self._link.reset(self._scene, seed)
        except RigFault:  # it may have ended since the last trial, so a new process gets one try
            observation, texts = self._link.reset(self._scene, seed)
        if self._layout is None:
            self._layout = layout_of(observation, bool(self._body.camera_names), *self._paths)
            lower, upper, self._whole = self._link.limits()
            self._limits = list(zip(self._body.names, lower.tolist(), upper.tolist(), strict=True))
        absent = np.isnan(self._state(observation))
        self._episode = _Running(observation, self._pictures(observation), seed, texts, absent)
        self._episode.trace.update(wire.pack(observation))

    def trace(self) -> str:
        return str(self._running().trace.hexdigest()[:16])

    def hands_out_pictures(self) -> bool:
        return self._layout is None or not all(map(is_drawn, self._layout.images.values()))

    def instruction(self) -> str | None:
        try:
            return instruction_in(self._running().texts, self._instruction)
        except ValueError as error:
            raise Misreported(f"The environment {error}") from None

    def broken_by_policy(self) -> bool:
        episode = self._episode
        if episode is None or not episode.broke:
            return False
        try:
            idle = [self._idle()] * len(episode.actions)
            return self._breaks(episode, episode.actions) and not self._breaks(episode, idle)
        except RigFault:
            return False

    def milestones(self, scene: Mapping[str, Any]) -> tuple[str, ...]:
        return (*_scene(scene).milestones, "success")

    def progress(self) -> Progress:
        episode = self._running()
        if episode.succeeded and (episode.ended or not self._last_step_counts):
            count = len(self._scene.milestones) + 1
            return Progress(count, over=episode.ended or self._stop_at_success)
        return Progress(episode.passed, over=episode.ended)

    def outcome(self) -> EpisodeReport:
        episode = self._running()
        cut_short = episode.truncated and not episode.terminated
        told = episode.rewards, episode.info, episode.failure
        return EpisodeReport(episode.reward, episode.succeeded, episode.ended, cut_short, *told)

    def true_state_names(self) -> tuple[str, ...]:
        if not (self._layout and (path := self._layout.environment_state) is not None):
            return ()
        width = len(_numbers(self._running().observation, [path]))
        return tuple(f"{path or 'true_state'}.{index}" for index in range(width))

    def observe(self) -> Observation:
        if self._layout is None:
            self.stage({}, 0)
        episode, layout, now = self._running(), self._layout, self._clock.now()
        assert layout
        if (action := self._action) is not None:
            self._action = None
            episode.pictures.expire()
            episode.actions.append(action)
            episode.broke = True
            step = self._checked(episode, self._link.step(action))
            episode.broke = False
            self._take(episode, step)
        path = layout.environment_state
        return Observation(
            time=now,
            joints=self._state(episode.observation),
            images=episode.pictures,
            captured=dict.fromkeys((STATE, *layout.images), now),
            environment=None if path is None else _numbers(episode.observation, [path]),
            raw=own_copy(episode.observation),
            keep_images=episode.pictures.keep,
        )

    def send(self, joints: Floats) -> None:
        action = joints.tolist()
        for value, (name, lower, upper) in zip(action, self._limits, strict=True):
            if not lower <= value <= upper or (self._whole and value % 1):
                kind = "whole numbers" if self._whole else "numbers"
                raise UnsafeAction(
                    f"The policy returned {value:g} for {name}, "
                    f"which takes {kind} from {lower:g} to {upper:g}."
                )
        if not self._running().ended:
            self._action = action

    def close(self) -> None:
        self._link.close()

    def _running(self) -> _Running:
        if self._episode is None:
            raise RigFault("The environment has not been reset.")
        return self._episode

    def _idle(self) -> list[float]:
        """An action that no policy chose."""
        return [0.0 if column.hold == "zero" else column.start for column in self._body.actions]

    def _state(self, observation: Any) -> Floats:
        assert self._layout
        state, width = _numbers(observation, self._layout.state), len(self._body.state_names)
        if len(state) != width:
            raise Misreported(
                f"The environment's state had {width} values, and now has {len(state)}. "
                "Choose those that it always has with transport.state."
            )
        return state

    def _checked(self, episode: _Running, step: StepResult) -> StepResult:
        if not isfinite(episode.reward + step.reward):
            raise RigFault(f"The environment gave a reward of {step.reward}.")
        if (lost := np.isnan(self._state(step.observation)) & ~episode.absent).any():
            raise RigFault(
                f"The environment gave NaN for {self._body.state_names[lost.argmax()]} "
                "(if it is meant to, leave that out of transport.state)."
            )
        return step

    def _breaks(self, episode: _Running, actions: Sequence[Sequence[float]]) -> bool:
        """Whether these actions break it, from the episode's start."""
        self._link.reset(self._scene, episode.seed)
        try:
            for action in actions:
                step = self._checked(episode, self._link.step(action, scored=False))
                if step.terminated or step.truncated:
                    break
        except Misreported:
            raise
        except RigFault:
            return True
        return False

    def _take(self, episode: _Running, step: StepResult) -> None:
        episode.texts = {**episode.texts, **step.texts}
        episode.observation, episode.pictures = step.observation, self._pictures(step.observation)
        episode.trace.update(wire.pack([step.observation, step.reward]))
        episode.reward += step.reward
        episode.rewards.append(step.reward)
        episode.info, episode.failure = step.info, step.failure or episode.failure
        episode.terminated, episode.truncated = step.terminated, step.truncated
        if step.success is not None and (self._last_step_counts or not episode.succeeded):
            episode.succeeded = step.success
        while episode.passed < len(step.milestones) and step.milestones[episode.passed]:
            episode.passed += 1

    def _pictures(self, observation: Any) -> StepPictures:
        assert self._layout
        pictures = StepPictures(self._layout.images, observation, self._link.render)
        if not self._clock.virtual:  # a console looks them up when it likes
            pictures.keep()
        return pictures

    def _check_drawing(self) -> None:
        try:
            dict(self._running().pictures)
        except Misreported:
            raise
        except RigFault as error:
            raise InputError(
                f"No picture can be drawn. {str(error).rstrip('.')}. Install what it lacks, "
                "set MUJOCO_GL (egl, osmesa or glfw), or add record.video=false."
            ) from None


def _numbers(observation: Any, paths: Sequence[str]) -> Floats:
    try:
        return vector(observation, paths)
    except (LookupError, TypeError, ValueError):
        raise Misreported(
            f"The environment's observation no longer has numbers at {', '.join(paths):.200}."
        ) from None


def _scene(scene: Mapping[str, Any]) -> EnvironmentScene:
    return parse(EnvironmentScene, scene, "scene.")


def _pins(settings: Mapping[str, Any]) -> dict[str, str]:
    """A digest of every version in an environment that eva has installed."""
    name = None if settings["python"] else settings["installed"]
    return {"pins": folder_of(name).name} if name else {}


def _link(
    name: str | None,
    factory: str | None,
    kwargs: Mapping[str, Any] | None,
    success: str | None,
    max_steps: int | None,
    python: str | None,
    installed: Installable | None,
    timeouts: EnvironmentTimeouts,
    info: Sequence[str] = (),
) -> Link:
    if bool(name) == bool(factory):
        raise InputError("transport=gym needs either transport.id or transport.factory.")
    if installed and not python:
        python = str(installed_python(installed))
    return Link((name, factory, kwargs or {}, success, max_steps, info), python, timeouts)


def _describe(settings: Mapping[str, Any]) -> EnvironmentDescription:
    keys = ("id", "factory", "kwargs", "success", "max_steps", "python", "installed", "timeouts")
    name = settings["id"] or settings["factory"]
    with closing(_link(*(settings[key] for key in keys))) as link:
        try:
            described = parse(EnvironmentDescription, link.describe(), f"{name}: ")
        except RigFault as error:
            if "No module named 'gymnasium'" in str(error) and not settings["python"]:
                raise MissingExtra("transport=gym", "gym") from None
            raise InputError(f"{name} cannot be run. {error}") from None
    if settings["success"] and not described.has_success:
        raise InputError(
            f"transport.success={settings['success']} is no key of {name}'s info, which has "
            f"[{', '.join(described.info_keys):.300}]. Give one of those. For a key that "
            "comes only with success, give a module:function of (observation, info)."
        )
    return described
