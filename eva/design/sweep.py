"""From a command line to campaigns: which swept keys make candidates, and which make campaigns."""

import shlex
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from eva.core.credentials import is_secret
from eva.core.errors import InputError
from eva.core.settings import choices, parse
from eva.core.text import redact, redact_command
from eva.design.budget import with_budget
from eva.design.candidates import Entry, list_entries, make_candidates
from eva.design.compose import Composer, resolve
from eva.design.environment import check_endpoint, own_protocol
from eva.design.job import Job, Options
from eva.design.latencies import with_measured_latencies
from eva.design.locked import Candidate, Design, Rig
from eva.design.overrides import CANDIDATE_KEYS, COMPARED_KEYS, Choice, expand
from eva.design.pictures import read_picture
from eva.design.protocol import IN_POINTS, Protocol
from eva.design.protocol_file import ProtocolFile, find_protocol, read_protocol, section
from eva.design.rig import RIG_KEYS, make_rig
from eva.design.shortlist import SHORTLIST_KEYS, Rank, with_shortlist
from eva.design.stored_baseline import with_stored_baseline

DEMO = "conveyor"  # the default protocol, in whose place an environment has its own task
PROTOCOL_KEYS = (
    *("instruction", "blocks", "seed", "first_seed", "time_limit_s"),
    *("endpoint", "stop_early", "baseline", "margin"),
    *("goal", "trials", "confirm_share", "precision"),
)
KEYS = (*CANDIDATE_KEYS, *RIG_KEYS, "campaign", *PROTOCOL_KEYS, "split_by", *Options.model_fields)
KEYS += SHORTLIST_KEYS


def plan_jobs(
    arguments: Sequence[str],
    *,
    multirun: bool = False,
    command: str = "",
    composer: Composer | None = None,
    given: Mapping[str, object] | None = None,
    rank: Rank | None = None,
) -> list[Job]:
    """One job for each campaign that the overrides describe. Nothing is opened or written.

    `given` names the candidates in place of the protocol, each with its policy object or None.
    `rank` is needed for a shortlist.
    """
    hydra, command = composer or Composer(), command or shlex.join(["eva-campaign", *arguments])
    splits = [text for text in arguments if text.lstrip("+").startswith("split_by=")]
    split_by = {key.strip("[] ") for text in splits for key in text.partition("=")[2].split(",")}
    others = [text for text in arguments if text not in splits]
    grid = expand(others, multirun, hydra.loader, hydra.is_group)
    for choice in grid[0]:
        if not choice.group:
            _refuse_unknown(choice.key)
    for choice in grid[0]:
        if choice.swept and is_secret(choice.key, choice.label):
            raise InputError(
                f"{choice.typed} is a secret, and a swept value becomes a name. "
                "Quote a value that holds a comma, or name each candidate with candidates.NAME."
            )
    swept = [choice.typed for choice in grid[0] if choice.swept]
    for key in split_by.difference(swept):
        raise InputError(f"split_by={key} is not a swept key. {choices(key, swept)}")
    apart = {k for k in swept if k in split_by or k.split(".")[0] not in COMPARED_KEYS}
    campaigns = defaultdict(list)
    for point in grid:
        campaigns[" ".join(f"{c.typed}={c.label}" for c in point if c.typed in apart)].append(point)
    return [
        _job(hydra, points, apart, label, command, given or {}, rank)
        for label, points in campaigns.items()
    ]


def _refuse_unknown(key: str) -> None:
    if key.startswith("candidates"):
        raise InputError(f"{key} is not a known key. Write candidates.NAME.policy.KEY=VALUE.")
    if (top := key.split(".")[0]) not in KEYS:
        raise InputError(f"{top} is not a known key. {choices(top, list(KEYS))}")


def _job(
    hydra: Composer,
    points: list[list[Choice]],
    apart: set[str],
    label: str,
    command: str,
    given: Mapping[str, object],
    rank: Rank | None,
) -> Job:
    shared = Entry("", [choice for choice in points[0] if not choice.candidate], {})
    named = [choice.label for choice in shared.choices if choice.key == "campaign"]
    file = read_protocol(find_protocol(named[0] if named else shared.base(hydra)[0]["campaign"]))
    preset = section(file.rig, RIG_KEYS, f"{file.path}: rig")
    preset = preset | {f"tags.{name}": tag for name, tag in file.tags.items()}
    entries = list_entries(file, preset, points, apart, list(given))
    config, options = entries[0].config(hydra, entries)
    text = repr(config)
    for key in config:  # one of the user's own is welcome where another key refers to it
        if f"${{{key}" not in text:
            if key not in KEYS and hydra.is_group(key):
                raise InputError(f"Begin each file in {key}/ with the line `# @package _global_`.")
            _refuse_unknown(key)
    rig = make_rig(hydra, config, options)
    if rig.environment and not named and config["campaign"] == DEMO:
        file = replace(file, path=Path(f"{rig.options['robot']}.yaml"), values={})
    values = resolve(config, *PROTOCOL_KEYS, *SHORTLIST_KEYS, *Options.model_fields)
    values |= {choice.key: choice.value for choice in shared.choices if choice.literal}
    baseline = values.get("baseline") or file.values.get("baseline")
    if rank and (listed := with_shortlist(file, values | {"baseline": baseline}, rig, rank)):
        entries = list_entries(listed, preset, points, apart, list(given))
        if [entry.name for entry in entries] != list(listed.candidates):
            raise InputError("shortlist gives the candidates, so none can be chosen or swept too.")
    screened = (values.get("goal") or file.values.get("goal")) == "select"
    candidates, unlabelled = make_candidates(hydra, entries, rig, baseline, screened=screened)
    settings = parse(Options, {k: v for k, v in values.items() if k in Options.model_fields}, "")
    candidates = {n: with_measured_latencies(c, settings.store) for n, c in candidates.items()}
    clean = [name for name, candidate in candidates.items() if not candidate.perturbation]
    if not baseline and len(clean) == 1 < len(candidates):
        values["baseline"] = clean[0]
    candidates, values, given = with_stored_baseline(candidates, values, file.values, rig, given)
    design = Design(
        protocol=_protocol(file, values, list(candidates), rig), rig=rig, candidates=candidates
    )
    typed = [key for key in PROTOCOL_KEYS if values.get(key) is not None]
    free = rig.simulated and settings.operator in (None, "sim")
    budgeted = with_budget(design, typed, file.values, free=free)
    unnamed = [*_unnamed(entries, candidates, config | values, bool(named))]
    if budgeted:
        design, unnamed = budgeted, [*unnamed, "blocks"]
    stem = file.path.parent.name if file.path.stem == "protocol" else file.path.stem
    design.dump()  # from here on, no message holds its secrets
    extra = " ".join(word for word in label.split(" ") if settings.name or "campaign=" not in word)
    return Job(
        design,
        settings,
        redact(f"{settings.name or stem} {extra}".strip()),
        redact_command(command),
        files=tuple(hydra.files | ({file.path} if file.rig or file.candidates else set())),
        objects={name: policy for name, policy in given.items() if policy is not None},
        unlabelled=unlabelled,
        unnamed=tuple(unnamed),
    )


def _unnamed(
    entries: Sequence[Entry],
    candidates: Mapping[str, Candidate],
    config: Mapping[str, Any],
    campaign_named: bool,
) -> Iterator[str]:
    """The keys that only eva's own defaults have set."""
    demo = any(each.options["policy"] == "demo" for each in candidates.values())
    chosen = ("policy" in {*entry.preset, *dict(entry.groups)} for entry in entries)
    if demo and not all(chosen):
        yield "policy"
    if not (campaign_named or config["campaign"] != "conveyor" or config.get("instruction")):
        yield "campaign"


def _protocol(
    file: ProtocolFile, config: Mapping[str, Any], candidates: list[str], rig: Rig
) -> Protocol:
    changes = {key: config[key] for key in PROTOCOL_KEYS if config.get(key) is not None}
    stand_in = {"instruction": changes["instruction"]} if "instruction" in changes else {}
    given = own_protocol(rig) | stand_in | file.values
    check_endpoint(rig, given | changes)
    values = parse(Protocol, given, f"{file.path}: ").model_dump()
    for condition in values["conditions"]:
        condition |= {key: None for key in changes if key in condition}
        if condition["picture"]:
            condition["picture"] = _picture(file.path, condition["picture"])
    if changes.get("goal", "select") != "select":  # a file's budget went with its own goal
        values |= {"trials": None, "confirm_share": None}
    if "margin" in changes and values["endpoint"] not in IN_POINTS:
        values["endpoint"] = "success"  # a faster candidate must not pass by speed
    protocol = parse(Protocol, values | changes, "")
    if protocol.baseline not in (None, *candidates):
        remedy = choices(str(protocol.baseline), candidates)
        where = "" if "baseline" in changes else f"{file.path}: "
        raise InputError(f"{where}baseline is not a candidate. {remedy}")
    return protocol


def _picture(protocol: Path, name: str) -> str:
    path = (protocol.parent / name).resolve()
    read_picture(path, f"{protocol}: picture {name}")
    return str(path)
