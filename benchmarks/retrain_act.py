"""Two trainings of ACT, with the commands of docs/reference/training.md.

It trains a small ACT on a few demonstrations of `pick_place`, from the state alone, and evaluates
it. It then adds that policy's successes to the demonstrations, trains again for as many steps, and
compares the two on new scenes. It needs the lerobot extra, and uploads nothing.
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

LOCAL = {"HF_HUB_OFFLINE": "1", "OMP_NUM_THREADS": "1"}
SIMULATE = ["campaign=pick_place", "record.video=false", "mlflow.uri=none", "store=runs"]
TRAINED = ["policy=lerobot", "policy.rate_hz=30", "policy.latency_ms=50", "endpoint=success"]
TRAIN = """
    --dataset.repo_id=local/pick_place
    --policy.push_to_hub=false --trackio.enable=false
    --policy.type=act --policy.device=cpu --policy.use_vae=false --policy.dropout=0
    --policy.dim_model=64 --policy.n_heads=4 --policy.dim_feedforward=256
    --policy.n_encoder_layers=2 --policy.chunk_size=30 --policy.n_action_steps=6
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


def stages_of(options: argparse.Namespace) -> dict[str, list[str]]:
    def train(dataset: str, output: str) -> list[str]:
        places = [f"--dataset.root={dataset}", f"--output_dir={output}"]
        return ["lerobot-train", *TRAIN.split(), *places, f"--steps={options.steps}"]

    campaign, export = (
        ["eva-campaign", *SIMULATE],
        ["eva", "export", "--store=runs", "--no-cameras"],
    )
    first, second = "first/checkpoints/last", "second/checkpoints/last"
    chosen = [] if options.every_rollout else ["--successes"]
    return {
        "demonstrate": [
            *(*campaign, "policy.routes=far", "strategy=rtc", "seed=1", "name=demonstrations"),
            f"blocks={options.demonstrations}",
        ],
        "export": [*export, "demos", "--successes", "--trim"],
        "train": train("demos", "first"),
        "evaluate": [
            *(*campaign, *TRAINED, f"policy.path={first}", "seed=2", "name=rollouts"),
            f"blocks={options.rollouts}",
        ],
        "export again": [*export, "both", *chosen, "--trim", "--with", "demos"],
        "train again": train("both", "second"),
        "compare": [
            *(*campaign, "-m", *TRAINED, f"policy.path={first},{second}", "seed=3"),
            *(f"blocks={options.blocks}", "stop_early=false", "name=comparison"),
        ],
    }


def retrain(folder: Path, stages: dict[str, list[str]]) -> dict[str, object]:
    seconds = {}
    for stage, command in stages.items():
        began, before = time.monotonic(), os.times()
        run(folder, *command)
        cpu_s = sum(os.times()[2:4]) - sum(before[2:4])
        seconds[stage] = {"wall": round(time.monotonic() - began), "cpu": round(cpu_s)}
    query = """
        SELECT campaign_name, candidate, count(*) AS trials, count(*) FILTER (success) AS successes,
            count(*) FILTER (ending IN ('unsafe_action', 'policy_error')) AS refused
        FROM trials GROUP BY campaign, campaign_name, candidate ORDER BY campaign, candidate
    """
    infos = {n: json.loads((folder / n / "meta/info.json").read_text()) for n in ("demos", "both")}
    return {
        "episodes": {name: info["total_episodes"] for name, info in infos.items()},
        "frames": {name: info["total_frames"] for name, info in infos.items()},
        "seconds": seconds,
        "candidates": json.loads(run(folder, "eva", "sql", query, "--store=runs", "--format=json")),
        "pairs": json.loads(run(folder, "eva", "report", "--store=runs", "--json"))["pairs"],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--demonstrations", type=int, default=20)
    parser.add_argument("--steps", type=int, default=2000, help="of each training")
    parser.add_argument("--rollouts", type=int, default=60, help="of the first policy")
    parser.add_argument("--every-rollout", action="store_true", help="add the failures too")
    parser.add_argument("--blocks", type=int, default=40, help="of the comparison")
    parser.add_argument("--keep", type=Path, help="a new folder to leave everything in")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        results = retrain(folder, stages_of(options))
    print(json.dumps(results, indent=1))


if __name__ == "__main__":
    main()
