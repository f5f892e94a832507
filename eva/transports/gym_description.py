"""`transport=gym`'s keys, and the signals that they and an environment's own word come to."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal

import numpy as np
from pydantic import PositiveInt

from eva.core.errors import InputError
from eva.core.rig import Column
from eva.core.settings import Settings
from eva.core.values import Floats, Image

type Hold = Literal["repeat", "zero"]

RENDER = "render"  # in `transport.images`, what `render()` returns
MAX_STATE = 4096  # past this it holds a depth map or the like, which no table should
MIN_SIDE = 32  # of a picture that is taken for a camera's although it needs converting
_SLICE = re.compile(r"(\d*):(\d*)")


class ActionColumn(Settings):
    """One of `transport.actions`."""

    name: str
    hold: Hold | None = None
    discrete: bool = False  # it is never averaged, as suits a gripper
    start: float | None = None  # what `repeat` sends first, unless the state has this name


class EnvironmentDescription(Settings):
    """What an environment says of itself."""

    observation: Any  # after a reset
    lower: Any  # of each number of an action
    upper: Any
    discrete: bool
    render_fps: float | None
    step_s: float | None = None
    step_source: str | None = None  # the attribute that gave it
    max_episode_steps: PositiveInt | None
    renders: bool
    versions: dict[str, str]
    has_success: bool
    info_keys: tuple[str, ...] = ()
    success_method: str | None
    instruction: str | None = None
    action_names: tuple[str, ...] = ()
    state_names: tuple[str, ...] = ()
    hold: Hold | None = None


class ObservationLayout(Settings):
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
) -> ObservationLayout:
    """By default the cameras are the RGB pictures, and the state is every other number."""
    found = dict(leaves_of(observation))
    pictures = [path for path, value in found.items() if is_camera(value)]
    if state is None:
        others = (path for path in found if path not in (*pictures, environment_state))
        state = [path for path in others if np.asarray(found[path]).dtype.kind in "biuf"]
    if images is None:
        short = {path.rpartition(".")[2] or "pixels": path for path in pictures}
        images = short if len(short) == len(pictures) else {path: path for path in pictures}
        if not images and renders:
            images = {RENDER: RENDER}
    layout = ObservationLayout(
        state=tuple(state), images=dict(images), environment_state=environment_state
    )
    _check_paths(layout, observation, list(found))
    return layout


def columns_of(
    described: EnvironmentDescription,
    actions: Sequence[ActionColumn] | None,
    hold: Hold | None,
    state_names: Sequence[str],
) -> tuple[tuple[Column, ...], str | None]:
    """They have no bounds, so that the guard clips nothing: that is the environment's business.

    With them comes what is not known about holding. Such a column gets a value within its bounds,
    which only pre-flight may step with.
    """
    width = len(described.lower)
    names = described.action_names or [f"action_{index}" for index in range(width)]
    source = "transport.actions" if actions else "The environment's action_names"
    if len(actions := actions or [ActionColumn(name=name) for name in names]) != width:
        raise InputError(f"{source} has {len(actions)} columns. It needs {width}.")
    columns, doubt = [], None
    for action, lower, upper in zip(actions, described.lower, described.upper, strict=True):
        known = action.hold or hold or described.hold
        doubt = doubt or _hold_doubt(action, known, state_names)
        middle = (lower + upper) / 2 if np.isfinite([lower, upper]).all() else 0
        within = float(np.clip(0 if described.discrete else middle, lower, upper))
        columns.append(
            Column(
                name=action.name,
                hold=known or ("zero" if lower < 0 < upper else "repeat"),
                discrete=action.discrete or described.discrete,
                start=within if action.start is None else action.start,
            )
        )
    return tuple(columns), doubt


def _hold_doubt(action: ActionColumn, hold: Hold | None, state_names: Sequence[str]) -> str | None:
    if hold is None:
        return (
            f"what holds {action.name} is not known. Set transport.hold=zero for velocities, "
            "deltas and torques, or transport.hold=repeat for positions."
        )
    if hold == "repeat" and action.start is None and action.name not in state_names:
        return (
            f"transport.hold has no value to repeat for {action.name} before the first reply. In "
            "transport.actions, give it a start, or the name of the state's column that measures "
            f"it: {', '.join(state_names) or 'there is none':.200}."
        )
    return None


def state_names_of(
    described: EnvironmentDescription, layout: ObservationLayout, given: Sequence[str] | None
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
        if isinstance(observation, np.ndarray) and observation.ndim > 1 and len(observation) == 1:
            observation = observation[0]  # a batch of one
        return pick(observation[slice(*(int(end) if end else None for end in ends.groups()))], rest)
    return pick(observation[int(part)], rest)


def vector(observation: Any, paths: Sequence[str]) -> Floats:
    parts = [np.ravel(pick(observation, path)) for path in paths]
    return np.concatenate(parts, dtype=np.float64) if parts else np.zeros(0)


def as_picture(value: Any) -> Image | None:
    """None unless it can only be an RGB picture.

    It may be a batch of one, have its channels first or an opaque fourth, and hold either floats
    from 0 to 1 or whole numbers up to 255.
    """
    if not isinstance(value, np.ndarray) or value.dtype.kind not in "iuf" or not value.size:
        return None
    pixels = value[0] if value.ndim == 4 and len(value) == 1 else value
    if pixels.ndim != 3:
        return None
    if pixels.shape[2] != 3 and len(pixels) == 3:
        pixels = pixels.transpose(1, 2, 0)
    if pixels.dtype != np.uint8:
        if pixels.dtype.kind == "f" and pixels.min() >= -1e-3 and pixels.max() <= 1 + 1e-3:
            pixels = np.rint(pixels * 255.0)
        if not (pixels.min() >= 0 and pixels.max() <= 255) or (pixels % 1).any():
            return None
    if pixels.shape[2] == 4 and (pixels[..., 3] == 255).all():
        pixels = pixels[..., :3]
    if pixels.shape[2] != 3 or min(pixels.shape) < 2:  # no video holds a single row
        return None
    return np.ascontiguousarray(pixels, np.uint8)


def is_camera(value: Any) -> bool:
    """A small grid of floats is more likely part of the state."""
    if (picture := as_picture(value)) is None:
        return False
    as_given = value.dtype == np.uint8 and value.shape[-3:] == picture.shape
    return bool(as_given or min(picture.shape[:2]) >= MIN_SIDE)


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


def _check_paths(layout: ObservationLayout, observation: Any, known: Sequence[str]) -> None:
    wanted = [("state", path) for path in layout.state]
    wanted += [("images", path) for path in layout.images.values() if not is_drawn(path)]
    if layout.environment_state is not None:
        wanted.append(("environment_state", layout.environment_state))
    for key, path in wanted:
        try:
            value = pick(observation, path)
            fits = (as_picture(value) if key == "images" else vector(value, [""])) is not None
            fits = fits and np.size(value) > 0
        except (LookupError, TypeError, ValueError):
            fits = False
        if not fits:
            kind = "RGB picture" if key == "images" else "array of numbers"
            has = ", ".join(filter(None, known)) or "one array, whose parts are such as 0:4"
            raise InputError(
                f"transport.{key}: {path} is no {kind}. The observation has {has:.300}."
            )
