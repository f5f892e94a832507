"""What the episodes of one dataset must have in common, and the features that follow from it."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from typing import Any

import numpy as np

from eva.core.settings import Settings
from eva.core.values import Floats
from eva.episodes.names import ACTION, ENVIRONMENT, IMAGES, STATE, camera_of
from eva.publish.dataset.spec import POSITIONS, Spec, scalar_features
from eva.robots.description import PER_RADIAN, Gripper

# LeRobot hands a policy whatever starts with `observation` or `action`, so ours start with `eva`.
LABELS = {
    "next.reward": "float32",
    "next.success": "bool",
    "next.done": "bool",
    "intervention": "bool",
    "eva.progress": "float32",
    "eva.scored": "bool",
    "eva.captured_s": "float32",
}
# Not every dataset has these: an older one lacks the first, and only environments give the others.
IS_SUCCESS, REWARD, INFO = "is_success", "eva.reward", "eva.info"
LEAST_SPREAD = 0.01  # radians, or of a gripper's travel


def video_key(camera: str) -> str:
    return f"{IMAGES}{camera}"


class Layout(Settings):
    """A rig's vectors, in its own units, with the rate and the pictures."""

    robot: str | None = None
    names: tuple[str, ...]  # of the action's columns
    state_names: tuple[str, ...] | None = None  # where they are not the action's
    units: str  # `native` for an environment's own
    groups: dict[str, tuple[int, int]] = {}  # of the action's columns
    grippers: dict[str, Gripper] = {}
    fps: int | float
    cameras: dict[str, tuple[int, int]]  # height and width
    environment: int  # the length of the simulator's true state; 0 without one
    marked: bool = False  # it has IS_SUCCESS
    rewarded: bool = False
    info: tuple[str, ...] = ()  # the keys in INFO

    def difference(self, other: "Layout") -> str | None:
        """The first thing that keeps the other out of a dataset of this layout."""
        if self == other:
            return None
        theirs = other._traits()
        for trait, mine in self._traits().items():
            if mine != theirs[trait]:
                return f"{trait} ({mine} against {theirs[trait]})"
        labels = other.further_labels
        return next((k for k, kind in self.further_labels.items() if labels.get(k) != kind), None)

    @property
    def further_labels(self) -> dict[str, Any]:
        features = scalar_features({IS_SUCCESS: "bool", REWARD: "float32"})
        features[INFO] = {"dtype": "float32", "shape": [len(self.info)], "names": [*self.info]}
        present = {IS_SUCCESS: self.marked, REWARD: self.rewarded, INFO: bool(self.info)}
        return {key: feature for key, feature in features.items() if present[key]}

    def _traits(self) -> dict[str, Any]:
        cameras = sorted(self.cameras.items())
        return {
            "robot": self.robot,
            "joints": ", ".join(self.names),
            "state": ", ".join(self.columns.get(STATE, ())),
            "units": self.units,
            "gripper range": {name: (g.closed, g.open) for name, g in self.grippers.items()},
            "rate": f"{self.fps} fps",
            "cameras": ", ".join(name for name, _ in cameras) or "none",
            **{f"size of camera {name}": f"{w}x{h}" for name, (h, w) in cameras},
            "environment state": f"{self.environment} values",
        }

    @property
    def columns(self) -> dict[str, tuple[str, ...]]:
        """The names in the state and in the action. An environment may show pictures only."""
        state = self.names if self.state_names is None else self.state_names
        return ({STATE: state} if state else {}) | {ACTION: self.names}

    @property
    def vectors(self) -> dict[str, int]:
        """Each vector feature's length."""
        joints = {key: len(names) for key, names in self.columns.items()}
        return joints | ({ENVIRONMENT: self.environment} if self.environment else {})

    def gripper_columns(self, key: str) -> dict[int, Gripper]:
        """Of the state or the action."""
        if self.columns.get(key) != self.names:
            return {}
        return {self.groups[name][1] - 1: gripper for name, gripper in self.grippers.items()}

    def parts(self, key: str) -> list[str]:
        """The part of the rig that each column is about. GR00T takes a gripper for a part."""
        parts, grippers = ["all"] * self.vectors[key], self.gripper_columns(key)
        for name, (start, end) in self.groups.items() if self.columns[key] == self.names else ():
            parts[start:end] = [
                f"{name}_gripper" if n in grippers else name for n in range(start, end)
            ]
        return parts

    @property
    def least_spreads(self) -> dict[str, Floats]:
        """For each vector feature, the spread below which a column counts as never moving."""
        spreads = {}
        for key, width in self.vectors.items():
            of_joints = self.columns.get(key) == self.names
            scale = np.full(width, PER_RADIAN.get(self.units, 1.0) if of_joints else 1.0)
            for column, gripper in self.gripper_columns(key).items():
                scale[column] = max(1, abs(gripper.open - gripper.closed))
            spreads[key] = LEAST_SPREAD * scale
        return spreads

    def spec(self, version: str = "v3.0") -> Spec:
        """Of a dataset that holds the trials as they were recorded."""
        parts = {key: (key, self.parts(key)) for key in self.columns}
        described = modality(parts, map(video_key, self.cameras))
        return Spec(version, self.robot, self.fps, self.features(), self.least_spreads, described)

    def features(self) -> dict[str, Any]:
        """As info.json lists them."""
        features: dict[str, Any] = {}
        for key, width in self.vectors.items():
            features[key] = {"dtype": "float32", "shape": [width], "names": self.columns.get(key)}
        for camera, (height, width) in self.cameras.items():
            features[video_key(camera)] = {
                "dtype": "video",
                "shape": [height, width, 3],
                "names": ["height", "width", "channels"],
                "info": {
                    "video.height": height,
                    "video.width": width,
                    "video.codec": "h264",
                    "video.pix_fmt": "yuv420p",
                    "video.fps": self.fps,
                    "video.channels": 3,
                    "has_audio": False,
                    "is_depth_map": False,
                },
            }
        return features | scalar_features(LABELS) | self.further_labels | scalar_features(POSITIONS)


def modality(
    vectors: Mapping[str, tuple[str, Sequence[str]]], cameras: Iterable[str]
) -> dict[str, Any]:
    """GR00T's modality.json. `vectors` has each one's key, and the part of each column."""
    found: dict[str, Any] = {"state": {}, "action": {}}
    for own, (key, parts) in vectors.items():
        section, start = found["state" if own == STATE else "action"], 0
        for part, columns in groupby(parts):
            end, elsewhere = start + len([*columns]), {} if key == own else {"original_key": key}
            name = f"{part}_{start}" if part in section else part
            section[name], start = {"start": start, "end": end, **elsewhere}, end
    # GR00T's data configs ask for the instruction under either name.
    instructions = ("human.action.task_description", "human.task_description")
    return found | {
        "video": {camera_of(key): {"original_key": key} for key in cameras},
        "annotation": {name: {"original_key": "task_index"} for name in instructions},
    }
