"""docs/reference/strategies.md's study: five strategies, five latencies, four tasks.

python -m benchmarks.study STORE [strategies] [claims]

Each part has two tasks, and by default both run. It resumes if it was stopped, then draws
docs/images/PART.png and prints the tables.
"""

import subprocess
import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy import stats

from benchmarks.processes import program
from eva.results.analysis import Analysis
from eva.stats.descriptive import wilson_interval
from eva.store import events
from eva.store.store import Store

PARTS = {"strategies": ("conveyor", "pick_place"), "claims": ("table_tennis", "fold_cloth")}
BUDGETS = {
    "conveyor": ["blocks=30"],  # few results on the belt are close
    "pick_place": ["blocks=100"],
    "table_tennis": ["blocks=45"],
    "fold_cloth": ["blocks=21", "time_limit_s=30"],  # a second of cloth costs the most
}
LATENCIES_MS = (0, 100, 200, 300, 400)
STRATEGIES = {  # Okabe and Ito's colours
    "sync": "#0072B2",
    "naive_async": "#E69F00",
    "async_blend": "#009E73",
    "ensemble": "#CC79A7",
    "rtc": "#D55E00",
}
FIXED = ("workers=1", "stop_early=false", "seed=1", "record.video=false", "mlflow.uri=none")
FADES = ("strategy=async_blend", "strategy.max_overlap_ticks=4,null")
FADE_CELLS = (("pick_place", 200), ("conveyor", 400))
IMAGES = Path(__file__).resolve().parents[1] / "docs" / "images"


def campaign_of(store, task, latency_ms, fades=False):
    name = f"{task} at {latency_ms} ms" + (", other fades" if fades else "")
    found = next((campaign for campaign in store.campaigns() if campaign.name == name), None)
    if found and found.ledger.of_kind(events.Finished):
        return found
    candidates = FADES if fades else [f"strategy={','.join(STRATEGIES)}"]
    argv = [program("eva-campaign"), "-m", *candidates, *BUDGETS[task], *FIXED]
    argv += [f"campaign={task}", f"policy.latency_ms={latency_ms}", f"name={name}"]
    subprocess.run([*argv, f"store={store.root}"], check=True)
    return store.find(name)


def success(trials):
    wins = sum(trial.success for trial in trials)
    return 100 * np.array([wins / len(trials), *wilson_interval(wins, len(trials))])


def time_s(trials):
    """The mean, with a failure counted as the time limit."""
    times = [trial.success_s or trial.time_limit_s for trial in trials]
    reach = stats.t.ppf(0.975, len(times) - 1) * stats.sem(times)
    return np.mean(times) + np.array([0, -reach, reach])


def median_of(metric, successes_only):
    def median(trials):
        values = [t.metrics[metric] for t in trials if t.success or not successes_only]
        if len(values) < 10:
            return np.full(3, np.nan)
        return np.array([np.median(values), *stats.quantile_test(values).confidence_interval()])

    return median


MEASURES = {
    "Success (%)": success,
    "Time to success (s)": time_s,
    "Smoothness (log jerk; higher is smoother)": median_of("ldlj", successes_only=True),
    "Largest step at a seam (rad)": median_of("seam_step_rad", successes_only=False),
}


def print_other_fades(store):
    for task, latency_ms in FADE_CELLS:
        campaign = campaign_of(store, task, latency_ms, fades=True)
        for name in campaign.header["design"]["candidates"]:
            trials = [block.counted[name] for block in campaign.ledger.blocks]
            figures = (f"{measure(trials)[0]:7.3g}" for measure in MEASURES.values())
            print(campaign.name, name, *figures)


def report(store, part):
    figure = Figure(figsize=(10, 12), layout="constrained")
    grid = figure.subplots(len(MEASURES), len(PARTS[part]), sharex=True)
    study = {task: [campaign_of(store, task, ms) for ms in LATENCIES_MS] for task in PARTS[part]}
    for (task, campaigns), column in zip(study.items(), grid.T, strict=True):
        for (title, measure), axes in zip(MEASURES.items(), column, strict=True):
            print(f"\n{task}: {title} at {LATENCIES_MS} ms")
            for place, (name, colour) in enumerate(STRATEGIES.items()):
                trials = [[b.counted[name] for b in c.ledger.blocks] for c in campaigns]
                value, low, high = np.array([measure(some) for some in trials]).T
                x, reach = np.add(LATENCIES_MS, 5 * (place - 2)), abs([low, high] - value)
                axes.errorbar(x, value, reach, color=colour, marker="osD^v"[place], label=name)
                print(f"  {name:12}", *(f"{number:7.3g}" for number in value))
            axes.set_title(f"{task}: {title}", loc="left", fontsize=10)
            axes.grid(alpha=0.25)
        column[-1].set(xlabel="Policy latency (ms)", xticks=LATENCIES_MS)
        for campaign in campaigns:
            print(campaign.name, Analysis(campaign).comparison.letters())
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=5)
    figure.supxlabel(
        "Simulated, with the demo policy: this shows mechanisms and ranks no real policy."
    )
    figure.savefig(IMAGES / f"{part}.png", dpi=90)
    if part == "strategies":
        print_other_fades(store)


if __name__ == "__main__":
    for part in sys.argv[2:] or PARTS:
        report(Store(sys.argv[1]), part)
