"""Reads the aggregate that vla-eval writes for each benchmark."""

from collections import Counter
from pathlib import Path
from typing import Any

from pydantic import BaseModel, StrictInt, ValidationError

from eva.core.errors import InputError
from eva.results.sheets import MAX_TRIALS, Record, Tell, as_text

_MODEL_FAILED = "model_act"  # any other reason is a fault of the link or of the environment


class _VlaEpisode(BaseModel):
    episode_id: StrictInt
    metrics: dict[str, Any]
    task_idx: int | None = None  # tells apart tasks that have one name
    failure_reason: str | None = None


class _VlaTask(BaseModel):
    task: str
    episodes: list[_VlaEpisode]


class _Aggregate(BaseModel):
    benchmark: str
    tasks: list[_VlaTask]
    seed: int | None = None
    partial: bool = False


def is_aggregate(info: Any) -> bool:
    return isinstance(info, dict) and {"benchmark", "tasks"} <= info.keys()


def read_aggregate(path: Path, info: Any, label: str, tell: Tell) -> list[Record]:
    """Episodes pair by benchmark, task, seed and number, which are what set a start there."""
    try:
        found = _Aggregate.model_validate(info)
    except ValidationError as error:
        first = error.errors()[0]
        fault = f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
        raise InputError(f"{path} is not vla-eval's aggregate: {fault}.") from None
    records, voids = [], Counter[str]()
    for task in found.tasks:
        name = as_text([[f"{found.benchmark}: {task.task}"]])[0][0]
        twins = len({episode.task_idx for episode in task.episodes}) > 1
        for episode in task.episodes:
            where = f"{path}, episode {episode.episode_id} of {name}"
            if episode.failure_reason not in (None, "", _MODEL_FAILED):
                voids[f"{episode.failure_reason!r:.40}"] += 1
                continue
            if (success := episode.metrics.get("success")) not in (True, False):
                raise InputError(f"{where} has {success!r:.40} as its success, not true or false.")
            block = f"{episode.episode_id}" + f" of seed {found.seed}" * (found.seed is not None)
            own = name + f" ({episode.task_idx})" * twins
            records.append(Record(where, label, bool(success), block=block, task=own))
    if not 0 < len(records) <= MAX_TRIALS:
        raise InputError(f"{path} has {len(records):,} scored episodes, not 1 to {MAX_TRIALS:,}.")
    if voids:
        reasons = ", ".join(f"{count} for {reason}" for reason, count in voids.items())
        tell(f"{path} has void episodes, which vla-eval counts as failures: {reasons}.")
    if found.partial:
        tell(f"{path} is of a run that did not finish.")
    return records
