"""Do demonstrations from where `eva explain` says remove more failures than as many from anywhere?

A tiny policy learns Gymnasium's Reacher from demonstrations with a gap, of which the evaluation is
told nothing. It is the example of docs/reference/training.md.
Run it from eva's folder, with the gym extra.
"""

import argparse
import json
import tempfile
from pathlib import Path
from typing import Any

import yaml

import eva
from examples.reacher import train

TASK = Path("examples/reacher.yaml")
GAP = {"name": "targets that were shown", "within": {"target_y": {"above": -0.05}}}
EXPERT = {"expert": {"policy": "function", "policy.function": "examples.reacher:expert"}}
QUIET = ("record.video=false", "mlflow.uri=none", "workers=1", "stop_early=false")


def once_round(folder: Path, seed: int, sizes: argparse.Namespace) -> dict[str, Any]:
    """The seed fixes the training and the scenes. No two steps share a scene."""

    def run(candidates: dict[str, Any], protocol: Path, blocks: int, step: int) -> eva.Results:
        keys = {"campaign": str(protocol), "blocks": blocks, "seed": 10 * seed + step}
        return eva.evaluate(candidates, overrides=QUIET, store=str(folder / "runs"), **keys)

    def trained(name: str, *demonstrations: eva.Results) -> dict[str, Any]:
        eva.export(folder / name, demonstrations, successes=True)
        train(folder / name, weights := folder / f"{name}.npz", seed)
        policy = {"policy.factory": "examples.reacher:load", "policy.args.weights": str(weights)}
        return {name: {"policy": "function", **policy}}

    gapped, aimed = folder / "gapped.yaml", folder / "aimed.yaml"
    gapped.write_text(yaml.safe_dump(yaml.safe_load(TASK.read_text()) | {"conditions": [GAP]}))
    shown = run(EXPERT, gapped, sizes.demonstrations, 0)
    policies = trained("first", shown)
    evaluation = run(policies, TASK, sizes.trials, 1)
    found = eva.explain(evaluation)
    if found.where:
        eva.explain(evaluation, protocol=aimed)
    policies |= trained("aimed", shown, run(EXPERT, aimed if found.where else TASK, sizes.more, 2))
    policies |= trained("random", shown, run(EXPERT, TASK, sizes.more, 3))
    comparison = run(policies, TASK, sizes.blocks, 4)
    failures = {each.name: len(each.trials) - each.successes for each in comparison.candidates}
    return {"found": found.sentences, "failures": failures, "verdict": comparison.headline}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--demonstrations", type=int, default=60, help="with the gap")
    parser.add_argument("--trials", type=int, default=100, help="for eva explain to search")
    parser.add_argument("--more", type=int, default=20, help="demonstrations, aimed or not")
    parser.add_argument("--blocks", type=int, default=100, help="of the comparison")
    options, rounds = parser.parse_args(), {}
    for seed in options.seeds:
        with tempfile.TemporaryDirectory() as folder:
            rounds[seed] = once_round(Path(folder), seed, options)
    failures = [each["failures"] for each in rounds.values()]
    removed = {name: sum(f["first"] - f[name] for f in failures) for name in ("aimed", "random")}
    print(json.dumps({"seeds": rounds, "failures removed": removed}, indent=1))


if __name__ == "__main__":
    main()
