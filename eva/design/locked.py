"""A campaign's design: one protocol, on one rig, over some candidates. It is locked when saved."""

import json
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, Literal, Self

from pydantic import Field

from eva.core.settings import Settings, check, parse, target_class
from eva.core.text import redact
from eva.design.protocol import Protocol
from eva.robots.description import Robot
from eva.runtime.settings import ControlSettings, GuardSettings, PolicySettings
from eva.store import events
from eva.store.campaign import Campaign


class RecordSettings(Settings):
    """`record.*`."""

    video: bool = True
    fps: int | None = Field(None, ge=1)
    preset: Literal["ultrafast", "superfast", "veryfast", "faster", "fast", "medium"] = "ultrafast"


class Rig(Settings):
    """The robot, the transport that reaches it, and what guards and records it."""

    options: dict[str, str]  # the names of its robot and transport
    simulated: bool
    robot: dict[str, Any]
    transport: dict[str, Any]
    guard: GuardSettings
    record: RecordSettings


class Candidate(Settings):
    """One policy and strategy under test."""

    options: dict[str, str]  # the names of its policy and strategy
    policy: dict[str, Any]
    strategy: dict[str, Any]
    control: ControlSettings

    @property
    def command_hz(self) -> float:
        return self.control.rate_hz or float(self.policy["rate_hz"])


class Design(Settings):
    """Everything that a result depends on, and nothing else."""

    protocol: Protocol
    rig: Rig
    candidates: dict[str, Candidate]

    @classmethod
    def of(cls, campaign: Campaign) -> Self:
        """A stored campaign's design, with its amendments."""
        stored = campaign.header["design"]
        protocol, candidates = dict(stored["protocol"]), dict(stored["candidates"])
        for event in campaign.ledger.of_kind(events.Extended):
            protocol["blocks"] = event.blocks
        for joined in campaign.ledger.of_kind(events.Joined):
            candidates[joined.candidate] = joined.config
        values = {**stored, "protocol": protocol, "candidates": candidates}
        return parse(cls, values, f"{campaign.id}: ")

    @cached_property
    def robot(self) -> Robot:
        return parse(Robot, self.rig.robot, "robot.")

    @property
    def open_loop(self) -> bool:
        """Whether the transport plays a recording, so that nothing moves and nothing is scored."""
        return hasattr(target_class(self.rig.transport, "transport"), "recorded_actions")

    @property
    def fps(self) -> int:
        """The recording rate. By default the cameras' 30, unless commands come more slowly."""
        slowest = min((candidate.command_hz for candidate in self.candidates.values()), default=30)
        return self.rig.record.fps or int(min(30, slowest))

    def check(self) -> None:
        """Refuse a wrong key or value of any class, without building one."""
        check(self.rig.transport, "transport", ("robot", "clock"))
        for candidate in self.candidates.values():
            check(candidate.policy, "policy", ("robot", "space", "rate_hz"), PolicySettings)
            check(candidate.strategy, "strategy", ())

    def with_protocol(self, **changes: Any) -> Self:
        return self.model_copy(update={"protocol": self.protocol.model_copy(update=changes)})

    def dump(self) -> dict[str, Any]:
        """As JSON, with no secret."""
        dump: dict[str, Any] = json.loads(redact(self.model_dump_json()))
        return dump

    def as_protocol(self) -> dict[str, Any]:
        """The contents of a protocol file that alone repeats the campaign."""
        dump = self.dump()

        def sections(part: dict[str, Any]) -> dict[str, Any]:
            options = part.pop("options")
            return part | {
                group: {"option": name, **part[group]} for group, name in options.items()
            }

        del dump["rig"]["simulated"]
        return {
            **self.protocol.model_dump(mode="json", exclude_defaults=True),
            "candidates": {name: sections(part) for name, part in dump["candidates"].items()},
            "rig": sections(dump["rig"]),
        }


def changes(wanted: Mapping[str, Any], stored: Mapping[str, Any]) -> list[str]:
    """The keys that keep one dumped design from continuing another.

    The budget and further candidates can be amended, and are not compared.
    """
    candidates = {k: v for k, v in wanted["candidates"].items() if k in stored["candidates"]}
    ours, theirs = _locked({**wanted, "candidates": candidates}), _locked(stored)
    if ours["protocol.seed"] is None:
        ours["protocol.seed"] = theirs["protocol.seed"]
    return [key for key in ours | theirs if ours.get(key) != theirs.get(key)]


def flatten(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Nested settings as (dotted key, value)."""
    for key, value in values.items():
        if isinstance(value, Mapping):
            yield from flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _locked(dump: Mapping[str, Any]) -> dict[str, Any]:
    values = dict(flatten(dump))
    del values["protocol.blocks"]
    # A reference picture is copied into the campaign, so its first path no longer matters.
    values["protocol.conditions"] = [{**c, "picture": None} for c in values["protocol.conditions"]]
    for name, candidate in dump["candidates"].items():
        if candidate["policy"].get("label"):
            values.pop(f"candidates.{name}.policy.address", None)
    return values
