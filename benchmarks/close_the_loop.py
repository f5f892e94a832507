"""From a campaign to a trained policy and back, with the commands of docs/training.md.

It runs `pick_place` by one route, exports the successes, trains a small ACT on the state alone, and
compares the checkpoint of step 100 with the last. It needs the lerobot extra, and uploads nothing.
"""

import argparse
import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

EARLY_STEP = 100
LOCAL = {"HF_HUB_OFFLINE": "1", "OMP_NUM_THREADS": "1"}
SIMULATE = ["campaign=pick_place", "record.video=false", "mlflow.uri=none", "store=runs"]
TRAIN = """
    --dataset.repo_id=local/pick_place --dataset.root=dataset --output_dir=act
    --policy.push_to_hub=false --trackio.enable=false
    --policy.type=act --policy.device=cpu --policy.use_vae=false --policy.dropout=0
    --policy.dim_model=64 --policy.n_heads=4 --policy.dim_feedforward=256
    --policy.n_encoder_layers=2 --policy.chunk_size=30 --policy.n_action_steps=30
    --use_policy_training_preset=false --optimizer.type=adamw --optimizer.lr=1e-3
    --scheduler.type=cosine_annealing_with_warmup --scheduler.num_warmup_steps=100
    --batch_size=64 --num_workers=0 --seed=1
"""


def run(folder: Path, program: str, *arguments: str) -> str:
    """Run an installed command in `folder`, and return what it printed."""
    print("$", shlex.join([program, *arguments]), file=sys.stderr, flush=True)
    command = [str(Path(sys.executable).with_name(program)), *arguments]
    done = subprocess.run(
        command, cwd=folder, env=os.environ | LOCAL, capture_output=True, text=True
    )
    if done.returncode:
        sys.exit(f"{program} exited with {done.returncode}:\n{done.stdout}{done.stderr[-3000:]}")
    return done.stdout


def close_the_loop(folder: Path, episodes: int, steps: int, blocks: int) -> dict[str, object]:
    early = min(EARLY_STEP, steps // 2)
    paths = [f"act/checkpoints/{early:06d}", "act/checkpoints/last"]
    collect = ["policy.routes=far", "strategy=rtc", f"blocks={episodes}", "seed=1"]
    compare = [
        *("-m", "policy=lerobot", f"policy.path={','.join(paths)}", "policy.rate_hz=30"),
        *("policy.latency_ms=50", "endpoint=success", f"blocks={blocks}", "seed=2"),
        *("stop_early=false", "workers=1", "name=checkpoints"),
    ]
    stages = {
        "collect": ["eva-campaign", *SIMULATE, *collect],
        "export": ["eva", "export", "dataset", "--store=runs", "--successes", "--no-cameras"],
        "train": ["lerobot-train", *TRAIN.split(), f"--steps={steps}", f"--save_freq={early}"],
        "compare": ["eva-campaign", *SIMULATE, *compare],
    }
    seconds = {}
    for stage, command in stages.items():
        began, before = time.monotonic(), os.times()
        run(folder, *command)
        cpu_s = sum(os.times()[2:4]) - sum(before[2:4])
        seconds[stage] = {"wall": round(time.monotonic() - began), "cpu": round(cpu_s)}
    query = """
        SELECT candidate, count(*) AS trials, count(*) FILTER (success) AS successes,
            count(*) FILTER (ending IN ('unsafe_action', 'policy_error')) AS refused
        FROM trials WHERE policy = 'lerobot' GROUP BY candidate ORDER BY candidate
    """
    info = json.loads((folder / "dataset/meta/info.json").read_text())
    return {
        "episodes": info["total_episodes"],
        "frames": info["total_frames"],
        "seconds": seconds,
        "candidates": json.loads(run(folder, "eva", "sql", query, "--store=runs", "--format=json")),
        "pairs": json.loads(run(folder, "eva", "report", "--store=runs", "--json"))["pairs"],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=200, help="trials to learn from")
    parser.add_argument("--steps", type=int, default=4000, help="of training")
    parser.add_argument("--blocks", type=int, default=40, help="of the comparison")
    parser.add_argument("--keep", type=Path, help="a new folder to leave everything in")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        results = close_the_loop(folder, options.episodes, options.steps, options.blocks)
    print(json.dumps(results, indent=1))


if __name__ == "__main__":
    main()
