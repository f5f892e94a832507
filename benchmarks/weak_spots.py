"""How often `eva explain` names a weak spot that is there, or one that is not, and how soon."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import eva
from eva.stats.regions import StartValue, weak_regions

VALUES = 20


def named(rng: np.random.Generator, trials: int, place: str) -> list[str]:
    """Success is 40% in a third of the starts by the value `0`, and 90% elsewhere."""
    starts = rng.uniform(size=(VALUES, trials))
    low = {"an end": rng.choice([0, 2 / 3]), "the middle": 1 / 3}[place]
    weak = (low < starts[0]) & (starts[0] < low + 1 / 3)
    return search(rng.uniform(size=trials) > np.where(weak, 0.4, 0.9), [""] * trials, starts)


def named_in_noise(rng: np.random.Generator, trials: int) -> list[str]:
    """Four tasks succeed in 30% to 95% of trials, and half of the values give the task away."""
    task = np.arange(trials) % 4
    starts = rng.normal(size=(VALUES, trials)) + np.outer(np.arange(VALUES) % 2, 2 * task)
    failed = rng.uniform(size=trials) > np.array([0.3, 0.6, 0.8, 0.95])[task]
    return search(failed, task.astype(str).tolist(), starts)


def search(failed: np.ndarray, tasks: list[str], starts: np.ndarray) -> list[str]:
    values = [StartValue(str(place), row) for place, row in enumerate(starts)]
    return [region.clauses[0].name for region in weak_regions(failed, tasks, values[::-1])]


def found_rate(place: str, campaigns: int) -> float:
    rng = np.random.default_rng(2)
    return float(np.mean([named(rng, 100, place)[:1] == ["0"] for _ in range(campaigns)]))


def false_rate(campaigns: int) -> float:
    rng = np.random.default_rng(3)
    return float(np.mean([bool(named_in_noise(rng, 100)) for _ in range(campaigns)]))


def rates(campaigns: int) -> dict[str, float]:
    found = {
        f"found at {place}": found_rate(place, campaigns) for place in ("an end", "the middle")
    }
    return found | {"named in noise": false_rate(2 * campaigns)}


def seconds(trials: int) -> dict[str, float]:
    """The command, on copies of 50 recorded trials of which about half fail."""
    with tempfile.TemporaryDirectory() as store:
        keys = "campaign=pick_place", "strategy=ensemble", "record.video=false", "mlflow.uri=none"
        folder = eva.evaluate(overrides=[*keys, "workers=1"], blocks=50, seed=1, store=store)
        _repeat(folder.campaign.path, 50, trials)
        began, before = time.monotonic(), os.times()
        command = [
            str(Path(sys.executable).with_name("eva")),
            "explain",
            "--json",
            "--store",
            store,
        ]
        found = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
        cpu_s = sum(os.times()[2:4]) - sum(before[2:4])
        failures = sum(group["failures"] for group in found["how"])
        return {"failures": failures, "cpu_s": cpu_s, "wall_s": time.monotonic() - began}


def _repeat(campaign: Path, recorded: int, trials: int) -> None:
    events = [json.loads(line) for line in (campaign / "log.jsonl").read_text().splitlines()]
    own = [event for event in events if {"block", "trial"} & event.keys()]
    lines = [e for e in events if e not in own and e["event"] != "finished"]
    for shift in range(0, trials, recorded):
        for event in own:
            moved = {key: event[key] + shift for key in ("block", "trial") if key in event}
            lines.append(event | moved | ({"budget": trials} if "budget" in event else {}))
        for number in range(1, recorded + 1) if shift else ():
            source, copy = (campaign / "trials" / f"{n:06d}" for n in (number, number + shift))
            shutil.copytree(source, copy, copy_function=os.link)
    (campaign / "log.jsonl").write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    header = json.loads((campaign / "campaign.json").read_text())
    header["design"]["protocol"]["blocks"] = trials
    (campaign / "campaign.json").write_text(json.dumps(header))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--campaigns", type=int, default=1000, help="for each rate; 0 for none")
    parser.add_argument("--trials", type=int, default=5000, help="to time it on; 0 for none")
    options = parser.parse_args()
    found = rates(options.campaigns) if options.campaigns else {}
    print(json.dumps(found | (seconds(options.trials) if options.trials else {}), indent=1))


if __name__ == "__main__":
    main()
