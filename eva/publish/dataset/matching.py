"""Pairs the trials' features with another dataset's, by name or by the user's word."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from eva.core.errors import InputError
from eva.episodes.catalog import Catalog
from eva.episodes.features import Feature, is_depth, names_of, width_of
from eva.episodes.names import ACTION, STATE, camera_of
from eva.publish.dataset.layout import Layout, video_key
from eva.publish.dataset.spec import POSITIONS

NONE = "none"  # in `--match THEIRS=none`: the trials do not have it
INSTRUCTION = "task_index"  # what GR00T's columns of task numbers are matched to
MOST_COLUMNS = 10_000  # of a state or an action
_ROLES = {"state": STATE, "action": ACTION}
_FILLER = {"arm", "pos", "position", "main"}  # words by which names of one joint may differ


@dataclass(frozen=True)
class TargetDataset:
    """The dataset that an export is to be like, and what the user has said about it."""

    path: str  # a folder, or USER/NAME on the Hub
    included: bool  # its episodes go into the export too
    matches: Mapping[str, str] = field(default_factory=dict)  # from its names to the trials'
    same_order: bool = False
    same_units: bool = False

    @property
    def flag(self) -> str:
        return "--with" if self.included else "--like"


class ColumnMatch(NamedTuple):
    """One column of the state or the action, by its place on each side."""

    theirs: int
    ours: int


class Matching:
    """Raises InputError, with all that is still to be said, unless every match is certain."""

    def __init__(self, catalog: Catalog, layout: Layout, target: TargetDataset) -> None:
        self.features: dict[str, str] = {}  # from the dataset's key to the trials'
        self.columns: dict[
            str, list[ColumnMatch]
        ] = {}  # of the state and the action, by the dataset's key
        self._catalog, self._layout, self._target = catalog, layout, target
        self._ours = layout.features()
        self._questions: list[str] = []
        self._undecided: set[str] = set()  # features that an answer may yet match
        self._refused: set[str] = set()  # those that the user has matched to nothing
        self._joints = self._take_matches()
        self._match_keys()
        self._ask_for_vectors()
        self._ask_for_cameras()
        for key, ours in self.features.items():
            if ours in layout.columns:
                self.columns[key] = self._match_columns(key, ours)
        lacking = [name for name in self.only_theirs if name not in self._undecided]
        if lacking and not target.included:
            if self._undecided:
                lacking.append(f"and perhaps some of [{', '.join(sorted(self._undecided))}]")
            raise InputError(
                f"{catalog.name} has {', '.join(lacking):.800}, which the trials lack, and eva "
                "invents nothing. --with writes one dataset of what both have."
            )
        if self._questions:
            raise InputError(f"{catalog.name}: {' '.join(self._questions)}")

    @property
    def only_theirs(self) -> list[str]:
        features = self._catalog.features
        found = [key for key in features if key not in self.features and key not in POSITIONS]
        for key, pairs in self.columns.items():
            found += _left_over(key, names_of(features[key]), [pair.theirs for pair in pairs])
        return found

    @property
    def only_ours(self) -> list[str]:
        found = [key for key in self._ours if key not in (*self.features.values(), *POSITIONS)]
        for key, pairs in self.columns.items():
            ours = self.features[key]
            found += _left_over(ours, self._layout.columns[ours], [pair.ours for pair in pairs])
        return found

    def _take_matches(self) -> dict[str, str]:
        """Note the features that the user has matched, and return the joints."""
        catalog, joints = self._catalog, {}
        theirs = {camera_of(key): key for key in catalog.cameras} | {k: k for k in catalog.features}
        ours = {name: video_key(name) for name in self._layout.cameras} | _ROLES
        vectors = [each for each in catalog.features.values() if width_of(each) <= MOST_COLUMNS]
        names = {name for feature in vectors for name in names_of(feature)}
        columns = {name for names in self._layout.columns.values() for name in names}
        for left, right in self._target.matches.items():
            key, own = theirs.get(left), ours.get(right, right)
            if key and right == NONE:
                self._refused.add(key)
            elif key and own in self._ours and self._can_hold(key, own):
                if own in self.features.values():
                    raise InputError(f"--match gives {right} twice. Keep one.")
                self.features[key] = own
            elif left in names and right in columns:
                joints[left] = right
            else:
                raise InputError(
                    f"--match {left}={right} must pair two features, cameras or joints. "
                    f"{catalog.name} has {', '.join(catalog.features):.500}. The trials have "
                    f"{', '.join([*ours, *sorted(columns)]):.800}."
                )
        return joints

    def _match_keys(self) -> None:
        for key, feature in self._catalog.features.items():
            own = video_key(camera_of(key)) if key in self._catalog.cameras else key
            if key in (*self.features, *self._refused, *POSITIONS):
                continue
            if re.fullmatch(r"annotation\..*task_description", key) and "int" in feature["dtype"]:
                self.features[key] = INSTRUCTION
            elif (
                own in self._ours and own not in self.features.values() and self._can_hold(key, own)
            ):
                self.features[key] = own

    def _can_hold(self, key: str, own: str) -> bool:
        """Whether the dataset's feature is of the kind of the trials' feature."""
        theirs, ours = self._catalog.features[key], self._ours[own]
        shape = theirs.get("shape") or [1]
        if ours["dtype"] == "video":
            in_colour = len(shape) == 3 and min(shape) == 3 and not is_depth(theirs)
            return key in self._catalog.cameras and in_colour
        joints = own in self._layout.columns and shape[0] <= MOST_COLUMNS
        if len(shape) != 1 or not (joints or shape == ours["shape"]):
            return False
        return _is_float(theirs) or (
            ours["dtype"] == "bool" and theirs["dtype"] in ("bool", "int64")
        )

    def _unmatched(self, own: str) -> list[str]:
        taken = (*self.features, *self._refused, *POSITIONS)
        return [k for k in self._catalog.features if k not in taken and self._can_hold(k, own)]

    def _ask_for_vectors(self) -> None:
        for role, own in _ROLES.items():
            if own in self._layout.columns and own not in self.features.values():
                features, width = self._catalog.features, self._layout.vectors[own]
                keys = [key for key in self._unmatched(own) if width_of(features[key]) > 1]
                keys = [key for key in keys if width_of(features[key]) == width] or keys
                if keys or own == ACTION:
                    self._undecided.update(keys)
                    self._questions.append(
                        f"It has no {own}. Pass --match COLUMN={role}, with the one of "
                        f"[{', '.join(keys)}] that holds the {role}."
                    )

    def _ask_for_cameras(self) -> None:
        ours = [n for n in self._layout.cameras if video_key(n) not in self.features.values()]
        if ours and (theirs := self._unmatched(video_key(ours[0]))):
            self._undecided.update(theirs)
            self._questions.append(
                f"Its cameras [{', '.join(map(camera_of, theirs))}] are not in the trials, which "
                f"also have [{', '.join(ours)}]. For each, pass --match THEIRS=OURS, "
                f"or --match THEIRS={NONE}."
            )

    def _match_columns(self, key: str, own: str) -> list[ColumnMatch]:
        theirs, ours = names_of(self._catalog.features[key]), self._layout.columns[own]
        if pairs := _by_name([self._joints.get(name, name) for name in theirs], ours):
            return pairs
        sides = f"{key} has [{', '.join(theirs):.500}], and the trials [{', '.join(ours):.500}]."
        remedy = "Pass --match THEIRS=OURS for each joint"
        if len(theirs) == len(ours):
            pairs = _in_order(theirs, ours, self._joints)
            grippers = {n for n, name in enumerate(theirs) if "grip" in name.lower()}
            expected = self._layout.gripper_columns(own)
            if not expected or all(p.ours in expected for p in pairs if p.theirs in grippers):
                if self._target.same_order:
                    return pairs
                remedy = "If that is one order, pass --same-order; if not, --match THEIRS=OURS"
        if not any(remedy in question for question in self._questions):
            self._questions.append(f"{sides} {remedy}.")
        return [ColumnMatch(n, 0) for n in range(len(theirs))]  # so that none counts as lacking yet


def _by_name(theirs: Sequence[str], ours: Sequence[str]) -> list[ColumnMatch]:
    """Nothing, unless one side has all the other's joints, and no other joint of the same arm."""
    if list(theirs) == list(ours):
        return [ColumnMatch(n, n) for n in range(len(ours))]
    left, right = [*map(_plain_name, theirs)], [*map(_plain_name, ours)]
    common = {*left} & {*right}
    unique = all(left.count(name) == right.count(name) == 1 for name in common)
    series = {name.rstrip("0123456789") for name in common}
    stray = any(name.rstrip("0123456789") in series for name in {*left} ^ {*right})
    if not unique or stray or len(common) < min(len(left), len(right)):
        return []
    return [ColumnMatch(n, right.index(name)) for n, name in enumerate(left) if name in common]


def _in_order(
    theirs: Sequence[str], ours: Sequence[str], joints: Mapping[str, str]
) -> list[ColumnMatch]:
    """The joints that the user has not matched keep their order."""
    given = {
        n: ours.index(joints[name]) for n, name in enumerate(theirs) if joints.get(name) in ours
    }
    if len({*given.values()}) < len(given):
        raise InputError("--match gives one of the trials' joints twice. Keep one.")
    rest = (n for n in range(len(ours)) if n not in given.values())
    return [ColumnMatch(n, given[n] if n in given else next(rest)) for n in range(len(theirs))]


def _plain_name(name: str) -> str:
    """`left_arm.joint1` and `left_joint_1.pos` are both `leftjoint1`. A bare number is no name."""
    words = [word for word in re.split(r"[\W_]+", name.lower()) if word not in _FILLER]
    return f"#{name}" if name.isdigit() else "".join(words)


def _left_over(key: str, names: Sequence[str], taken: Sequence[int]) -> list[str]:
    return [f"{name} of {key}" for n, name in enumerate(names) if n not in taken]


def _is_float(feature: Feature) -> bool:
    return feature["dtype"] in ("float32", "float64")
