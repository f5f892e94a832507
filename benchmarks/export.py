"""The time and memory of `eva export`: plain, `--like` and `--with`, and beside ffmpeg.

    python benchmarks/export.py [EPISODES ...] [--encoded EPISODES]

A few real simulated trials, with all their cameras, are repeated to fill a campaign.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, islice
from pathlib import Path

from eva.campaign import locking
from eva.campaign.schedule import Schedule
from eva.publish.dataset.videos import ENCODERS
from eva.rollout.log import start_trial
from eva.store import events
from eva.store.campaign import Campaign
from eva.store.kinds import Kind
from eva.store.store import Store

BIN = Path(sys.executable).parent
SAMPLE = ("-m", "strategy=sync,rtc", "campaign=pick_place", "blocks=2", "seed=1", "mlflow.uri=none")
FACTS = ("ending", "duration_s", "reached", "marks_s", "metrics")


def repeated(sample: Campaign, store: Store, episodes: int) -> Campaign:
    design = Schedule(sample).analysis.design.with_protocol(blocks=episodes, stop_early=False)
    campaign = locking.create(store, design, "repeated", "", Kind.CAMPAIGN)
    schedule = Schedule(campaign)
    for trial in islice(cycle(sample.ledger.trials.values()), episodes):
        plan = schedule.next()
        assert plan
        number = start_trial(campaign, design, plan)
        shutil.copytree(sample.trial_path(trial.number), campaign.trial_path(number))
        campaign.log(events.TrialEnded(trial=number, **{key: getattr(trial, key) for key in FACTS}))
    return campaign


def measure(title: str, commands: list[list[str | Path]]) -> None:
    """Run the commands, one on each core at a time."""

    def run(command: list[str | Path]) -> tuple[float, float]:
        quiet = os.environ | {"SVT_LOG": "1"}
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, env=quiet) as process:
            _, status, usage = os.wait4(process.pid, 0)
        assert status == 0
        return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024

    began = time.monotonic()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        cpu_s, megabytes = zip(*pool.map(run, commands), strict=True)
    cost = f"{time.monotonic() - began:6.1f} s, {sum(cpu_s):6.1f} CPU s, {max(megabytes):4.0f} MB"
    print(f"{title:42}{cost}", flush=True)


def export(title: str, store: Store, out: str, *flags: str | Path) -> Path:
    measure(title, [[BIN / "eva", "export", store.root / out, "--store", store.root, *flags]])
    return store.root / out


def copied(store: Store, episodes: int) -> None:
    """With videos that need no encoding."""
    title, half = f"{episodes:5} episodes", episodes // 2
    plain = export(f"{title}, plain", store, "plain")
    (plain / "meta/eva.json").unlink()  # as if another program had recorded it
    export(f"{title}, --like", store, "like", "--like", plain)
    first = export(f"{half:5} episodes, plain", store, "first", f"--where=trial <= {half}")
    (first / "meta/eva.json").unlink()
    export(
        f"{title}, --with half of them", store, "with", "--with", first, f"--where=trial > {half}"
    )


def encoded(store: Store, episodes: int) -> None:
    """To AV1, as LeRobot records by default."""
    other = export(f"{episodes:5} episodes, plain", store, "plain")
    info = json.loads((other / "meta/info.json").read_bytes())
    for feature in info["features"].values():
        feature.get("info", {})["video.codec"] = "av1"
    (other / "meta/info.json").write_text(json.dumps(info))
    export(f"{episodes:5} episodes, --like in AV1", store, "like", "--like", other)
    encoder, options = ENCODERS["av1"]
    flags = ["-c:v", encoder, *(word for key in options for word in (f"-{key}", options[key]))]
    commands: list[list[str | Path]] = [
        ["ffmpeg", "-nostdin", "-v", "error", "-i", video, *flags, store.root / f"{number}.mp4"]
        for number, video in enumerate(other.rglob("*.mp4"))
    ]
    measure(f"{len(commands):5} videos, by ffmpeg alone", commands)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("episodes", type=int, nargs="*", default=[100, 1000])
    parser.add_argument("--encoded", type=int, default=40, help="episodes to encode again")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        argv = [str(BIN / "eva-campaign"), *SAMPLE, f"store={folder / 'sample'}"]
        subprocess.run(argv, check=True, stdout=subprocess.DEVNULL)
        sample, store = Store(folder / "sample").find(), Store(folder / "repeated")
        for study, episodes in [
            *((copied, n) for n in options.episodes),
            (encoded, options.encoded),
        ]:
            if episodes:
                repeated(sample, store, episodes)
                study(store, episodes)
                shutil.rmtree(store.root)


if __name__ == "__main__":
    main()
