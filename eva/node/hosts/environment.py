"""An environment with Gymnasium's `reset` and `step`, in a process of its own."""

from __future__ import annotations

import hashlib
import inspect
import sys
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any, Callable, Iterator, Mapping, Sequence

import numpy as np

from ..digests import digest_own_modules
from ..host import find

SUCCESS_KEYS = ("is_success", "success")
PROBE_STEPS = 1000  # of an episode with no limit, while looking for its success
_LIBRARIES = ("gymnasium", "mujoco", "robosuite", "pymunk")
_METADATA = ("instruction", "action_names", "state_names", "hold", "max_episode_steps")


class EnvironmentHost:
    """Holds one environment, and makes another when a scene's arguments call for it."""

    def configure(
        self,
        name: str | None,
        factory: str | None,
        kwargs: Mapping[str, Any],
        success: str | None,
        max_steps: int | None,
    ) -> None:
        self._max_steps, self._steps = max_steps, 0
        self._name, self._factory, self._kwargs, self._success = name, factory, kwargs, success
        self._env: Any = None
        self._made_with: Mapping[str, Any] | None = None
        self._milestones: Sequence[str] = ()

    def describe(self) -> dict[str, Any]:
        """The fields of `eva.transports.gym_description.Description`."""
        observation = self.reset({}, None, (), 0)
        env, space = self._env, self._env.action_space
        declared = getattr(env, "metadata", None) or {}
        if not hasattr(space, "dtype") or getattr(space, "shape", None) is None:
            raise TypeError(f"eva needs a Box or a Discrete action space, not {space}")
        lower, upper = _bounds(space)
        limit = getattr(getattr(env, "spec", None), "max_episode_steps", None)
        described = {
            "observation": observation,
            "lower": lower,
            "upper": upper,
            "discrete": space.dtype.kind != "f",
            "rate_hz": declared.get("render_fps"),
            "max_episode_steps": limit or _time_limit(env),
            "renders": getattr(env, "render_mode", None) == "rgb_array",
            "versions": {**self._versions(), **declared.get("versions", {})},
            **{key: declared[key] for key in _METADATA if key in declared},
        }
        return {**described, **self._find_success(described["max_episode_steps"] or PROBE_STEPS)}

    def reset(
        self, kwargs: Mapping[str, Any], options: Any, milestones: Sequence[str], seed: int
    ) -> Any:
        if (wanted := {**self._kwargs, **kwargs}) != self._made_with:
            self.close()
            self._env, self._made_with = self._make(wanted), wanted
        self._milestones, self._steps = milestones, 0
        observation, _ = self._env.reset(seed=seed, **({"options": options} if options else {}))
        return observation

    def step(self, action: Sequence[float]) -> list[Any]:
        """The fields of `eva.transports.gym_link.Step`."""
        observation, reward, terminated, truncated, info = self._env.step(self._action(action))
        self._steps += 1
        return [
            observation,
            float(reward),
            bool(terminated),
            bool(truncated) or self._steps == self._max_steps,
            _read(self._success_source(info), observation, info),
            [_read(source, observation, info) for source in self._milestones],
        ]

    def limits(self) -> list[Any]:
        """The least and the greatest of each number that `step` can pass on, and if it is whole."""
        space = self._env.action_space
        if space.dtype.kind != "f":
            return [*_bounds(space), True]
        greatest = np.full(space.shape, np.finfo(space.dtype).max, float).ravel()
        return [-greatest, greatest, False]

    def render(self) -> Any:
        return self._env.render()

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

    def _action(self, row: Sequence[float]) -> Any:
        space = self._env.action_space
        action = np.array(row, space.dtype).reshape(space.shape)
        return action if space.shape else action.item()

    def _success_source(self, info: Mapping[str, Any]) -> str | None:
        return self._success or next((key for key in SUCCESS_KEYS if key in info), None)

    def _find_success(self, limit: int) -> dict[str, Any]:
        """Some environments report success only on an episode's last step."""
        lower, upper = _bounds(self._env.action_space)
        bounded = np.isfinite(lower) & np.isfinite(upper)
        middle = (np.where(bounded, lower, 0) + np.where(bounded, upper, 0)) / 2
        action = self._action(middle.clip(lower, upper).tolist())
        keys: dict[str, None] = {}
        for _ in range(min(limit, PROBE_STEPS)):
            observation, _, terminated, truncated, info = self._env.step(action)
            if _read(self._success_source(info), observation, info) is not None:
                return {"has_success": True}
            keys.update(dict.fromkeys(map(str, info)))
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
        return dict(sorted(versions.items()), own_modules=digest_own_modules())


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
    """That of a `TimeLimit` around an environment that was never registered."""
    limits = (vars(layer).get("_max_episode_steps") for layer in _layers(env))
    return min(filter(None, limits), default=None)


def _layers(env: Any) -> Iterator[Any]:
    while env is not None:
        yield env
        env = vars(env).get("env")


_functions: dict[str, Callable[..., Any]] = {}


def _read(source: str | None, observation: Any, info: Mapping[str, Any]) -> bool | None:
    """What a key of `info` or a `module:function` says. None if the key is absent."""
    if source is None:
        return None
    if ":" not in source:
        return bool(info[source]) if source in info else None
    if source not in _functions:
        _functions[source] = find(source)
    return bool(_functions[source](observation, info))
