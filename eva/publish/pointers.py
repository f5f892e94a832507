"""Where a trial is found in the views. Cheap: it reads two small files, and imports no MLflow."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

import pyarrow as pa
import pyarrow.parquet as pq

from eva.core.errors import StoreError
from eva.publish.dataset.formats import EPISODES
from eva.store.campaign import Campaign
from eva.store.disk import read_json


@dataclass(frozen=True)
class Pointers:
    """None stands for what does not exist."""

    mlflow_uri: str | None
    mlflow_run: str | None
    dataset: Path | None
    episode: int | None


def dataset_path(campaign: Campaign) -> Path:
    return campaign.views / "dataset"


def runs_path(campaign: Campaign) -> Path:
    return campaign.views / "mlflow.json"


def tracked(campaign: Campaign) -> dict[str, Any]:
    """What MLflow was last told, or nothing.

    That is its `uri` (null for the store's own), the `experiment` and its `name`, and the ids of
    the `runs`.
    """
    with suppress(StoreError, TypeError, ValueError):
        return dict(read_json(runs_path(campaign)))
    return {}


def local_mlflow(campaign: Campaign) -> Path:
    return campaign.root / "mlflow.db"


def sqlite_uri(database: Path) -> str:
    return f"sqlite:///{quote(str(database))}"


def dataset_trials(campaign: Campaign) -> list[int]:
    """The trial behind each episode of the campaign's dataset."""
    with suppress(OSError, pa.ArrowInvalid), (dataset_path(campaign) / EPISODES).open("rb") as file:
        return list(pq.ParquetFile(file).read(["trial"])["trial"].to_pylist())
    return []


def pointers(campaign: Campaign, trial_number: int) -> Pointers:
    uri = run = None
    with suppress(LookupError):
        last = tracked(campaign)
        if last["uri"] or local_mlflow(campaign).exists():
            uri = last["uri"] or sqlite_uri(local_mlflow(campaign))
            run = last["runs"][f"trial/{trial_number}"]
    trials = dataset_trials(campaign)
    episode = trials.index(trial_number) if trial_number in trials else None
    return Pointers(uri, run, dataset_path(campaign) if trials else None, episode)
