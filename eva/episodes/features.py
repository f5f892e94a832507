"""What an entry of a dataset's `features` says, in each spelling that LeRobot has used."""

from collections.abc import Mapping
from math import prod
from typing import Any

type Feature = Mapping[str, Any]


def is_camera(feature: Feature) -> bool:
    return feature["dtype"] in ("video", "image")


def is_depth(feature: Feature) -> bool:
    info = video_info(feature)
    return bool(info.get("is_depth_map") or info.get("video.is_depth_map"))


def video_info(feature: Feature) -> dict[str, Any]:
    return {**(feature.get("video_info") or {}), **(feature.get("info") or {})}


def picture_size(feature: Feature) -> tuple[int, int]:
    """Height and width. The shape has its channels last, or in older datasets first."""
    first, second, third = feature["shape"]
    return (first, second) if third <= 4 else (second, third)


def width_of(feature: Feature) -> int:
    return int(prod(feature.get("shape") or [1]))


def names_of(feature: Feature) -> list[str]:
    """A name for each of a vector's columns: its number, where the dataset gives none."""
    names = feature.get("names")
    if isinstance(names, dict):  # {"motors": [...]}, or {name: number}
        numbered = all(isinstance(value, int) for value in names.values())
        names = sorted(names, key=names.__getitem__) if numbered else list(names.values())
    parts = names if isinstance(names, list | tuple) else []
    flat = [str(name) for part in parts for name in (part if isinstance(part, list) else [part])]
    return flat if len(flat) == width_of(feature) else [str(n) for n in range(width_of(feature))]
