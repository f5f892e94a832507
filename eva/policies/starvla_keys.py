"""The order of columns that StarVLA's `action_keys` and `state_keys` describe.

The keys are names without widths, such as `action.left_joints`, so their words are matched with the
robot's groups.
"""

import re
from collections.abc import Sequence

from eva.robots.description import Robot

_SIDES = {"left", "right"}
_GRIPPER = {"gripper", "hand"}


def server_order(keys: Sequence[str], columns: Sequence[str], robot: Robot) -> list[int]:
    """For each of the server's columns, its place in `columns`, which are the robot's joints.

    Raises ValueError, with the reason, if the keys do not settle that.
    """
    words = [_words(key) for key in keys]
    return sorted(range(len(columns)), key=lambda i: _key_of(columns[i], words, robot))


def _key_of(column: str, keys: list[set[str]], robot: Robot) -> int:
    """The place of the first key that names the column best."""
    group, _, label = column.partition(".")
    own = _words(group)
    others = {word for name in robot.spans for word in _words(name)} - own

    def fit(key: set[str]) -> tuple[bool, bool, bool, int]:
        same_kind = bool(key & _GRIPPER) == (label == "gripper")
        return not key & others, same_kind, key & _SIDES == own & _SIDES, len(key & own)

    best = max(map(fit, keys))
    places = [place for place, key in enumerate(keys) if fit(key) == best]
    if not best[0] or places[-1] - places[0] >= len(places):
        raise ValueError(f"they do not say where {column} is")
    return places[0]


def _words(name: str) -> set[str]:
    return set(re.split(r"[._]", name.lower()))
