"""A campaign as MLflow runs: one for itself, one for each candidate, and one for each trial.

A run takes MLflow many transactions, so a large campaign gets a table for each candidate instead.
"""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache
from pathlib import PurePath
from typing import Any

from eva.design.locked import flatten
from eva.publish import destinations
from eva.publish.dataset.card import describe
from eva.publish.dataset.formats import EPISODES
from eva.publish.pointers import dataset_path, dataset_trials
from eva.publish.report.text import plain, shareable
from eva.results.entrants import weights_names
from eva.results.figures import Figures
from eva.results.results import Results
from eva.store.campaign import Campaign
from eva.store.index import NOT_IMPORTED, trials_table
from eva.store.ledger import Trial
from eva.store.tables import read_parquet
from eva.store.weights import weights_ids

NOTE = "mlflow.note.content"  # Markdown, shown at the top of a run's page
MAX_TEXT = 5000  # MLflow refuses values not much longer
MAX_KEY = 250
MOST_TRIAL_RUNS = 200
# What a correction can take away again.
TRANSIENT_TAGS = {"beats", "group", "caveat", "episode", "tag", "note", "void_cause"}
TRANSIENT_METRICS = {
    *("success", "success_s", "success_rate", "success_low", "success_high", "successes_per_hour"),
    *("score", "mean_score", "score_low", "score_high", "mean_time_s", "median_time_s"),
    *("starved_ticks", "seam_step_rad", "mean_reward", "broke_off", "mean_steps", "median_steps"),
}
_NOT_LISTED = ("campaign", "campaign_name", "kind", "started_at")  # in a candidate's table
# A robot's kinematic chain and topic maps would bury every other parameter.
_BULK = tuple(f"robot.{key}" for key in ("chain", "topics", "sim", "groups", "doubts"))


@dataclass(frozen=True)
class Input:
    """A dataset, in MLflow's terms."""

    name: str
    digest: str  # at most 36 characters
    source_type: str
    source: str  # JSON


@dataclass(frozen=True)
class Run:
    """What a run should hold. MLflow fixes a parameter for good, so what can change is a tag."""

    key: str  # unique within its campaign
    parent: str | None
    name: str
    start_ms: int
    end_ms: int
    params: Mapping[str, str]
    metrics: Mapping[str, float]
    tags: Mapping[str, str]
    inputs: tuple[Input, ...] = ()
    status: str = "FINISHED"
    table: str | None = None  # JSON, as MLflow's `log_table` writes it


def summary_runs(campaign: Campaign, *, shared: bool, tables: bool) -> list[Run]:
    """The campaign's, then its candidates'. `shared` says that other people may read them."""
    results, inputs = Results.revealed(campaign), _inputs(campaign, shared=shared)
    listed = _tables(campaign) if tables else {}
    ids = weights_ids(results.campaign)
    names = weights_names([campaign])
    weights = {name: {"weights": id_, "weights_name": names.get(id_)} for name, id_ in ids.items()}
    # A screen's figures are no result, but its trials need a parent.
    screened = {each.name: replace(each, trials=[]) for each in results.screened}
    candidates = (
        _candidate_run(results, figures, inputs, weights.get(figures.name, {}))
        for figures in (screened | {each.name: each for each in results.candidates}).values()
    )
    return [
        _campaign_run(results, inputs),
        *(replace(run, table=listed.get(run.name)) for run in candidates),
    ]


def trial_runs(campaign: Campaign, trials: Iterable[Trial]) -> Iterator[Run]:
    episodes, shared = _episodes(campaign), _shared_tags(campaign, "trial")
    said = {name: event.caveat for name, event in campaign.ledger.handshakes.items()}
    for trial in trials:
        tags = {"episode": episodes.get(trial.number), "caveat": said.get(trial.candidate)}
        yield _trial_run(trial, shared | tags, () if campaign.kind.recorded else NOT_IMPORTED)


def trial_key(number: int) -> str:
    return f"trial/{number}"


def _episodes(campaign: Campaign) -> dict[int, int]:
    return {number: index for index, number in enumerate(dataset_trials(campaign))}


def _tables(campaign: Campaign) -> dict[str, str]:
    """Each candidate's rows of the SQL view `trials`, less the columns that no trial has."""
    table, episodes = trials_table(campaign), _episodes(campaign)
    names = [n for n in table.column_names if table[n].null_count < len(table)]
    columns = {name: table[name].to_pylist() for name in names if name not in _NOT_LISTED}
    columns["flags"] = [", ".join(flags) for flags in columns["flags"]]
    columns["episode"] = [episodes.get(number) for number in columns["trial"]]
    shown = cache(shareable)
    for name, values in columns.items():
        if any(isinstance(value, str) for value in values):
            columns[name] = [value and shown(value) for value in values]
    rows, candidates = defaultdict(list), table["candidate"].to_pylist()
    for candidate, row in zip(candidates, zip(*columns.values(), strict=True), strict=True):
        rows[candidate].append(row)
    return {name: json.dumps({"columns": [*columns], "data": own}) for name, own in rows.items()}


def _campaign_run(results: Results, inputs: tuple[Input, ...]) -> Run:
    campaign, dump = results.campaign, results.design.dump()
    budget, pushed = dump["protocol"].pop("blocks"), destinations.last_push(campaign)
    del dump["rig"]["simulated"]
    for condition in dump["protocol"]["conditions"]:
        if condition.get("picture"):  # eva made its path absolute
            condition["picture"] = PurePath(condition["picture"]).name
    tags = {
        "verdict": results.headline,
        "gate": results.gate,
        "selected": results.selected,
        "caveat": " ".join(results.caveats),
        "command": campaign.header["command"],
        "eva_version": campaign.header["eva_version"],
        "hub.repo_id": pushed.get("repo_id"),
        "hub.commit": pushed.get("commit"),
        NOTE: describe(results),
    }
    return Run(
        "campaign",
        None,
        campaign.name,
        *_span(campaign),
        params=_params({**dump["protocol"], **dump["rig"]}),
        metrics={
            "budget": budget,
            "blocks": len(campaign.ledger.blocks),
            "trials": len(results.ended),
            "voids": sum(
                len(figures.voids) for figures in (*results.candidates, *results.screened)
            ),
        },
        tags=_texts(_shared_tags(campaign, "campaign") | tags),
        inputs=inputs,
    )


def _candidate_run(
    results: Results, figures: Figures, inputs: tuple[Input, ...], weights: Mapping[str, Any]
) -> Run:
    campaign, name = results.campaign, figures.name
    known = {name: event.identity for name, event in campaign.ledger.handshakes.items()}
    tags = {
        "candidate": name,
        "beats": ", ".join(str(pair.loser) for pair in results.contests if pair.winner == name),
        "gate": next((pair.gate for pair in results.contests if pair.b == name), None),
        "group": figures.letters,
        "identity": known.get(name),
        **weights,
        "caveat": " ".join(results.caveats),
        NOTE: plain(" ".join([results.verdict, *results.caveats])),
    }
    return Run(
        f"candidate/{name}",
        "campaign",
        name,
        *_span(campaign),
        params=_params(results.design.dump()["candidates"].get(name, {})),
        metrics=figures.summary(),
        tags=_texts(_shared_tags(campaign, "candidate") | tags),
        inputs=inputs,
    )


def _trial_run(trial: Trial, tags: Mapping[str, Any], unknown: tuple[str, ...]) -> Run:
    def facts(*keys: str) -> dict[str, Any]:
        return {key: getattr(trial, key) for key in keys if key not in unknown}

    fixed = facts("block", "candidate", "condition", "instruction", "seed", "scene_seed")
    said = facts("ending", "status", "tag", "note", "void_cause", "error")
    outcome = facts("success", "score", "success_s", "duration_s")
    marked = {"practice": trial.practice or None, "flags": ", ".join(trial.flags)}
    return Run(
        trial_key(trial.number),
        f"candidate/{trial.candidate}",
        str(trial.number),
        *_times(trial),
        params=_texts({**fixed, **trial.options}),
        metrics={k: float(v) for k, v in {**trial.metrics, **outcome}.items() if v is not None},
        tags=_texts({**tags, **marked, **said}),
        status="KILLED" if trial.status == "void" else "FINISHED",
    )


def _shared_tags(campaign: Campaign, level: str) -> dict[str, Any]:
    return {"level": level, "simulated": campaign.simulated}


def _inputs(campaign: Campaign, *, shared: bool) -> tuple[Input, ...]:
    inputs, folder = [], dataset_path(campaign)
    if (folder / EPISODES).exists():
        listed = read_parquet(folder / EPISODES)  # its bytes also tell in what batches it grew
        facts = listed.select([n for n in listed.column_names if "/" not in n]).to_pydict()
        digest = hashlib.sha256(repr((listed.column_names, facts)).encode()).hexdigest()[:12]
        place = str(folder.relative_to(campaign.root)) if shared else folder.as_uri()
        inputs.append(Input(campaign.id, digest, "local", json.dumps({"uri": place})))
    if pushed := destinations.last_push(campaign):
        source = json.dumps({"path": pushed["repo_id"], "revision": pushed["commit"]})
        inputs.append(Input(pushed["repo_id"], pushed["commit"][:12], "hugging_face", source))
    return tuple(inputs)


def _params(config: Mapping[str, Any]) -> dict[str, str]:
    values = {key.removeprefix("options."): value for key, value in flatten(config)}
    return _texts({key: value for key, value in values.items() if not key.startswith(_BULK)})


def _texts(values: Mapping[str, Any]) -> dict[str, str]:
    """As MLflow takes them: short strings, under keys of few kinds of character."""
    texts = {}
    for key, value in values.items():
        if value not in (None, "", []):
            name = "".join(c if c.isalnum() or c in "_-. " else "_" for c in key)
            text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            texts[name[:MAX_KEY]] = shareable(text)[:MAX_TEXT]
    return texts


def _span(campaign: Campaign) -> tuple[int, int]:
    start_ms = _milliseconds(campaign.header["created"])
    last = campaign.ledger.last
    return start_ms, max(_times(last)[1], start_ms) if last else start_ms


def _times(trial: Trial) -> tuple[int, int]:
    start_ms = _milliseconds(trial.started_at)
    return start_ms, start_ms + round(1000 * trial.duration_s)


def _milliseconds(moment: str) -> int:
    return round(1000 * datetime.fromisoformat(moment).timestamp())
