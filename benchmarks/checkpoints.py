"""A selection among a real training run's checkpoints, its memory, and the truth to hold it to.

    python -m benchmarks.checkpoints 'run/checkpoints/*' select [OVERRIDE...]
    python -m benchmarks.checkpoints 'run/checkpoints/*' truth [--trials 200]

The run is that of docs/reference/training.md, with `--save_freq=100`. `select` prints its report's
headline, and the peak memory of eva with its models. `truth` prints each one's successes.
"""

import argparse
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

import psutil

import eva
from eva.api.jobs import make_jobs
from eva.rollout.plan import PlannedTrial
from eva.rollout.rollout import Rollout
from eva.rollout.trial import record_trial
from eva.scoring.judging import Nobody

SETTINGS = [
    *("campaign=pick_place", "endpoint=success", "goal=select", "record.video=false"),
    *("policy=lerobot", "policy.rate_hz=30", "policy.latency_ms=50", "mlflow.uri=none"),
]


def select(overrides: list[str]) -> None:
    peak, done = [0], threading.Event()

    def watch() -> None:
        while not done.wait(0.5):
            with suppress(psutil.NoSuchProcess):
                family = [psutil.Process(), *psutil.Process().children(recursive=True)]
                peak[0] = max(peak[0], sum(each.memory_info().rss for each in family))

    threading.Thread(target=watch, daemon=True).start()
    results = eva.evaluate(overrides=overrides)
    done.set()
    print(results.headline, results.shortlist, f"Peak memory: {peak[0] / 2**20:,.0f} MB")


def truth(overrides: list[str], trials: int) -> None:
    """Every checkpoint runs the same starts, which no campaign uses."""
    (job,) = make_jobs(None, [*overrides, "policy.keep_loaded=1"], {})
    tasks = list(job.design.protocol.tasks().values())
    with Rollout.of(job) as rollout:
        for client in rollout.candidates.policies:
            rollout.warm_up(client)
        for name in job.design.candidates:
            successes = 0
            for seed in range(trials):
                plan = PlannedTrial(1, name, tasks[seed % len(tasks)], seed, seed)
                rollout.prepare(plan, lambda: None)
                with tempfile.TemporaryDirectory() as folder:
                    ended = record_trial(rollout, plan, Path(folder) / "t", Nobody(lambda: None))
                whole = ended.reached == len(plan.task.milestones)
                successes += whole and ended.ending == "finished"
            print(f"{name}: {successes} of {trials}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern")
    parser.add_argument("part", choices=["select", "truth"])
    parser.add_argument("overrides", nargs="*")
    parser.add_argument("--trials", type=int, default=200, help="of each checkpoint, for the truth")
    options = parser.parse_args()
    overrides = [*SETTINGS, f"policy.path=glob:{options.pattern}", *options.overrides]
    select(overrides) if options.part == "select" else truth(overrides, options.trials)


if __name__ == "__main__":
    main()
