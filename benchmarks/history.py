"""Whether cost grows with history: late in a long campaign, and in a store of 100,000 trials.

python -m benchmarks.history
"""

import random
import shutil
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import mean, median
from unittest.mock import patch

import psutil
from rich.console import Console

from benchmarks.processes import program
from eva.campaign.run import run_campaign
from eva.core.display import Display
from eva.design.sweep import plan_jobs
from eva.rollout.rollout import Rollout
from eva.runtime.loop import MotionEnd
from eva.store.events import TrialRecord
from eva.store.index import COUNTS, MEASURES, write_trials

QUERY = "select candidate, count(*), avg(success::int) from trials group by all"


def run_without_trials(store, trials):
    """The real runner, with a trial that takes no time. Returns when each began, and the memory."""
    began, megabytes, process = [], [], psutil.Process()

    def trial(*_):
        began.append(time.perf_counter())
        megabytes.append(process.memory_info().rss / 1e6)
        metrics = {key: random.random() for key in MEASURES} | dict.fromkeys(COUNTS, 1)
        return TrialRecord(ending="finished", reached=random.randrange(4), metrics=metrics)

    overrides = ["strategy=sync,rtc", f"blocks={trials // 2}", "stop_early=false", "workers=1"]
    (job,) = plan_jobs([*overrides, f"store={store}"], multirun=True)
    ready = patch.object(Rollout, "prepare", lambda *_: MotionEnd("finished", 0))
    with ready, patch("eva.rollout.trial.record_trial", trial):
        campaign = run_campaign(job, Display(Console(quiet=True))).campaign
    return campaign, began, megabytes


def seconds(*argv):
    began = time.perf_counter()
    subprocess.run(argv, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - began


def start_s(store):
    tiny = ["blocks=1", "time_limit_s=0.1", "record.video=false", "mlflow.uri=none"]
    return median(seconds(program("eva-campaign"), *tiny, f"store={store}") for _ in range(5))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        _, began, megabytes = run_without_trials(Path(scratch, "long"), 5050)
        for at in (50, 5000):
            costs = [1000 * (began[i + 1] - began[i]) for i in range(at - 40, at + 40)]
            print(
                f"Around trial {at}: median {median(costs):.2f} ms, mean {mean(costs):.2f} ms, "
                f"{megabytes[at]:.0f} MB"
            )
        large = Path(scratch, "large")
        campaign = run_without_trials(large, 500)[0]
        write_trials(campaign)
        for copy in range(199):
            shutil.copytree(campaign.path, large / f"20000101-000000-{copy:06x}")
        for cache in large.glob("*/views/trials.parquet"):
            cache.unlink()
        sql = (program("eva"), "sql", QUERY, "--store", large)
        print(f"100,000 trials: {seconds(*sql):.1f} s to build the caches, once")
        print(f"A grouped query: {median(seconds(*sql) for _ in range(5)):.2f} s")
        small_s, large_s = start_s(Path(scratch, "small")), start_s(large)
        print(f"A one-trial campaign: {small_s:.2f} s in a new store, {large_s:.2f} s in that one")
