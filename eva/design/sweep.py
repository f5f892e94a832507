"""From a command line to campaigns: which swept keys make candidates, and which make campaigns."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any

from eva.core.errors import InputError
from eva.core.limits import MAX_CANDIDATES
from eva.core.settings import choices, parse, target_class
from eva.core.text import redact
from eva.design.compose import Composer, assign, composer, holds, is_group, resolve
from eva.design.job import Job, Options
from eva.design.locked import Candidate, Design, RecordSettings, Rig
from eva.design.overrides import Choice, expand
from eva.design.protocol import Protocol
from eva.design.protocol_file import ProtocolFile, find_protocol, read_protocol
from eva.robots.description import Robot
from eva.runtime.settings import ControlSettings, GuardSettings

CANDIDATE_KEYS = ("policy", "strategy", "control")
RIG_KEYS = ("robot", "transport", "guard", "record")
PROTOCOL_KEYS = ("instruction", "blocks", "seed", "time_limit_s", "endpoint", "stop_early")
KEYS = (*CANDIDATE_KEYS, *RIG_KEYS, "campaign", *PROTOCOL_KEYS, "split_by", *Options.model_fields)


def plan_jobs(arguments: Sequence[str], *, multirun: bool = False, command: str = "") -> list[Job]:
    """One job for each campaign that the overrides describe. Nothing is opened or written."""
    splits = [text for text in arguments if text.lstrip("+").startswith("split_by=")]
    split_by = {key.strip("[] ") for text in splits for key in text.partition("=")[2].split(",")}
    with composer() as hydra:
        grid = expand([text for text in arguments if text not in splits], multirun, hydra.loader)
        for choice in grid[0]:
            if (top := choice.key.split(".")[0].split("/")[0]) not in KEYS:
                raise InputError(f"{top} is not a known key. {choices(top, list(KEYS))}")
        swept = [choice.key for choice in grid[0] if choice.swept]
        for key in split_by.difference(swept):
            raise InputError(f"split_by={key} is not a swept key. {choices(key, swept)}")
        apart = {k for k in swept if k in split_by or k.split(".")[0] not in CANDIDATE_KEYS}
        campaigns = defaultdict(list)
        for point in grid:
            campaigns[" ".join(f"{c.key}={c.label}" for c in point if c.key in apart)].append(point)
        return [_job(hydra, points, apart, label, command) for label, points in campaigns.items()]


def _job(
    hydra: Composer, points: list[list[Choice]], apart: set[str], label: str, command: str
) -> Job:
    given = {choice.key: choice for choice in points[0]}
    name = (
        given["campaign"].label if "campaign" in given else hydra.base(points[0], {})[0]["campaign"]
    )
    file = read_protocol(find_protocol(name))
    rig = _section(file.rig, RIG_KEYS, f"{file.path}: rig")
    entries = _entries(file, points, apart)
    if len(entries) > MAX_CANDIDATES:
        raise InputError(f"{len(entries)} candidates are over {MAX_CANDIDATES}. Use split_by.")
    bases = [hydra.base(point, rig | preset) for _, point, preset in entries]
    candidates = {}
    for (name, point, _), (base, options) in zip(entries, bases, strict=True):
        config = _with_keys(base, point, [other for other, _ in bases])
        name = redact(name or f"{options['policy']}+{options['strategy']}")
        if name in candidates:
            raise InputError(f"Two candidates would both be named {name}. Sweep other values.")
        candidates[name] = _candidate(config, options)
    design = Design(
        protocol=_protocol(file, config, list(candidates)),
        rig=_rig(config, options),
        candidates=candidates,
    )
    settings = parse(Options, {k: v for k, v in config.items() if k in Options.model_fields}, "")
    stem = file.path.parent.name if file.path.stem == "protocol" else file.path.stem
    extra = " ".join(word for word in label.split(" ") if settings.name or "campaign=" not in word)
    return Job(
        design, settings, redact(f"{settings.name or stem} {extra}".strip()), redact(command)
    )


def _entries(
    file: ProtocolFile, points: list[list[Choice]], apart: set[str]
) -> list[tuple[str, list[Choice], dict[str, Any]]]:
    """Each candidate's name, overrides and settings. Choosing any replaces the protocol's."""
    chooses = len(points) > 1 or any(choice.key in ("policy", "strategy") for choice in points[0])
    if chooses or not file.candidates:
        return [
            ("+".join(c.label for c in point if c.swept and c.key not in apart), point, {})
            for point in points
        ]
    if not isinstance(file.candidates, dict):
        raise InputError(f"{file.path}: candidates must map each name to its settings.")
    return [
        (name, points[0], _section(values, CANDIDATE_KEYS, f"{file.path}: candidates.{name}"))
        for name, values in file.candidates.items()
    ]


def _section(values: Any, keys: Sequence[str], where: str) -> dict[str, Any]:
    if not isinstance(values := values or {}, dict):
        raise InputError(f"{where} must be a map with the keys {', '.join(keys)}.")
    for key in values:
        if (top := key.split(".")[0]) not in keys:
            raise InputError(f"{where}.{key} is not a known key. {choices(top, list(keys))}")
    return values


def _with_keys(base: dict[str, Any], point: list[Choice], bases: list[Any]) -> dict[str, Any]:
    """A key that only some candidates have, such as `strategy.decay`, goes to those alone."""
    config = deepcopy(base)
    keyed = [choice for choice in point if not is_group(choice.key)]
    wanted = [c for c in keyed if holds(base, c.key) or not any(holds(b, c.key) for b in bases)]
    for choice in wanted:
        if not choice.literal:
            assign(config, choice.key, choice.value)
    return resolve(config) | {choice.key: choice.value for choice in wanted if choice.literal}


def _candidate(config: Mapping[str, Any], options: Mapping[str, str]) -> Candidate:
    return Candidate(
        options={group: options[group] for group in ("policy", "strategy")},
        policy=config["policy"],
        strategy=config["strategy"],
        control=parse(ControlSettings, config["control"], "control."),
    )


def _rig(config: Mapping[str, Any], options: Mapping[str, str]) -> Rig:
    return Rig(
        options={group: options[group] for group in ("robot", "transport")},
        simulated=hasattr(target_class(config["transport"], "transport"), "stage"),
        robot=parse(Robot, config["robot"], "robot.").model_dump(
            mode="json", exclude_defaults=True
        ),
        transport=config["transport"],
        guard=parse(GuardSettings, config["guard"], "guard."),
        record=parse(RecordSettings, config["record"], "record."),
    )


def _protocol(file: ProtocolFile, config: Mapping[str, Any], candidates: list[str]) -> Protocol:
    changes = {key: config[key] for key in PROTOCOL_KEYS if config[key] is not None}
    stand_in = {"instruction": changes["instruction"]} if "instruction" in changes else {}
    values = parse(Protocol, stand_in | file.values, f"{file.path}: ").model_dump()
    for condition in values["conditions"]:
        condition |= {key: None for key in changes if key in condition}
        if condition["picture"]:
            condition["picture"] = _picture(file.path, condition["picture"])
    protocol = parse(Protocol, values | changes, "")
    if protocol.baseline not in (None, *candidates):
        remedy = choices(str(protocol.baseline), candidates)
        raise InputError(f"{file.path}: baseline is not a candidate. {remedy}")
    return protocol


def _picture(protocol: Path, name: str) -> str:
    from PIL import Image

    path = (protocol.parent / name).resolve()
    try:
        Image.open(path).close()
    except (OSError, Image.DecompressionBombError) as error:
        raise InputError(f"{protocol}: picture {name} cannot be opened: {error}.") from None
    return str(path)
