"""What a dataset declares about itself, whether it follows the trials or another dataset."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pyarrow as pa

from eva.core.values import Floats
from eva.episodes.features import Feature, is_camera, width_of

# The columns that say where a frame is. LeRobot needs them all.
POSITIONS = {
    "timestamp": "float32",
    **dict.fromkeys(("frame_index", "episode_index", "index", "task_index"), "int64"),
}
_STILL = pa.struct({"bytes": pa.binary(), "path": pa.string()})


@dataclass(frozen=True)
class Spec:
    """The parts of info.json that do not count episodes, and what follows from them."""

    version: str
    robot_type: str | None
    fps: float
    features: Mapping[str, Feature]
    least_spreads: Mapping[str, Floats]  # by feature: below this, a column counts as never moving
    modality: Mapping[str, Any]  # GR00T's modality.json

    @cached_property
    def cameras(self) -> list[str]:
        """Those with a video, and those whose pictures lie in the table."""
        return [key for key, feature in self.features.items() if is_camera(feature)]

    @cached_property
    def videos(self) -> list[str]:
        return [key for key in self.cameras if self.features[key]["dtype"] == "video"]

    @cached_property
    def numbers(self) -> list[str]:
        """The features that are no pictures."""
        return [key for key in self.features if key not in self.cameras]

    @cached_property
    def schema(self) -> pa.Schema:
        """Of a data file."""
        keys = [key for key in self.features if key not in self.videos]
        schema = pa.schema({key: _column_type(self.features[key]) for key in keys})
        # Without this note, the `datasets` library leaves a picture as bytes.
        stills = {key: {"_type": "Image"} for key in keys if key in self.cameras}
        note = {"huggingface": json.dumps({"info": {"features": stills}})}
        return schema.with_metadata(note) if stills else schema


def scalar_features(types: Mapping[str, str]) -> dict[str, Feature]:
    return {key: {"dtype": dtype, "shape": [1], "names": None} for key, dtype in types.items()}


def _column_type(feature: Feature) -> pa.DataType:
    """LeRobot cannot read a list of one value."""
    if is_camera(feature):
        return _STILL
    value, width = pa.type_for_alias(feature["dtype"]), width_of(feature)
    return value if width == 1 else pa.list_(value, width)
