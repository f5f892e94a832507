"""An environment's step time, instruction and success, where it leaves any room for doubt."""

import re
from collections.abc import Mapping
from math import isclose

from eva.core.errors import InputError
from eva.core.limits import MAX_RATE_HZ
from eva.node.hosts.environment import SUCCESS_KEYS
from eva.transports.gym_description import EnvironmentDescription

NOMINAL_HZ = 30.0  # of the videos of an environment that states no rate at all

_INSTRUCTION = re.compile(
    r"(^|[._])(instruction|task_description|language|lang|prompt|mission|task)$", re.IGNORECASE
)
_SUCCESS = re.compile(r"succe|solved|complete|(^|[._])(won|win)$|reached|achieved$", re.IGNORECASE)


def rate_of(described: EnvironmentDescription, given: float | None) -> tuple[float, str | None]:
    """Steps a second. Where it is only that of the videos, also why it is not known."""
    if given is not None:
        if not 1 <= given <= MAX_RATE_HZ:
            raise InputError(f"transport.rate_hz must be from 1 to {MAX_RATE_HZ:g}.")
        return given, None
    name, step_s, fps = described.step_source, described.step_s, described.render_fps
    video_hz = fps if fps and 1 <= fps <= MAX_RATE_HZ else NOMINAL_HZ
    if not step_s:
        hint = f" (its render_fps, {fps:g}, is the rate of its videos)" if fps else ""
        return video_hz, f"states no step time{hint}"
    rate_hz = round(1 / step_s, 6)
    if not 1 <= rate_hz <= MAX_RATE_HZ:
        return video_hz, f"steps at {rate_hz:g} Hz, outside eva's 1 to {MAX_RATE_HZ:g}"
    # In PushT, `dt` is one of the ten steps that the physics takes for each action.
    per_frame = rate_hz / fps if name == "dt" and fps else 1
    if per_frame > 1.5 and isclose(per_frame, round(per_frame), rel_tol=0.02):
        return video_hz, f"steps at {rate_hz:g} Hz by its dt, and at {fps:g} by its render_fps"
    # Frames are recorded at a whole rate, so Humanoid's 66.7 Hz would leave steps out, and 67 none.
    return (fps if fps and isclose(rate_hz, fps, rel_tol=0.01) else rate_hz), None


def instruction_in(texts: Mapping[str, str], path: str | None) -> str | None:
    """An episode's own words. `path` is `transport.instruction`. Raises ValueError in doubt."""
    if path is not None:
        if path not in texts:
            raise ValueError(f"gave no text at transport.instruction={path}. {_listed(texts)}")
        return texts[path]
    named = {key: text for key, text in texts.items() if _INSTRUCTION.search(key)}
    # Beside a sentence, a single word is the task's name.
    likely = {key: text for key, text in named.items() if " " in text} or named
    if len({*likely.values()}) == 1:
        return next(iter(likely.values()))
    seen = {k: text for k, text in texts.items() if k.startswith("observation") and " " in text}
    if doubtful := likely or seen:
        raise ValueError(
            f"gives text that may be its instruction. {_listed(doubtful)} Name the right one with "
            "transport.instruction, or give your own words with instruction=TEXT."
        )
    return None


def success_hint(described: EnvironmentDescription) -> str | None:
    """Where it may report success under a name that eva does not know."""
    if blank := next((key for key in SUCCESS_KEYS if key in described.info_keys), None):
        return f"Its {blank} is None for a failure: read it with transport.success=module:function."
    if keys := [key for key in described.info_keys if _SUCCESS.search(key)]:
        return f"Its info has {', '.join(keys):.200}: perhaps add transport.success={keys[0]}."
    if method := described.success_method:
        return f"It has {method}(): have a wrapper put the answer in info['is_success']."
    return None


def _listed(texts: Mapping[str, str]) -> str:
    found = ", ".join(f"{path} ({text!r:.40})" for path, text in texts.items())
    return f"It has {found or 'no text':.300}."
