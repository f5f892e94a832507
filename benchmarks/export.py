"""The time and memory of `eva export`, as the number of episodes grows.

    python benchmarks/export.py [EPISODES ...]

A few real simulated trials, with all their cameras, are repeated to fill a campaign.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

from eva.campaign import resuming
from eva.campaign.schedule import Schedule
from eva.store import events
from eva.store.campaign import Campaign
from eva.store.store import Store

BIN = Path(sys.executable).parent
SAMPLE = ("-m", "strategy=sync,rtc", "campaign=pick_place", "blocks=2", "seed=1", "mlflow.uri=none")
FACTS = ("ending", "duration_s", "reached", "marks_s", "metrics")


def repeated(sample: Campaign, store: Store, episodes: int) -> Campaign:
    design = Schedule(sample).analysis.design.with_protocol(blocks=episodes, stop_early=False)
    campaign = resuming.create(store, design, "repeated", "", "campaign")
    schedule = Schedule(campaign)
    for trial in islice(cycle(sample.ledger.trials.values()), episodes):
        plan = schedule.next()
        assert plan
        number = resuming.start_trial(campaign, design, plan)
        shutil.copytree(sample.trial_path(trial.number), campaign.trial_path(number))
        campaign.log(events.TrialEnded(trial=number, **{key: getattr(trial, key) for key in FACTS}))
    return campaign


def measure(*arguments: str | Path) -> str:
    began = time.monotonic()
    process = subprocess.Popen([BIN / "eva", "export", *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    wall_s, cpu_s = time.monotonic() - began, usage.ru_utime + usage.ru_stime
    return f"{wall_s:6.1f} s, {cpu_s:5.1f} CPU s, {usage.ru_maxrss / 1024:4.0f} MB"


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        argv = [str(BIN / "eva-campaign"), *SAMPLE, f"store={folder / 'sample'}"]
        subprocess.run(argv, check=True, stdout=subprocess.DEVNULL)
        sample = Store(folder / "sample").find()
        for episodes in map(int, sys.argv[1:] or (100, 1000, 3000)):
            store = Store(folder / str(episodes))
            trials = repeated(sample, store, episodes).ledger.trials.values()
            frames = sum(trial.metrics["frames"] or 0 for trial in trials)
            for version in ("v3.0", "v2.1"):
                cost = measure(store.root / version, "--format", version, "--store", store.root)
                print(f"{episodes:5} episodes, {frames:7} frames, {version}: {cost}", flush=True)
            shutil.rmtree(store.root)


if __name__ == "__main__":
    main()
