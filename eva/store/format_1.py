"""Converts format 1 as it is read, so that no other module knows of it. Its files never change."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from eva.core.draws import draw
from eva.core.text import redact
from eva.store.kinds import Kind

# What people wrote about the task, which must reach a policy and a reader as it is.
_WORDS = ("instruction", "milestones", "condition", "conditions", "void_causes", "failure_tags")
# Its campaigns run under whatever these are set to now.
_UNLOCKED = frozenset(
    {
        ("rig", "robot", "max_lead_rad"),
        ("rig", "guard", "max_clipped_s"),
        ("rig", "guard", "max_stall_s"),
    }
)


@dataclass(frozen=True)
class Omissions:
    """What a campaign did not store, and no conversion can supply. Today's omit nothing."""

    limits: frozenset[tuple[str, ...]] = frozenset()  # places in the design that it did not lock
    labels: bool = False  # no candidate was named by its policy's label
    logins: bool = False  # it does not say which raters gave a name
    fps: bool = False  # its recording rate was an earlier default


class Format1:
    """Gives a campaign the design, the names and the seeds that the same command would give it now.

    Format 1 stored more of an address than eva now shows, and that is cut.
    """

    def __init__(self) -> None:
        self.omissions = Omissions()
        self._addresses: set[str] = set()
        self._seed: int | None = None
        self._drew_scenes = True

    def header(self, header: dict[str, Any]) -> dict[str, Any]:
        self._addresses.update(_addresses(header["design"]))
        cut: dict[str, Any] = self._cut(header)
        design = cut["design"]
        self._seed = design["protocol"].get("seed")
        self._drew_scenes = not Kind(cut["kind"]).exploratory  # there each homing changed the seed
        self.omissions = Omissions(_UNLOCKED, True, True, design["rig"]["record"]["fps"] is None)
        return cut | {"design": design if "judge" in design["rig"] else _design(design)}

    def line(self, line: bytes) -> bytes:
        event = json.loads(line)
        if event["event"] == "trial_started" and "scene_seed" not in event and self._drew_scenes:
            block = event["block"]
            event["scene_seed"] = (
                event["seed"] if block is None else draw(self._seed, "scene", block)
            )
        self._addresses.update(_addresses(event))  # of a candidate that joins
        return json.dumps(self._cut(event)).encode()

    def _cut(self, value: Any) -> Any:
        match value:
            case str():
                # In a name such as `ws://a/b+sync`, only the design tells where the address ends.
                for address in sorted(self._addresses, key=len, reverse=True):
                    value = value.replace(f"{address}+", f"{redact(address)}+")
                return redact(value)
            case list():
                return [self._cut(item) for item in value]
            case dict():
                return {
                    self._cut(key): item if key in _WORDS else self._cut(item)
                    for key, item in value.items()
                }
        return value


def _design(design: dict[str, Any]) -> dict[str, Any]:
    """It knew one simulator and real robots, and recorded at 30 fps unless commands were slower."""
    rig = design["rig"]
    if rig["simulated"]:
        declared = {
            "clock": "virtual",
            "copyable": True,
            "brings_judge": "sim",
            "brings_reset": "scene",
        }
        names = {"judge": "sim", "reset": "scene"}
        judge, reset = {"_target_": "eva.judges.sim.SimJudge"}, "eva.resets.scene.FreshScene"
    else:
        declared, names = {}, {"judge": "operator", "reset": "home"}
        judge, reset = {"_target_": "eva.judges.person.Person"}, "eva.resets.home.Home"
    candidates = design["candidates"].values()
    rates = [c["control"]["rate_hz"] or float(c["policy"]["rate_hz"]) for c in candidates]
    parts = {
        "options": rig["options"] | names,
        "judge": judge,
        "reset": {"_target_": reset},
        "record": rig["record"] | {"fps": rig["record"]["fps"] or int(min(30, *rates))},
    }
    return design | {"rig": rig | declared | parts}


def _addresses(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        for item in value.values():
            yield from _addresses(item)
        if isinstance(address := value.get("address"), str) and redact(address) != address:
            yield address
