"""The main job, which is the README's first command: its time, memory, and gain from workers.

python -m benchmarks.main_job
python -m benchmarks.main_job --beside CHECKOUT

With `--beside`, it runs the main job in turns with the eva in another checkout.
"""

import argparse
import os
import subprocess
import tempfile
import time
from datetime import datetime
from pathlib import Path
from zlib import crc32

from benchmarks.processes import Watched, program
from eva.store.store import Store

MAIN_JOB = ["-m", "strategy=sync,async_blend,ensemble,rtc", "robot=piper", "seed=1"]
BARE = ["stop_early=false", "blocks=200", "record.video=false", "mlflow.uri=none"]
CASES = {
    "the main job": [],
    "all 80 trials, two workers": ["stop_early=false", "workers=2"],
    "all 80 trials, one worker": ["stop_early=false", "workers=1"],
    "800 trials, no video, two workers": [*BARE, "workers=2"],
    "800 trials, no video, one worker": [*BARE, "workers=1"],
}


def measure(overrides, checkout=Path(__file__).parents[1]):
    """Also the seconds from the first trial's end to the last one's: start-up left out."""
    with tempfile.TemporaryDirectory() as store:
        began = time.monotonic()
        argv = [program("eva-campaign"), *MAIN_JOB, *overrides, f"store={store}"]
        environment = os.environ | {"PYTHONPATH": str(checkout.resolve())}
        run = Watched(argv, stdout=subprocess.DEVNULL, cwd=store, env=environment)
        assert run.wait() == 0
        wall_s = time.monotonic() - began
        _, *trials = everything = list(Store(store).find().ledger.trials.values())
        first, last = (datetime.fromisoformat(everything[i].started_at) for i in (0, -1))
    running_s = (last - first).total_seconds()
    return {
        "trials": len(everything),
        "outcomes": crc32(
            repr([(t.candidate, t.reached, t.duration_s) for t in everything]).encode()
        ),
        "wall_s": round(wall_s, 1),
        "cpu_s": round(max(sample[1] for sample in run.samples), 1),
        "peak_mb": round(max(sample[2] for sample in run.samples)),
        "trials_a_second": round(len(trials) / running_s, 2),
        "times_real_time": round(sum(trial.duration_s for trial in trials) / running_s, 1),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--beside", type=Path, metavar="CHECKOUT")
    parser.add_argument("--turns", type=int, default=3)
    flags = parser.parse_args()
    if flags.beside:
        for _ in range(flags.turns):
            print(f"{flags.beside.name}: {measure([], flags.beside)}", flush=True)
            print(f"this checkout: {measure([])}", flush=True)
    else:
        for name, overrides in CASES.items():
            print(f"{name}: {measure(overrides)}", flush=True)
