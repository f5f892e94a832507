"""`transport=gym`'s keys, and the signals that they and an environment's own word come to."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal

import numpy as np
from pydantic import Field

from eva.core.errors import InputError
from eva.core.limits import MAX_RATE_HZ
from eva.core.rig import Column
from eva.core.settings import Settings
from eva.core.values import Floats

type Hold = Literal["repeat", "zero"]

RENDER = "render"  # in `transport.images`, what `render()` returns
MAX_STATE = 4096  # past this it holds a depth map or the like, which no table should
_SLICE = re.compile(r"(\d*):(\d*)")


class ActionColumn(Settings):
    """One of `transport.actions`."""

    name: str
    hold: Hold | None = None
    discrete: bool = False  # it is never averaged, as suits a gripper


class Description(Settings):
    """What an environment says of itself."""

    observation: Any  # after a reset
    lower: Any  # of each number of an action
    upper: Any
    discrete: bool
    rate_hz: float | None = Field(ge=1, le=MAX_RATE_HZ)
    max_episode_steps: int | None
    renders: bool
    versions: dict[str, str]
    has_success: bool
    info_keys: tuple[str, ...] = ()
    instruction: str | None = None
    action_names: tuple[str, ...] = ()
    state_names: tuple[str, ...] = ()
    hold: Hold | None = None


class Layout(Settings):
    """Where the state and the pictures lie in an observation, as dotted paths."""

    state: tuple[str, ...]
    images: dict[str, str]  # by camera
    environment_state: str | None


def layout_of(
    observation: Any,
    renders: bool,
    state: Sequence[str] | None,
    images: Mapping[str, str] | None,
    environment_state: str | None,
) -> Layout:
    """By default the cameras are the RGB pictures, and the state is every other number."""
    found = dict(leaves_of(observation))
    pictures = [path for path, value in found.items() if is_picture(value)]
    if state is None:
        others = (path for path in found if path not in (*pictures, environment_state))
        state = [path for path in others if np.asarray(found[path]).dtype.kind in "biuf"]
    if images is None:
        short = {path.rpartition(".")[2] or "pixels": path for path in pictures}
        images = short if len(short) == len(pictures) else {path: path for path in pictures}
        if not images and renders:
            images = {RENDER: RENDER}
    layout = Layout(state=tuple(state), images=dict(images), environment_state=environment_state)
    _check_paths(layout, observation, list(found))
    return layout


def columns_of(
    described: Description, actions: Sequence[ActionColumn] | None, hold: Hold | None
) -> tuple[Column, ...]:
    """They have no bounds, so that the guard clips nothing: that is the environment's business."""
    width = len(described.lower)
    names = described.action_names or [f"action_{index}" for index in range(width)]
    if len(actions := actions or [ActionColumn(name=name) for name in names]) != width:
        raise InputError(f"transport.actions has {len(actions)} columns. It needs {width}.")
    columns = []
    for action, lower, upper in zip(actions, described.lower, described.upper, strict=True):
        usual: Hold = "zero" if lower < 0 < upper else "repeat"
        middle = (lower + upper) / 2 if np.isfinite([lower, upper]).all() else 0
        columns.append(
            Column(
                name=action.name,
                hold=action.hold or hold or described.hold or usual,
                discrete=action.discrete or described.discrete,
                start=float(np.clip(0 if described.discrete else middle, lower, upper)),
            )
        )
    return tuple(columns)


def state_names_of(
    described: Description, layout: Layout, given: Sequence[str] | None
) -> tuple[str, ...]:
    if (size := len(vector(described.observation, layout.state))) > MAX_STATE:
        raise InputError(
            f"The state would have {size:,} values, and can have {MAX_STATE:,}. Choose fewer with "
            "transport.state. A function still gets them all, in raw."
        )
    names = [
        f"{_SLICE.sub('', path).strip('.') or 'state'}_{index}"
        for path in layout.state
        for index in range(np.size(pick(described.observation, path)))
    ]
    if given is not None and len(given) != len(names):
        raise InputError(f"transport.state_names has {len(given)} names. It needs {len(names)}.")
    own = described.state_names if len(described.state_names) == len(names) else ()
    return tuple(given or own or names)


def pick(observation: Any, path: str) -> Any:
    """Follow keys, indices and slices such as `0:4`. A key may hold dots itself."""
    if not path:
        return observation
    if isinstance(observation, Mapping):
        key = path if path in observation else _first_key(observation, path)
        return pick(observation[key], path[len(key) + 1 :])
    part, _, rest = path.partition(".")
    if ends := _SLICE.fullmatch(part):
        return pick(observation[slice(*(int(end) if end else None for end in ends.groups()))], rest)
    return pick(observation[int(part)], rest)


def vector(observation: Any, paths: Sequence[str]) -> Floats:
    parts = [np.ravel(pick(observation, path)) for path in paths]
    return np.concatenate(parts, dtype=np.float64) if parts else np.zeros(0)


def is_picture(value: Any) -> bool:
    shaped = isinstance(value, np.ndarray) and value.ndim == 3 and value.shape[2] == 3
    return shaped and value.dtype == np.uint8


def is_drawn(path: str) -> bool:
    return path.partition(".")[0] == RENDER


def _first_key(observation: Mapping[str, Any], path: str) -> str:
    return max((key for key in observation if path.startswith(f"{key}.")), key=len, default=path)


def leaves_of(value: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[str, Any]]:
    """A map's keys are sorted, as in Gymnasium's `Dict` space."""
    if isinstance(value, Mapping | list | tuple):
        items = sorted(value.items()) if isinstance(value, Mapping) else enumerate(value)
        for key, item in items:
            yield from leaves_of(item, (*path, str(key)))
    else:
        yield ".".join(path), value


def _check_paths(layout: Layout, observation: Any, known: Sequence[str]) -> None:
    wanted = [("state", path) for path in layout.state]
    wanted += [("images", path) for path in layout.images.values() if not is_drawn(path)]
    if layout.environment_state is not None:
        wanted.append(("environment_state", layout.environment_state))
    for key, path in wanted:
        try:
            value = pick(observation, path)
            fits = is_picture(value) if key == "images" else len(vector(observation, [path])) > 0
        except (LookupError, TypeError, ValueError):
            fits = False
        if not fits:
            kind = "RGB picture" if key == "images" else "array of numbers"
            has = ", ".join(filter(None, known)) or "one array, whose parts are such as 0:4"
            raise InputError(
                f"transport.{key}: {path} is no {kind}. The observation has {has:.300}."
            )
