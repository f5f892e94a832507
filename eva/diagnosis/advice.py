"""Which strategies are worth robot time for a policy, from a few of its recorded runs."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from eva.core.errors import InputError, StoreError
from eva.core.interfaces import Strategy
from eva.core.rows import ChunkRow
from eva.core.settings import build, choices, parse
from eva.design.compose import Composer
from eva.design.locked import Design, flatten
from eva.design.overrides import as_overrides, key_of
from eva.diagnosis.chunk_replay import RecordedChunks, Replayed, Replayer
from eva.results.results import Results
from eva.robots.body import space_of
from eva.runtime.settings import PolicySettings
from eva.stats.comparison import AnalysisPlan
from eva.stats.planning import first_guess
from eva.store.campaign import Campaign
from eva.store.disk import read_json, write_json
from eva.store.ledger import Trial
from eva.store.store import Store
from eva.store.tables import matrix, read_table

OPEN_LOOP = "open-loop"  # the store's folder of open-loop checks
CHUNKS = "chunks.json"  # in one check's folder
MOST_TRIALS = 5
STARVED = 0.05  # a share of ticks within this of the least is no worse
STALE_S = 0.15  # likewise, of the observations' age
GAP, _POWER = 0.3, 0.8  # the sweep finds such a gap in success that often
_NOT_CARRIED = ("strategy", "blocks", "resume", "name", "baseline", "margin", "split_by")


@dataclass(frozen=True)
class RecordedRuns:
    """A policy's recorded runs."""

    id: str
    design: Design
    command: str
    candidate: str
    runs: list[RecordedChunks]
    rtc: bool  # it is known to take an RTC prefix
    guided: bool  # these chunks were drawn to agree


def advise(
    store: Store, key: str | None = None, candidate: str | None = None, *, unblind: bool = False
) -> dict[str, Any]:
    """`key` names a campaign or an open-loop check. By default it is the newest of either."""
    source = _find(store, key, candidate, unblind)
    replayer = replayer_of(source.design, source.candidate)
    hydra, rows = Composer(), []
    for name in hydra.options("strategy"):
        strategy = build(hydra.option("strategy", name), "strategy", Strategy)
        found = replayer.replay(strategy, source.runs)
        rows.append({"strategy": name, "needs_rtc": strategy.guided, **_figures(found, strategy)})
    latencies = [ms for run in source.runs for ms in run.latencies_ms]
    apart = [d for run in source.runs for d in run.disagreements(replayer.space, replayer.columns)]
    chunked = any(len(targets) > 1 for run in source.runs for targets in run.targets)
    sweep = _worth_running(rows, source) if chunked else []
    return {
        "source": source.id,
        "candidate": source.candidate,
        "runs": len(source.runs),
        "guided": source.guided,
        "unit": "native" if source.design.rig.signals else "rad",
        "latency_ms": float(np.median(latencies)),
        "max_latency_ms": max(latencies),
        "chunk_ms": 1000 * len(source.runs[0].targets[0]) / replayer.rate_hz,
        "disagreement": float(np.median(apart)) if apart else None,
        "max_disagreement": max(apart, default=None),
        "strategies": rows,
        "sweep": sweep,
        "command": _command(source, sweep) if sweep else None,
    }


def replayer_of(design: Design, candidate: str) -> Replayer:
    policy = design.candidates[candidate].policy
    shared = {key: value for key, value in policy.items() if key in PolicySettings.model_fields}
    settings = parse(PolicySettings, shared, "policy.")
    space = space_of(design.body, settings.actions, settings.state, settings.rate_hz)
    execute = None if settings.execute_ticks == "auto" else settings.execute_ticks
    return Replayer(space, design.body.smooth, settings.rate_hz, execute)


def save_chunks(
    folder: Path, design: Design, command: str, runs: Mapping[str, tuple[RecordedChunks, bool]]
) -> None:
    """Keep an open-loop check's chunks. With each comes whether its policy can do RTC."""
    candidates = {
        name: vars(run)
        | {key: [rows.tolist() for rows in getattr(run, key)] for key in ("targets", "joints")}
        | {"rtc": rtc}
        for name, (run, rtc) in runs.items()
        if run.ticks
    }
    saved = {"design": design.dump(), "command": command, "candidates": candidates}
    write_json(folder / CHUNKS, saved)


def _find(store: Store, key: str | None, candidate: str | None, unblind: bool) -> RecordedRuns:
    checks = {path.parent.name: path for path in store.root.glob(f"{OPEN_LOOP}/*/{CHUNKS}")}
    if key is None:
        ran = (c.id for c in store.campaigns() if c.kind.recorded and not c.kind.demonstrated)
        key = max([*checks, next(ran, "")]) or None
    if key and Path(key).name in checks:
        return _of_check(checks[Path(key).name], candidate)
    campaign = store.find(key)
    if len((results := Results(campaign)).names) > 1:  # advice shows which of them have run
        _ = (results.unblind("eva advise") if unblind else results).ended
    return _of_campaign(campaign, candidate)


def _choose(design: Design, recorded: Sequence[str], candidate: str | None, source: str) -> str:
    """By default one whose chunks were not drawn to agree."""
    if not recorded:
        raise InputError(f"{source} has no trial with a policy's chunks. Run one with eva-debug.")
    if candidate not in (None, *recorded):
        raise InputError(f"{candidate} has no chunks. {choices(str(candidate), [*recorded])}")
    return candidate or min(recorded, key=lambda name: _is_guided(design, name))


def _is_guided(design: Design, name: str) -> bool:
    return bool(build(design.candidates[name].strategy, "strategy").guided)


def _of_check(path: Path, candidate: str | None) -> RecordedRuns:
    saved = read_json(path)
    design = parse(Design, saved["design"], f"{path}: ")
    name = _choose(design, list(saved["candidates"]), candidate, path.parent.name)
    values = saved["candidates"][name]
    rtc = values.pop("rtc")
    arrays = {key: [np.array(rows) for rows in values[key]] for key in ("targets", "joints")}
    runs, guided = [RecordedChunks(**values | arrays)], _is_guided(design, name)
    return RecordedRuns(path.parent.name, design, saved["command"], name, runs, rtc, guided)


def _of_campaign(campaign: Campaign, candidate: str | None) -> RecordedRuns:
    design = Design.of(campaign)
    trials = [
        trial
        for trial in campaign.ledger.trials.values()
        if trial.metrics.get("chunks") and trial.metrics.get("frames") and trial.assisted_s is None
    ]
    # Chunks that were fetched while the robot held say least about one that keeps moving.
    starved = {trial.candidate: trial.metrics.get("starved_ticks") or 0 for trial in trials}
    recorded = sorted(
        (name for name in design.candidates if name in starved), key=starved.__getitem__
    )
    name = _choose(design, recorded, candidate, campaign.id)
    own = sorted((t for t in trials if t.candidate == name), key=lambda t: t.status == "void")
    runs = [run for trial in own[:MOST_TRIALS] for run in _read(campaign, design, trial)]
    if not runs:
        raise InputError(f"No trial of {name} in {campaign.id} has moved and can still be read.")
    same = (n for n in recorded if design.candidates[n].policy == design.candidates[name].policy)
    handshake, command = campaign.ledger.handshakes.get(name), campaign.header["command"]
    rtc = bool(handshake and handshake.rtc) or any(_is_guided(design, n) for n in same)
    return RecordedRuns(campaign.id, design, command, name, runs, rtc, _is_guided(design, name))


def _read(campaign: Campaign, design: Design, trial: Trial) -> Iterator[RecordedChunks]:
    folder, body = campaign.trial_path(trial.number), design.body
    with suppress(StoreError):
        chunks = [ChunkRow(**row) for row in read_table(folder, "chunks").to_pylist()]
        ticks, frames = read_table(folder, "ticks"), read_table(folder, "frames")
        moved = ticks["tick"].filter(ticks["target"].is_valid()).to_pylist()
        # A rig with no robot has a state of another shape than its actions.
        states = body.from_native(matrix(frames["action" if design.rig.signals else "state"]))
        captured_s = frames["captured_s"].to_numpy()
        joints = [states[abs(captured_s - row.captured_s).argmin()] for row in chunks]
        if moved:
            yield RecordedChunks.of(
                chunks, moved, joints, replayer_of(design, trial.candidate).space
            )


def _figures(found: Replayed, strategy: Strategy) -> dict[str, float | None]:
    """A guided strategy's seams depend on how the policy follows its prefix."""
    seams = [] if strategy.guided else found.seam_steps
    return {
        "starved": found.starved_ticks / max(found.starved_ticks + len(found.ages_s), 1),
        "seam_step": max(seams, default=None),
        "inner_step": max(found.inner_steps, default=None),
        "age_ms": 1000 * float(np.mean(found.ages_s)) if found.ages_s else None,
    }


def _worth_running(rows: Sequence[Mapping[str, Any]], source: RecordedRuns) -> list[str]:
    """A replay cannot tell what the task rewards, so each way to win gets its best strategy."""
    plain = [row for row in rows if not row["needs_rtc"] and row["age_ms"] is not None]
    fed = [row for row in plain if row["starved"] <= min(r["starved"] for r in plain) + STARVED]
    freshest = min(fed, key=lambda row: row["age_ms"])
    fresh = [row for row in fed if row["age_ms"] <= freshest["age_ms"] + 1000 * STALE_S]
    smoothest = sorted(
        plain,
        key=lambda row: (row not in fresh, max(row["seam_step"] or 0, row["inner_step"] or 0)),
    )
    # One that waits for each reply never changes its plan in motion, which a still scene rewards.
    waiting = [row for row in plain if row not in fed]
    guided = [row for row in rows if row["needs_rtc"] and source.rtc]
    ran = source.design.candidates[source.candidate].options["strategy"]
    known = [row for row in rows if row["strategy"] == ran]
    chosen = [*known, freshest, smoothest[0], *waiting, *guided]
    sweep = list(dict.fromkeys(row["strategy"] for row in chosen))
    return sweep if len(sweep) > 1 else [row["strategy"] for row in smoothest[:2]]


def _budget(design: Design, sweep: Sequence[str]) -> int:
    """Enough blocks to find `GAP`. The recording's own were only meant for a few trials."""
    protocol = design.protocol
    plan = AnalysisPlan(tuple(sweep), 1, alpha=protocol.alpha, reserve=protocol.reserve)
    needed = first_guess([0.5 - GAP / 2, 0.5 + GAP / 2], _POWER, plan.level)
    return max(needed, protocol.blocks, len(protocol.tasks()))


def _command(source: RecordedRuns, sweep: Sequence[str]) -> str:
    """The command that made the recording, for its one policy, with the strategies swept."""
    candidate = source.design.candidates[source.candidate]
    settings = dict(
        flatten({"policy": candidate.policy, "control": candidate.control.model_dump()})
    )
    settings["policy"] = candidate.options["policy"]
    dropped = (*_NOT_CARRIED, "transport") if source.design.rig.recorded else _NOT_CARRIED
    words: list[str] = []
    with suppress(ValueError):  # hiding a secret took a quote with it
        for word in shlex.split(source.command)[1:]:
            owner, key = key_of(word)
            if word in ("-m", "--multirun", "--preview") or key.split(".")[0] in dropped:
                continue
            if key in settings and (owner or "," in word or "glob:" in word):
                words += as_overrides({key: settings[key]})
            elif not owner:
                words.append(word)
    if source.design.rig.recorded:
        words.append("transport=YOUR_TRANSPORT")
    words += [f"blocks={_budget(source.design, sweep)}", f"strategy={','.join(sweep)}"]
    return shlex.join(["eva-campaign", "-m", *dict.fromkeys(words)])
