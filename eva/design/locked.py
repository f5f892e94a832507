"""A campaign's design: one protocol, on one rig, over some candidates. It is locked when saved."""

import json
from collections.abc import Iterator, Mapping
from functools import cached_property, reduce
from operator import getitem
from typing import Any, Literal, Self
from weakref import WeakKeyDictionary

import yaml
from pydantic import Field

from eva.core.credentials import HIDDEN, hide
from eva.core.errors import InputError
from eva.core.rig import Declaration
from eva.core.settings import Settings, check, parse
from eva.core.text import is_redacted, redact_values
from eva.design.ports import check_ports
from eva.design.protocol import Protocol
from eva.design.tags import Tags
from eva.robots.body import Body
from eva.robots.description import Robot
from eva.runtime.settings import POLICY_CONTEXT, ControlSettings, GuardSettings, PolicySettings
from eva.stats.comparison import Round
from eva.stats.stakes import Stakes
from eva.store import events
from eva.store.campaign import Campaign

TRANSPORT_CONTEXT = ("robot", "body", "clock")  # what a transport's class may name
PART_CONTEXT = (*TRANSPORT_CONTEXT, "transport", "simulator")  # and a judge's or a reset's
_PARTS = ("transport", "judge", "reset", "policy", "strategy", "control")  # may hold secrets
_TRUE_STATE = ("eva.judges.sim.SimJudge", "eva.judges.environment.EnvironmentJudge")
PERSON = {"_target_": "eva.judges.person.Person"}
_FIRST: WeakKeyDictionary[Campaign, "Design"] = WeakKeyDictionary()  # a header is read once


class RecordSettings(Settings):
    """`record.*`."""

    # which trials are filmed as they run: true, false, auto or later
    video: bool | Literal["auto", "later"] = "auto"
    first_blocks: int = Field(2, ge=1)  # blocks filmed at once, where the others are left for later
    fps: int | None = Field(None, ge=1)  # frames a second; default: the policy's rate
    # the encoder's speed, where slower gives smaller files
    preset: Literal["ultrafast", "superfast", "veryfast", "faster", "fast", "medium"] = "ultrafast"


class Rig(Declaration):
    """What the candidates act on, as it declared itself, and what guards and records it."""

    options: dict[str, str]  # the names of its robot, transport, judge and reset
    robot: dict[str, Any]  # empty where the rig has its own signals
    transport: dict[str, Any]
    judge: dict[str, Any]
    reset: dict[str, Any]
    guard: GuardSettings
    record: RecordSettings

    @property
    def judges_itself(self) -> bool:
        """Whether its judge is the one that it brings, or reads its true state under any name."""
        return (
            self.judge.get("_target_") in _TRUE_STATE or self.options["judge"] == self.brings_judge
        )


class Candidate(Settings):
    """One policy and strategy under test."""

    options: dict[str, str]  # the names of its policy and strategy
    policy: dict[str, Any]
    strategy: dict[str, Any]
    control: ControlSettings
    tags: Tags = {}

    @property
    def was_an_object(self) -> bool:
        """Whether `eva.evaluate` was handed its policy, which no command can then name."""
        named = self.policy.get("function") or self.policy.get("factory")
        return self.options["policy"] in ("object", "function") and not named

    @property
    def command_hz(self) -> float:
        return self.control.rate_hz or float(self.policy["rate_hz"])

    @property
    def perturbation(self) -> str | None:
        """What is changed in all that its policy is sent, if anything is."""
        text = self.policy.get("perturb")
        return None if text in (None, "none") else str(text)


class Design(Settings):
    """Everything that a result depends on, and nothing else."""

    protocol: Protocol
    rig: Rig
    candidates: dict[str, Candidate]
    stakes: Stakes | None = None  # chosen as the campaign begins
    rounds: tuple[Round, ...] = ()  # of a selection

    @classmethod
    def of(cls, campaign: Campaign) -> "Design":
        """A stored campaign's design, with its amendments."""
        if not any(isinstance(e, events.Extended | events.Joined) for e in campaign.ledger.events):
            return cls.first_of(campaign)
        stored = campaign.locked_design
        protocol, candidates = dict(stored["protocol"]), dict(stored["candidates"])
        for event in campaign.ledger.of_kind(events.Extended):
            protocol["blocks"] = event.blocks
        for joined in campaign.ledger.of_kind(events.Joined):
            candidates[joined.candidate] = joined.config
        values = {**stored, "protocol": protocol, "candidates": candidates}
        return parse(cls, values, f"{campaign.id}: ")

    @classmethod
    def first_of(cls, campaign: Campaign) -> "Design":
        """As it was when the campaign began."""
        if campaign not in _FIRST:
            _FIRST[campaign] = parse(Design, campaign.locked_design, f"{campaign.id}: ")
        return _FIRST[campaign]

    @cached_property
    def body(self) -> Body:
        return self.rig.signals or parse(Robot, self.rig.robot, "robot.")

    @property
    def robot(self) -> Robot:
        """For work that needs one."""
        if not isinstance(body := self.body, Robot):
            raise InputError(f"This needs a robot, and {body.name} has none. Use eva-campaign.")
        return body

    def fps(self, candidate: str) -> int:
        """The recording rate. By default the policy's, so that a frame holds each action."""
        return self.rig.record.fps or int(float(self.candidates[candidate].policy["rate_hz"]))

    def check(self) -> None:
        """Refuse a wrong key or value of any class, without building one."""
        for key, value in flatten(self.model_dump(include={"rig", "candidates"})):
            if value == HIDDEN:
                raise InputError(
                    f"eva stores no secret. Give it again, as {key.removeprefix('rig.')}=VALUE."
                )
            if isinstance(value, str) and is_redacted(value):
                raise InputError(
                    f"{value} is only what eva stored of an address. "
                    f"Give it whole, as {key.removeprefix('rig.')}=ADDRESS."
                )
        self.rig.guard.check_units()
        check(self.rig.judge, "judge", PART_CONTEXT)
        check(self.rig.reset, "reset", (*PART_CONTEXT, "deploy"))
        for candidate in self.candidates.values():
            check(candidate.policy, "policy", POLICY_CONTEXT, PolicySettings)
            check(candidate.strategy, "strategy", ())
            if isinstance(latency := candidate.policy.get("latency_ms"), float) and 0 < latency < 1:
                raise InputError(
                    f"policy.latency_ms is in milliseconds, and {latency:g} looks like seconds. "
                    f"Write {1000 * latency:g}, or 0 for none."
                )
            check_ports(candidate.policy, self.rig.transport)

    def with_protocol(self, **changes: Any) -> Self:
        return self.model_copy(update={"protocol": self.protocol.model_copy(update=changes)})

    def dump(self) -> dict[str, Any]:
        """As JSON, with no secret. The protocol holds no address, so its words stay."""
        dump: dict[str, Any] = json.loads(self.model_dump_json())
        for owner in (dump["rig"], *dump["candidates"].values()):
            owner |= {key: hide(owner[key]) for key in _PARTS if key in owner}
        return dump | {key: redact_values(dump[key]) for key in ("rig", "candidates")}

    def sealed(self) -> tuple[str, str]:
        """For a file that another machine reads: `dump`, and apart from it what that leaves out."""
        dump, whole = self.dump(), json.loads(self.model_dump_json())
        owners = [(whole["candidates"][name], each) for name, each in self.candidates.items()]
        for values, owner in [*owners, (whole["rig"], self.rig)]:
            # A part's own settings may hold what JSON cannot: infinity, or a number as a key.
            values |= {key: part for key, part in owner if key in _PARTS and isinstance(part, dict)}
        return json.dumps(dump), yaml.safe_dump(list(_left_out(dump, whole)))

    @classmethod
    def unsealed(cls, dump: str, left_out: str) -> Self:
        values = json.loads(dump)
        for (*parents, last), value in yaml.safe_load(left_out):
            reduce(getitem, parents, values)[last] = value
        design = cls.model_validate(values)
        design.check()
        design.dump()  # so that this process, too, keeps the secrets out of its messages
        return design

    def as_protocol(self) -> dict[str, Any]:
        """The contents of a protocol file that alone repeats the campaign."""
        dump = self.dump()

        def sections(part: dict[str, Any]) -> dict[str, Any]:
            options = part.pop("options")
            return part | {
                group: {"option": name, **part[group]} for group, name in options.items()
            }

        for key in Declaration.model_fields:
            del dump["rig"][key]
        if self.rig.signals:
            del dump["rig"]["robot"], dump["rig"]["options"]["robot"]
        return {
            **self.protocol.model_dump(mode="json", exclude_defaults=True),
            "blocks": self.protocol.blocks,
            "candidates": {name: sections(part) for name, part in dump["candidates"].items()},
            "rig": sections(dump["rig"]),
        }


def flatten(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Nested settings as (dotted key, value)."""
    for key, value in values.items():
        if isinstance(value, Mapping):
            yield from flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _left_out(ours: Any, theirs: Any, *place: str) -> Iterator[tuple[tuple[str, ...], Any]]:
    """The smallest parts of `theirs` that make `ours` equal to it."""
    if isinstance(ours, dict) and isinstance(theirs, dict) and ours.keys() == theirs.keys():
        for key in ours:
            yield from _left_out(ours[key], theirs[key], *place, key)
    elif ours != theirs:
        yield place, theirs
