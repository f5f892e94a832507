"""Faults planted in the demo policy, and the kind that `eva explain` gives each failure.

A failure counts only if the simulator's true state shows that the planted fault happened.
"""

import argparse
import json
import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

import eva
from eva.core.interfaces import ActionSpace
from eva.core.values import Floats, PolicyInfo, Reply, Request
from eva.diagnosis.readings import Reader
from eva.policies.demo import DemoPolicy
from eva.robots.description import Robot
from eva.sim.scenes import CUBE_SIDE, GRIPPER_SPAN, Environment
from eva.sim.workcell import set_up
from eva.store.tables import matrix, read_table

FAULTS = ("empty grasp", "retry", "drop", "freeze", "dithering", "contact", "too slow")
STRATEGIES = ("sync", "naive_async", "async_blend", "ensemble", "rtc")
QUIET = ("record.video=false", "mlflow.uri=none", "stop_early=false", "workers=1")
AROUND_CUBE = CUBE_SIDE / GRIPPER_SPAN


class Faulty:
    """The demo policy with one fault, whose moment and size are drawn for each trial."""

    def __init__(self, robot: Robot, space: ActionSpace, rate_hz: float, fault: str) -> None:
        self._demo, self._cell = DemoPolicy(robot, space, rate_hz, routes="far"), set_up(robot)
        self._robot, self._rate_hz, self._fault = robot, rate_hz, fault

    def connect(self, timeout_s: float) -> PolicyInfo:
        return PolicyInfo(identity={"fault": self._fault})

    def reset(self, seed: int, timeout_s: float) -> None:
        self._demo.reset(seed, timeout_s)
        self._size, self._start_s, self._turn = np.random.default_rng(seed).uniform(size=3)
        self._since: tuple[float, Floats] | None = None  # when and where it set in

    def close(self) -> None:
        pass

    def infer(self, request: Request) -> Reply:
        frame, grip = request.frame, self._cell.gripper_column
        assert frame.environment is not None
        joints, scene = self._robot.from_native(frame.state), Environment(*frame.environment)
        now_s = request.tick / self._rate_hz
        due = {
            "empty grasp": joints[grip] < 0.1,
            "drop": scene.cube_z > 0.035 + 0.01 * self._size,
        }.get(self._fault, now_s > 0.2 + 1.5 * self._start_s)
        if due and not self._since:
            self._since = now_s, joints.copy()
        seen = joints.copy()
        if self._since and self._fault in ("empty grasp", "drop"):  # it believes that it holds it
            seen[grip] = AROUND_CUBE
            at = scene.fingers_x, scene.fingers_y, scene.fingers_z + 0.005
            scene = scene._replace(cube_x=at[0], cube_y=at[1], cube_z=at[2])
        elif self._fault in ("empty grasp", "retry"):  # it sees the cube where it is not
            scene = scene._replace(cube_y=scene.cube_y + 0.04 + 0.01 * self._size)
            seen[grip] = AROUND_CUBE + 0.15 if 0.1 < seen[grip] < AROUND_CUBE + 0.15 else seen[grip]
        told = replace(frame, state=self._robot.to_native(seen), environment=np.array(scene))
        rows = self._robot.from_native(self._demo.infer(replace(request, frame=told)).rows)
        return Reply(self._robot.to_native(self._changed(rows, joints, now_s)))

    def _changed(self, rows: Floats, joints: Floats, now_s: float) -> Floats:
        cell, ticks = self._cell, np.arange(len(rows))
        if self._fault == "too slow":
            path, places = np.vstack([joints, rows]), (ticks + 4) / (2.5 + self._size) - 4
            arm = [np.interp(places, [-4, *ticks], column) for column in path[:, cell.columns].T]
            rows[:, cell.columns] = np.column_stack(arm)
            rows[:, cell.gripper_column] = rows[places.clip(0).astype(int), cell.gripper_column]
        if not self._since or self._fault in ("retry", "too slow"):
            return rows
        times_s, there = now_s + ticks / self._rate_hz - self._since[0], self._since[1]
        if self._fault in ("empty grasp", "drop"):  # a drop is a grip that slackens for a moment
            slack = (times_s < 0.6) & (self._fault == "drop")
            rows[:, cell.gripper_column] = slack * (AROUND_CUBE + 0.1 + 0.1 * self._turn)
            return rows
        points = np.tile(cell.hand(there[cell.columns])[:3, 3], (len(rows), 1))
        if self._fault == "dithering":
            swing = np.sin(2 * np.pi * (0.8 + self._turn) * times_s)
            points[:, 2] += (0.01 + 0.015 * self._size) * (1 - np.cos(3 * times_s)) / 4
            points[:, 0] += (0.015 + 0.02 * self._size) * swing
        elif self._fault == "contact":  # it presses on the table
            points[:, 2] = np.maximum(points[:, 2] - 0.1 * times_s, -0.04 - 0.04 * self._size)
        down = cell.hand(cell.ready)[:3, :3]
        rows[:] = there
        rows[:, cell.columns] = cell.solve(points, down, there[cell.columns], iterations=8)[0]
        return rows


def happened(fault: str, true: Floats, opening: Floats, timed_out: bool) -> bool:
    """By the true places of the fingers and the cube."""
    scene = Environment(*true.T)
    fingers, last = true[:, 2:5], slice(-60, None)
    lifted, shuts = np.max(scene.cube_z) > 0.03, np.diff((opening < 0.1) * 1).clip(0).sum()
    travel = np.linalg.norm(np.diff(fingers[last], axis=0), axis=1).sum()
    net = np.linalg.norm(fingers[-1] - fingers[last][0])
    checks = {
        "empty grasp": not lifted and shuts == 1,
        "retry": not lifted and shuts > 1,
        "drop": lifted and true[-1, 7] < 0.025,
        "freeze": timed_out and travel < 0.005,
        "dithering": timed_out and travel > 0.06 and net < travel / 2,
        "contact": np.min(scene.fingers_z) < 0.02,
        "too slow": timed_out and net > 0.01,
    }
    return bool(checks[fault])


def candidates_with(faults: Sequence[str]) -> dict[str, Any]:
    policy = {"policy": "object", "policy._target_": f"benchmarks.planted_faults.{Faulty.__name__}"}
    shared = policy | {"policy.rate_hz": 30, "policy.latency_ms": 100, "strategy": "naive_async"}
    return {fault: shared | {"policy.fault": fault} for fault in faults}


def run(candidates: dict[str, Any], store: str, *keys: str) -> eva.Results:
    return eva.evaluate(candidates, overrides=[*QUIET, *keys], store=store)


def kinds(robot: str, blocks: int, seed: int, store: str) -> dict[str, Counter[str]]:
    """For each planted fault, how often each kind was given."""
    keys = f"robot={robot}", "campaign=pick_place", "time_limit_s=6", f"seed={seed}"
    results, found = run(candidates_with(FAULTS), store, *keys, f"blocks={blocks}"), {}
    for group in eva.explain(results).how:
        counts = found.setdefault(group.candidate, Counter[str]())
        for number in group.moments:
            frames = read_table(results.campaign.trial_path(number), "frames")
            body = results.design.robot
            opening = body.from_native(matrix(frames["state"]))[:, set_up(body).gripper_column]
            timed_out = results.ledger.trials[number].ending == "timed_out"
            real = happened(
                group.candidate, matrix(frames["environment_state"]), opening, timed_out
            )
            counts[group.kind if real else "(did not happen)"] += 1
    return found


def in_successes(robot: str, blocks: int, seed: int, store: str) -> Counter[str]:
    """The signs in the successes of the policy as it is, under every strategy, on two tasks."""
    found = Counter[str]()
    for task in ("pick_place", "conveyor"):
        keys = f"robot={robot}", f"campaign={task}", f"blocks={blocks}", f"seed={seed}"
        results = run({name: {"strategy": name} for name in STRATEGIES}, store, *keys)
        reader = Reader(results.campaign, results.design)
        for reading in (reader.read(trial) for trial in results.ended if trial.success):
            assert reading
            found[", ".join(sign.kind for sign in reading.signs) or "none"] += 1
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--robots", nargs="+", default=["piper", "ur5e"])
    parser.add_argument("--blocks", type=int, default=15)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--keep", help="a store to leave the trials in")
    options, found = parser.parse_args(), {}
    with tempfile.TemporaryDirectory() as scratch:
        for robot in options.robots:
            given = robot, options.blocks, options.seed, options.keep or scratch
            found[robot] = {"failures": kinds(*given), "successes": in_successes(*given)}
    print(json.dumps(found, indent=1))


if __name__ == "__main__":
    main()
