"""What the episodes of one dataset must have in common, and the features that follow from it."""

from typing import Any

import numpy as np
import pyarrow as pa

from eva.core.settings import Settings
from eva.core.values import Floats
from eva.episodes.names import ACTION, ENVIRONMENT, IMAGES, STATE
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
    "timestamp": "float32",
    "frame_index": "int64",
}
POSITIONS = dict.fromkeys(("episode_index", "index", "task_index"), "int64")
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

    def difference(self, other: "Layout") -> str | None:
        """The first thing that keeps the two from sharing a dataset."""
        theirs = other._traits()
        for trait, mine in self._traits().items():
            if mine != theirs[trait]:
                return f"{trait} ({mine} against {theirs[trait]})"
        return None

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

    @property
    def schema(self) -> pa.Schema:
        """Of a data file."""
        vectors = {key: pa.list_(pa.float32(), width) for key, width in self.vectors.items()}
        scalars = {key: pa.type_for_alias(name) for key, name in (LABELS | POSITIONS).items()}
        return pa.schema(vectors | scalars)

    @property
    def least_spreads(self) -> dict[str, Floats]:
        """For each vector feature, the spread below which a column counts as never moving."""
        scale = np.full(len(self.names), PER_RADIAN.get(self.units, 1.0))
        for name, gripper in self.grippers.items():
            scale[self.groups[name][1] - 1] = max(1, abs(gripper.open - gripper.closed))
        return {
            key: LEAST_SPREAD * (scale if self.columns.get(key) == self.names else np.ones(width))
            for key, width in self.vectors.items()
        }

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
        for key, dtype in (LABELS | POSITIONS).items():
            features[key] = {"dtype": dtype, "shape": [1], "names": None}
        return features

    def modality(self) -> dict[str, Any]:
        """GR00T's modality.json, in which a gripper is a part of its own."""
        parts = {}
        whole = {
            key: {"all": {"start": 0, "end": self.vectors.get(key, 0)}} for key in (STATE, ACTION)
        }
        for name, (start, end) in self.groups.items():
            if name in self.grippers:
                parts[name] = {"start": start, "end": end - 1}
                parts[f"{name}_gripper"] = {"start": end - 1, "end": end}
            else:
                parts[name] = {"start": start, "end": end}
        return {
            "state": parts if self.columns.get(STATE) == self.names and parts else whole[STATE],
            "action": parts or whole[ACTION],
            "video": {camera: {"original_key": video_key(camera)} for camera in self.cameras},
            "annotation": {"human.action.task_description": {"original_key": "task_index"}},
        }
