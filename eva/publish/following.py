"""Writes the dataset and MLflow in batches while trials run, so that little is left for the end."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from eva.core.display import Display
from eva.core.errors import EvaError
from eva.core.hosted_part import HostedPart
from eva.design.job import Options
from eva.design.locked import Design
from eva.publish import destinations
from eva.publish.dataset.own import refresh_dataset
from eva.publish.mlflow.tracking import prepare, track
from eva.publish.pointers import dataset_path
from eva.store.arrow import without_pandas
from eva.store.campaign import Campaign

FIRST_S = 10.0  # a shorter campaign starts no process for its dataset
PAUSE_S = 2.0
MLFLOW_S = 20.0  # its runs are worked out beside the trials, and so less often


class DatasetFollower:
    """In a process of its own: on a thread it would only take its time from the trials."""

    def __init__(self) -> None:
        self._campaign: Campaign | None = None
        without_pandas()

    def refresh(self, path: str) -> list[str]:
        """Returns the warnings."""
        self._campaign = campaign = self._campaign or Campaign(Path(path))
        warnings: list[str] = []
        with campaign.updating("dataset"):
            refresh_dataset(campaign, dataset_path(campaign), warnings.append)
        return warnings


@contextmanager
def following(campaign: Campaign, options: Options, display: Display) -> Iterator[None]:
    """For trials that leave a core free. A fault ends it in silence, and `publish` reports that."""
    stop, writing = threading.Event(), threading.Lock()
    host = HostedPart(f"{__name__}:{DatasetFollower.__name__}", "The dataset's writer")
    own = Campaign(campaign.path)  # the runner's is for its thread alone
    uri = options.mlflow.uri or destinations.mlflow_uri(campaign)

    def keep_dataset() -> None:
        logged, said, pause_s = 0, set[str](), FIRST_S
        while not stop.wait(pause_s):
            with writing:
                if not stop.is_set() and logged < (logged := campaign.log_size):
                    if host.process is None:
                        host.start()
                    for warning in {*host.call("refresh", str(own.path), timeout_s=None)} - said:
                        said.add(warning)
                        display.warn(warning)
            pause_s = PAUSE_S

    def keep_mlflow() -> None:
        prepare(own, uri)
        pause_s = MLFLOW_S
        while not stop.wait(pause_s):
            began, design = time.monotonic(), Design.of(own)
            track(own, uri, expected=design.protocol.blocks * len(design.candidates))
            pause_s = max(MLFLOW_S, 10 * (time.monotonic() - began))

    for work in (keep_dataset, keep_mlflow) if uri != destinations.OFF else (keep_dataset,):
        threading.Thread(target=_quietly, args=(work,), name="views", daemon=True).start()
    try:
        yield
    finally:
        stop.set()
        try:
            with writing:  # the batch that is under way would otherwise be written twice
                pass
        finally:
            host.close()


def _quietly(work: Callable[[], None]) -> None:
    with suppress(EvaError, OSError):
        work()
