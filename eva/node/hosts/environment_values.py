"""Reads what an environment gives. A value that could mean two things is refused."""

from __future__ import annotations

from typing import Any, Mapping

import numpy as np

ONE_AT_A_TIME = (
    "eva runs one episode at a time. Make it with one, as in transport.kwargs.num_envs=1, and set "
    "workers to run several."
)


class Unreadable(Exception):
    """It is not what Gymnasium's interface promises. The text follows "The environment"."""


def plain(value: Any, where: str = "observation") -> Any:
    """With numpy's arrays in place of any other library's, and with text for keys."""
    if isinstance(value, Mapping):
        return {str(key): plain(item, f"{where}.{key}") for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [plain(item, f"{where}.{index}") for index, item in enumerate(value)]
    if value is None or isinstance(value, (str, bytes, int, float, np.generic)):
        return value
    if is_tensor(value):
        value = value.detach().cpu()
        value = value.float() if "bfloat" in str(value.dtype) else value  # numpy has no such type
    array = np.asarray(value)
    if array.dtype.kind in "biufSU":
        return array
    if array.dtype.kind == "O" and array.ndim:
        return plain(array.tolist(), where)
    raise Unreadable(
        f"gave a {type(value).__name__} as {where}, where arrays, numbers or text are expected. "
        "Convert it, or leave it out, in a wrapper."
    )


def is_tensor(value: Any) -> bool:
    return hasattr(value, "detach") and hasattr(value, "cpu")


def first_tensor(value: Any) -> Any:
    """Of an observation, or None if it holds none."""
    if isinstance(value, (Mapping, list, tuple)):
        found = map(first_tensor, value.values() if isinstance(value, Mapping) else value)
        return next((each for each in found if each is not None), None)
    return value if is_tensor(value) else None


def single(value: Any) -> Any:
    """What a list, an array or a tensor of one holds. Anything else stays as it is."""
    try:
        value = plain(value)
    except Unreadable:
        return value
    value = value.tolist() if isinstance(value, (np.ndarray, np.generic)) else value
    return single(value[0]) if isinstance(value, list) and len(value) == 1 else value


def yes_or_no(given: Any, name: str, remedy: str = "") -> bool:
    """Python would take a map, a list, a distance, NaN or the text "False" for a yes."""
    value = single(given)
    if isinstance(value, (int, float)) and value in (0, 1):
        return bool(value)
    raise Unreadable(f"gave {value!r:.80} as {name}, which must be true or false. {remedy}".strip())


def reward_of(given: Any) -> float:
    value = single(given)
    if isinstance(value, (int, float)):
        return float(value)
    remedy = "Make it one in a wrapper."
    if isinstance(value, list):
        remedy = f"If it is a batch: {ONE_AT_A_TIME}"
    raise Unreadable(f"gave {value!r:.80} as its reward, which must be one number. {remedy}")


def number_in(info: Mapping[str, Any], key: str) -> float:
    value = single(look_up(info, key))
    if isinstance(value, (int, float)) and np.isfinite(value):
        return float(value)
    raise Unreadable(
        f"gave {value!r:.80} as info[{key!r}], and each key in transport.info must be one finite "
        f"number at every step. Its info has [{', '.join(map(str, info)):.300}]."
    )


def results_of(method: str, given: Any, names: str) -> Any:
    """The older interface gives other values, which would unpack into the wrong names."""
    whole = isinstance(given, (tuple, list)) and len(given) == len(names.split())
    if not (whole and isinstance(given[-1], Mapping)):
        raise Unreadable(
            f"must return ({names}) from {method}, with a dict for info, as in Gymnasium. "
            "For the older Gym, wrap it with shimmy."
        )
    return given


def look_up(values: Any, path: str) -> Any:
    """None if it is absent. A key may hold dots itself."""
    if not isinstance(values, Mapping):
        return None
    if path in values:
        return values[path]
    keys = (key for key in values if path.startswith(f"{key}."))
    found = (look_up(values[key], path[len(str(key)) + 1 :]) for key in keys)
    return next((each for each in found if each is not None), None)


def texts_of(value: Any, path: str) -> dict[str, str]:
    """Every text that is not blank, by its path."""
    if isinstance(value, Mapping):
        found = (texts_of(item, f"{path}.{key}") for key, item in value.items())
        return {key: text for each in found for key, text in each.items()}
    if isinstance(value, np.ndarray) and value.dtype.kind in "OSU":
        value = value.tolist()
    if isinstance(value, (list, tuple)) and len(value) == 1:
        return texts_of(value[0], path)
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    return {path: str(value).strip()} if isinstance(value, str) and value.strip() else {}
