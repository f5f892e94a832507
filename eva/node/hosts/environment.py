"""An environment with Gymnasium's `reset` and `step`, in a process of its own."""

from __future__ import annotations

import hashlib
import inspect
import sys
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any, Callable, Iterator, Mapping, Sequence
from unittest import mock

import numpy as np

from ..digests import digest_own_modules
from ..host import find
from .environment_values import (
    ONE_AT_A_TIME,
    Unreadable,
    first_tensor,
    look_up,
    number_in,
    plain,
    results_of,
    reward_of,
    single,
    texts_of,
    yes_or_no,
)

SUCCESS_KEYS = ("is_success", "success")
PROBE_STEPS = 1000  # of an episode with no limit, while looking for its success
_LIBRARIES = ("gymnasium", "mujoco", "robosuite", "pymunk")
_METADATA = ("instruction", "action_names", "state_names", "hold")
# What says how long a step is, surest first, with the power that makes it seconds.
_STEP_TIMES = {"control_freq": -1, "control_hz": -1, "control_timestep": 1, "step_dt": 1, "dt": 1}
_WORDS = ("get_language_instruction", "language_instruction", "task_description", "instruction")
_SUCCESS_METHODS = ("check_success", "_check_success", "is_success")


class EnvironmentHost:
    """Holds one environment, and makes another when a scene's arguments call for it."""

    def configure(
        self,
        name: str | None,
        factory: str | None,
        kwargs: Mapping[str, Any],
        success: str | None,
        max_steps: int | None,
        kept: Sequence[str] = (),
    ) -> None:
        self._kept = kept  # the keys of `info` that are recorded
        self._max_steps, self._steps = max_steps, 0
        self._name, self._factory, self._kwargs, self._success = name, factory, kwargs, success
        self._env: Any = None
        self._tensor: Any = None  # one of its observation's, if it has any
        self._made_with: Mapping[str, Any] | None = None
        self._milestones: Sequence[str] = ()

    def describe(self) -> dict[str, Any]:
        """The fields of `eva.transports.gym_description.Description`."""
        observation, _ = self.reset({}, None, (), 0)
        env, space = self._env, self._env.action_space
        declared = getattr(env, "metadata", None) or {}
        if not hasattr(space, "dtype") or getattr(space, "shape", None) is None:
            raise Unreadable(
                f"takes actions in {space!s:.150}, and eva needs a Box or a Discrete space. "
                "Flatten them in a wrapper."
            )
        lower, upper = _bounds(space)
        limit = single(declared.get("max_episode_steps")) or _time_limit(env)
        described = {
            "observation": observation,
            "lower": lower,
            "upper": upper,
            "discrete": np.dtype(space.dtype).kind != "f",
            "render_fps": _positive(declared.get("render_fps")),
            "max_episode_steps": limit,
            "renders": getattr(env, "render_mode", None) == "rgb_array",
            "versions": {**self._versions(), **declared.get("versions", {})},
            "success_method": _attribute(env, _SUCCESS_METHODS)[1],
            **{key: declared[key] for key in _METADATA if key in declared},
        }
        middle = np.where(np.isfinite(lower) & np.isfinite(upper), [lower, upper], 0).mean(axis=0)
        action = middle.clip(lower, upper).tolist()
        described.update(self._step_time(action))
        return {**described, **self._find_success(action, limit or PROBE_STEPS)}

    def reset(
        self, kwargs: Mapping[str, Any], options: Any, milestones: Sequence[str], seed: int
    ) -> list[Any]:
        """The observation, and every text that could be the episode's instruction."""
        if (wanted := {**self._kwargs, **kwargs}) != self._made_with:
            self.close()
            self._env, self._made_with = self._make(wanted), wanted
            if (count := _attribute(self._env, ("num_envs",))[2] or 1) != 1:
                raise Unreadable(f"is a batch of {count}, and {ONE_AT_A_TIME}")
        self._milestones, self._steps = milestones, 0
        given = self._env.reset(seed=seed, **({"options": options} if options else {}))
        observation, info = results_of("reset", given, "observation, info")
        self._tensor = first_tensor(observation)
        _, name, words = _attribute(self._env, _WORDS)
        texts = {
            **texts_of(observation, "observation"),
            **texts_of(info, "info"),
            **texts_of(words() if name == _WORDS[0] else words, f"env.{name}"),
        }
        return [plain(observation), texts]

    def step(self, action: Sequence[float], scored: bool) -> list[Any]:
        """The fields of `eva.transports.gym_link.Step`."""
        observation, reward, terminated, truncated, info = self._step(action)
        sources = [self._success_source(info), *self._milestones] if scored else [None]
        success, *milestones = (_read(source, observation, info) for source in sources)
        texts = texts_of(observation, "observation")
        kept = {key: number_in(info, key) for key in self._kept}
        failure = texts_of(info.get("failure"), "").get("")
        ends = terminated, truncated
        return [plain(observation), reward, *ends, success, milestones, texts, kept, failure]

    def limits(self) -> list[Any]:
        """The least and the greatest of each number that `step` can pass on, and if it is whole."""
        space = self._env.action_space
        if np.dtype(space.dtype).kind != "f":
            return [*_bounds(space), True]
        greatest = np.full(space.shape, np.finfo(space.dtype).max, float).ravel()
        return [-greatest, greatest, False]

    def render(self) -> Any:
        return plain(self._env.render(), "render")

    def close(self) -> None:
        env, self._env, self._made_with = self._env, None, None
        if hasattr(env, "close"):
            env.close()

    def _make(self, kwargs: Mapping[str, Any]) -> Any:
        if self._factory:
            return find(self._factory)(**kwargs)
        import gymnasium

        module, _, name = str(self._name).rpartition(":")
        if module:
            find(f"{module}:__name__")  # importing it registers its environments
        entry = getattr(gymnasium.registry.get(name), "entry_point", None)
        maker = find(entry) if isinstance(entry, str) else entry
        if "rgb_array" in getattr(maker, "metadata", {}).get("render_modes", ()):
            kwargs = {"render_mode": "rgb_array", **kwargs}
        if self._max_steps:
            kwargs = {"max_episode_steps": self._max_steps, **kwargs}
        # The checker would draw a picture, and warn of actions that a bare loop may send.
        return gymnasium.make(name, **{"disable_env_checker": True, **kwargs})

    def _step(self, row: Sequence[float]) -> tuple[Any, float, bool, bool, Mapping[str, Any]]:
        given = self._env.step(self._action(row))
        self._steps += 1
        names = "observation, reward, terminated, truncated, info"
        observation, reward, terminated, truncated, info = results_of("step", given, names)
        last = info.get("final_info")  # a vector environment may have begun its next episode
        last = last[0] if isinstance(last, (np.ndarray, list, tuple)) else last
        return (
            observation,
            reward_of(reward),
            yes_or_no(terminated, "terminated"),
            yes_or_no(truncated, "truncated") or self._steps == self._max_steps,
            last if isinstance(last, Mapping) else info,
        )

    def _action(self, row: Sequence[float]) -> Any:
        """An environment that gives tensors gets one."""
        space = self._env.action_space
        action = np.array(row, space.dtype).reshape(space.shape)
        if not space.shape:
            return action.item()
        if self._tensor is None:
            return action
        return sys.modules["torch"].as_tensor(action, device=self._tensor.device)

    def _success_source(self, info: Mapping[str, Any]) -> str | None:
        return self._success or next((k for k in SUCCESS_KEYS if info.get(k) is not None), None)

    def _step_time(self, action: Sequence[float]) -> dict[str, Any]:
        """A wrapper may repeat each action, so the steps of the layer that tells it are counted."""
        layer, name, value = _attribute(self._env, tuple(_STEP_TIMES))
        if not (name and (value := _positive(value))):
            return {}
        repeats = 1
        if layer is not self._env:
            with mock.patch.object(layer, "step", wraps=layer.step) as step:
                self._step(action)
            repeats = step.call_count or 1
            self.reset({}, None, (), 0)
        return {"step_source": name, "step_s": repeats * value ** _STEP_TIMES[name]}

    def _find_success(self, action: Sequence[float], limit: int) -> dict[str, Any]:
        """Some environments report success only on an episode's last step."""
        keys: dict[str, None] = {}
        for _ in range(min(limit, PROBE_STEPS)):
            observation, _, terminated, truncated, info = self._step(action)
            if _read(self._success_source(info), observation, info) is not None:
                return {"has_success": True}
            keys.update(dict.fromkeys(_paths(info)))
            if terminated or truncated:
                break
        return {"has_success": False, "info_keys": list(keys)}

    def _versions(self) -> dict[str, str]:
        """Of the libraries in use, and a digest of each of the user's own files."""
        named = [source for source in (self._factory, self._success) if source and ":" in source]
        code = [type(getattr(self._env, "unwrapped", self._env)), *map(find, named)]
        modules = [inspect.getmodule(each) for each in code]
        versions = {}
        for name in {*_LIBRARIES, *(m.__name__.partition(".")[0] for m in modules if m)}:
            if name in sys.modules and name != "eva":
                with suppress(metadata.PackageNotFoundError):
                    versions[name] = metadata.version(name)
        for module in filter(None, modules):
            file = getattr(module, "__file__", None)
            if file and "site-packages" not in file and not module.__name__.startswith("eva."):
                versions[module.__name__] = hashlib.sha256(Path(file).read_bytes()).hexdigest()[:16]
        return dict(sorted(versions.items()), modules=digest_own_modules())


def _bounds(space: Any) -> tuple[Any, Any]:
    """Of each number of a flattened action."""
    if hasattr(space, "low"):  # Box
        ends = space.low, space.high
    elif hasattr(space, "start"):  # Discrete and MultiDiscrete
        ends = space.start, space.start + getattr(space, "nvec", getattr(space, "n", 0)) - 1
    else:  # MultiBinary
        ends = 0, 1
    lower, upper = (np.broadcast_to(end, space.shape).astype(float).ravel() for end in ends)
    return lower, upper


def _time_limit(env: Any) -> int | None:
    """The shortest of its layers', whether or not it was registered."""
    limits = [getattr(getattr(env, "spec", None), "max_episode_steps", None)]
    limits += [vars(layer).get("_max_episode_steps") for layer in _layers(env)]
    return min(map(single, filter(None, limits)), default=None)


def _layers(env: Any) -> Iterator[Any]:
    """From the outermost wrapper inwards, and into a vector environment's only member."""
    while hasattr(env, "__dict__"):
        yield env
        env = vars(env).get("env", next(iter(vars(env).get("envs") or ()), None))


def _attribute(env: Any, names: Sequence[str]) -> tuple[Any, str | None, Any]:
    """The first of these names that any layer has itself, with that layer and its value."""
    for name in names:
        for layer in _layers(env):
            own = name in vars(layer) or hasattr(type(layer), name)
            if own and (value := getattr(layer, name, None)) is not None:
                return layer, name, value
    return None, None, None


def _positive(value: Any) -> float | None:
    number = single(value)
    return float(number) if type(number) in (int, float) and 0 < number < np.inf else None


def _paths(info: Mapping[Any, Any]) -> Iterator[str]:
    for key, value in info.items():
        if isinstance(value, Mapping):
            yield from (f"{key}.{path}" for path in _paths(value))
        elif not str(key).startswith("_"):  # a vector environment's mask
            yield str(key)


_functions: dict[str, Callable[..., Any]] = {}


def _read(source: str | None, observation: Any, info: Mapping[str, Any]) -> bool | None:
    """What a key of `info` or a `module:function` says. None if the key is absent."""
    if source is None:
        return None
    if ":" in source:
        if source not in _functions:
            _functions[source] = find(source)
        answer = _functions[source](observation, info)  # None is a no, as from `info.get`
        return answer is not None and yes_or_no(answer, f"the answer of {source}")
    if (value := look_up(info, source)) is None:
        return None
    remedy = "Say what success is with transport.success: a key, or a module:function."
    if isinstance(value, Mapping) and value:
        remedy = f"Name one part, as in transport.success={source}.{next(iter(value))}."
    return yes_or_no(value, f"info[{source!r}]", remedy)
