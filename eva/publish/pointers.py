"""Where a trial is found in the views. Cheap: it reads two small files, and imports no MLflow."""

import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from eva.store.campaign import Campaign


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
    """The MLflow `uri` (null for the store's own), and the ids of the `runs` there."""
    return campaign.views / "mlflow.json"


def local_mlflow(campaign: Campaign) -> Path:
    return campaign.path.parent / "mlflow.db"


def pointers(campaign: Campaign, trial_number: int) -> Pointers:
    uri = run = dataset = episode = None
    with suppress(OSError, ValueError, LookupError):
        tracked = json.loads(runs_path(campaign).read_bytes())
        if tracked["uri"] or local_mlflow(campaign).exists():
            uri = tracked["uri"] or f"sqlite:///{local_mlflow(campaign)}"
            run = tracked["runs"][f"trial/{trial_number}"]
    with suppress(OSError, ValueError, pa.ArrowInvalid):
        listing = dataset_path(campaign) / "meta/episodes/chunk-000/file-000.parquet"
        with listing.open("rb") as file:
            trials = pq.ParquetFile(file).read(["trial"])["trial"].to_pylist()
        dataset = dataset_path(campaign)
        episode = trials.index(trial_number)
    return Pointers(uri, run, dataset, episode)
