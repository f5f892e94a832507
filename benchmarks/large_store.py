"""A campaign of any size in seconds: a small real one, whose blocks are repeated."""

import json
import os
import shutil
import subprocess
from itertools import cycle
from pathlib import Path

from benchmarks.processes import program
from eva.store.store import Store

BLOCKS = 5


def run_small(store, *overrides, cwd=None):
    argv = [program("eva-campaign"), "-m", *overrides, f"blocks={BLOCKS}", "mlflow.uri=none"]
    subprocess.run([*argv, f"store={store}"], check=True, stdout=subprocess.DEVNULL, cwd=cwd)


def enlarge(small, store, trials):
    """Copy the campaign in `small` to `store`, with no views. Repeated trials share their files."""
    source = Store(small).find()
    folder = Path(store, source.id)
    shutil.copytree(source.path, folder, ignore=shutil.ignore_patterns("trials", "views"))
    count, blocks, opening = trials // len(source.ledger.blocks[0].candidates), [], []
    for line in map(json.loads, source.log_path.read_text().splitlines()):
        if line["event"] == "block_started":
            blocks.append([])
        if line["event"] not in ("finished", "mlflow_chosen"):
            (blocks[-1] if blocks else opening).append(line)
    lines, number = opening, 0
    for block, events in zip(range(1, count + 1), cycle(blocks)):
        for event in events:
            if event["event"] == "trial_started":
                number += 1
                target = folder / "trials" / f"{number:06d}"
                shutil.copytree(source.trial_path(event["trial"]), target, copy_function=os.link)
            new = {"block": block, "trial": number, "budget": count}
            lines.append(event | {key: new[key] for key in new.keys() & event.keys()})
    lines.append({"event": "finished", "at": lines[-1]["at"]})
    (folder / "log.jsonl").write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    header = json.loads((folder / "campaign.json").read_text())
    header["design"]["protocol"]["blocks"] = count
    (folder / "campaign.json").write_text(json.dumps(header))
