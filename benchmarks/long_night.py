"""Memory, threads and open files over many short unattended trials, with a judge and video.

    python -m benchmarks.long_night [--trials 1000]

The judge is a function in a process of its own, which is asked about each start and each recording.
The whole process tree is measured after each tenth of the trials.
"""

import argparse
import io
import tempfile

import psutil
from rich.console import Console

from eva.campaign import run
from eva.core.display import Display
from eva.design.sweep import plan_jobs


def judge(recording):
    return int(recording.duration_s > 0 and recording.pictures["cam_high"].sum() % 2)


def reset(rig, task, seed):
    rig.play([rig.observe().joints], 30)


def measure(number):
    tree = [psutil.Process(), *psutil.Process().children(recursive=True)]
    megabytes = sum(process.memory_info().rss for process in tree) / 1e6
    threads, files = (sum(getattr(p, f)() for p in tree) for f in ("num_threads", "num_fds"))
    print(f"| {number} | {megabytes:.1f} | {threads} | {files} |", flush=True)


def main(trials):
    drive = run.drive

    def measured(campaign, schedule, executor, after_trial):
        def after(trial):
            after_trial(trial)
            if trial.number % max(trials // 10, 1) == 0:
                measure(trial.number)

        drive(campaign, schedule, executor, after)

    run.drive = measured
    print("| Trials | MB | Threads | Open files |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as store:
        keys = f"""store={store} blocks={trials // 2} strategy=sync,async_blend time_limit_s=0.2
            robot=piper_single robot.cameras.cam_wrist.enabled=false campaign=pick_place
            robot.sim.cameras.cam_high.size=[96,64] stop_early=false
            judge=function judge.function=benchmarks.long_night:judge
            reset=function reset.function=benchmarks.long_night:reset"""
        (job,) = plan_jobs(keys.split(), multirun=True)
        end = run.run_campaign(job, Display(Console(file=io.StringIO())))
        answered = sum(bool(trial.as_judged()) for trial in end.campaign.ledger.trials.values())
        print(f"The judge answered for {answered} trials. {end.paused or ''}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1000)
    main(parser.parse_args().trials)
