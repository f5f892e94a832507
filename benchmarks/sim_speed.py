"""What a simulated trial of the main job costs, beside the floor for the same trial.

The floor is bare MuJoCo stepping, MuJoCo's own ray casting of every pixel with no shading, and
encoding. All times are CPU time, summed over threads.

Run from the repository's root: python -m benchmarks.sim_speed [OVERRIDES]
"""

import sys
import tempfile
import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import mujoco
import numpy as np

from eva.design.sweep import plan_jobs
from eva.rollout.plan import PlannedTrial
from eva.rollout.rollout import Rollout
from eva.rollout.trial import record_trial
from eva.scoring.judging import Nobody
from eva.sim.eye import pixel_rays
from eva.sim.scenario import Scenario
from eva.sim.shapes import Layer, pose
from eva.store.video import VideoWriter

BLOCKS = 3
SEEN = np.isin(np.arange(mujoco.mjNGROUP), [Layer.GROUND, Layer.SOLID]).astype(np.uint8)
spent = Counter()


@contextmanager
def timed(name):
    began = time.process_time()
    yield
    spent[name] += time.process_time() - began


class Witness(Nobody):
    """Keeps each tick's command and pictures."""

    def __init__(self, simulator):
        super().__init__(stop=lambda: None)
        self.world, self.commands, self.pictures = simulator.world, [], []

    def watch(self, time_s, observation):
        self.commands.append(self.world.data.ctrl.copy())
        self.pictures.append(observation.images)
        return super().watch(time_s, observation)


def trials(name, *overrides):
    """Run and record each trial as a campaign does, and yield what was seen of it."""
    sweep = ["strategy=sync,async_blend,ensemble,rtc", *overrides, *sys.argv[1:]]
    design = plan_jobs(sweep, multirun=True)[0].design
    tasks = list(design.protocol.tasks().values())
    with Rollout(design, real_time=False, judged=True) as runner:
        for link in set(runner.candidates.clients.values()):
            runner.warm_up(link)
        for block in range(BLOCKS):
            for candidate in design.candidates:
                plan = PlannedTrial(block, candidate, tasks[block % len(tasks)], block, block)
                with tempfile.TemporaryDirectory() as folder:
                    with timed(name):
                        runner.prepare(plan, stop=lambda: None)
                        witness = Witness(runner.transport)
                        facts = record_trial(runner, plan, Path(folder), witness).model_dump()
                    spent[f"{name}: simulated"] += facts["duration_s"]
                    yield runner, plan, witness, Path(folder)


def floor(runner, plan, witness, folder):
    runner.prepare(plan, stop=lambda: None)
    world, fps = runner.transport.world, runner.design.fps(plan.candidate)
    model, data, seen = world.model, world.data, mujoco.MjData(world.model)
    for command in witness.commands[1:]:
        data.ctrl = command
        with timed("stepping"):
            mujoco.mj_step(model, data, Scenario.steps_per_s // fps)
        pose(model, seen, data.qpos)
        for camera in range(model.ncam):
            cast(model, seen, camera)
    for camera in runner.design.robot.camera_names:
        frames = [pictures[camera] for pictures in witness.pictures[:-1]]
        with timed("encoding"):
            writer = VideoWriter(folder / "floor.mp4", frames[0], fps, "ultrafast")
            for frame in frames:
                writer.write(frame)
            writer.close()


def cast(model, data, camera):
    local = pixel_rays(*model.cam_resolution[camera], model.cam_fovy[camera]).reshape(3, -1).T
    rays, count = (local @ data.cam_xmat[camera].reshape(3, 3).T).ravel(), len(local)
    results = np.empty(count, np.int32), np.empty(count), np.empty(3 * count)
    with timed("ray casting"):
        origin = data.cam_xpos[camera]
        mujoco.mj_multiRay(model, data, origin, rays, SEEN, 1, -1, *results, count, 100)


def main():
    next(trials("imports and caches"))
    count = sum(1 for _ in trials("without video", "record.video=false"))
    for trial in trials("with video"):
        floor(*trial)
    parts = ["stepping", "ray casting", "encoding"]
    spent["floor"] = sum(spent[part] for part in parts)
    simulated_s = spent["with video: simulated"]
    print(f"{count} trials of {simulated_s / count:.2f} simulated seconds each")
    print(f"{'':16}{'CPU s a trial':>14}{'x real time':>13}{'x floor':>9}")
    for name in ["without video", "with video", "floor", *parts]:
        cost = spent[name]
        print(
            f"{name:16}{cost / count:14.3f}{simulated_s / cost:13.1f}{cost / spent['floor']:9.2f}"
        )


if __name__ == "__main__":
    main()
