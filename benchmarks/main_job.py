"""The main job, which is the README's first command: its time, memory, and gain from workers.

python -m benchmarks.main_job
"""

import subprocess
import tempfile
import time
from datetime import datetime

from benchmarks.processes import Watched, program
from eva.store.store import Store

MAIN_JOB = ["-m", "strategy=sync,async_blend,ensemble,rtc", "robot=piper", "seed=1"]
CASES = {
    "the main job": [],
    "all 80 trials, two workers": ["stop_early=false", "workers=2"],
    "all 80 trials, one worker": ["stop_early=false", "workers=1"],
    "800 trials, no video, two workers": ["stop_early=false", "blocks=200", "workers=2"],
    "800 trials, no video, one worker": ["stop_early=false", "blocks=200", "workers=1"],
}


def measure(overrides):
    """Also the seconds from the first trial's end to the last one's: start-up left out."""
    with tempfile.TemporaryDirectory() as store:
        began = time.monotonic()
        argv = [program("eva-campaign"), *MAIN_JOB, *overrides, f"store={store}"]
        run = Watched(argv, stdout=subprocess.DEVNULL)
        assert run.wait() == 0
        wall_s = time.monotonic() - began
        _, *trials = everything = list(Store(store).find().ledger.trials.values())
        first, last = (datetime.fromisoformat(everything[i].started_at) for i in (0, -1))
    running_s = (last - first).total_seconds()
    return {
        "trials": len(everything),
        "wall_s": round(wall_s, 1),
        "peak_mb": round(max(sample[2] for sample in run.samples)),
        "trials_a_second": round(len(trials) / running_s, 2),
        "times_real_time": round(sum(trial.duration_s for trial in trials) / running_s, 1),
    }


if __name__ == "__main__":
    for name, overrides in CASES.items():
        bare = ["record.video=false", "mlflow.uri=none"] * ("no video" in name)
        print(f"{name}: {measure([*overrides, *bare])}", flush=True)
