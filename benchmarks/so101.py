"""Teleoperating an emulated SO-101 with two 640x480 cameras recording: eva, and lerobot-record.

python -m benchmarks.so101 ../shared/rig/servo_bus.py --seconds 30

Each command is timed as it reaches the servos. Both programs run with their default settings.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np

from eva.store.kinds import Kind
from tests.transports.lerobot.bench import Arm, camera, flow, load_emulator

SETTLE_S = 2  # of a recording's start, left out
COLLECT = """
import sys
from benchmarks.so101 import record_with_eva
record_with_eva(sys.argv[1:])
"""


def record_with_eva(overrides):
    """`eva-collect`, with a script at the console. It prints when the recording began."""
    from eva.operator.collect import collect
    from tests.consoles.people import Person
    from tests.stores import make_job, quiet
    from tests.transports.nodes import eventually

    job, person = make_job("store", *overrides), Person()

    def script():
        eventually(lambda: person.seen, timeout_s=300)
        person.does("Home the robot")
        person.does("Record")
        person.sees("run")
        print(time.monotonic(), flush=True)
        while person.view.screen == "run":
            time.sleep(0.5)
        print(person.view.headline, person.view.notice, flush=True)
        person.does("Quit")

    person.attend(lambda: collect(replace(job, kind=Kind.COLLECT), person, quiet()), script)


def eva_command(arm, leader, cameras, seconds):
    settings = {
        "robot": "so101",
        "robot.confirmed": "true",
        "transport": "lerobot",
        "transport.port": arm.port,
        "transport.id": "blue",
        "transport.leader": flow({"type": "so101_leader", "port": str(leader.port), "id": "red"}),
        "transport.cameras": flow(cameras),
        "campaign": "fold_cloth",
        "time_limit_s": seconds,
        "operator": "terminal",
    }
    return [sys.executable, "-c", COLLECT, *(f"{key}={value}" for key, value in settings.items())]


def lerobot_command(arm, leader, cameras, seconds):
    settings = {
        "robot.type": "so101_follower",
        "robot.port": arm.port,
        "robot.id": "blue",
        "robot.cameras": json.dumps(cameras),
        "teleop.type": "so101_leader",
        "teleop.port": leader.port,
        "teleop.id": "red",
        "dataset.repo_id": "local/timing",
        "dataset.root": "dataset",
        "dataset.single_task": "keep time",
        "dataset.num_episodes": 1,
        "dataset.episode_time_s": seconds,
        "dataset.push_to_hub": "false",
        "play_sounds": "false",
    }
    # Its `zmq` camera is known once that module is imported.
    start = "import lerobot.cameras.zmq, lerobot.scripts.lerobot_record as r; r.main()"
    return [sys.executable, "-c", start, *(f"--{key}={value}" for key, value in settings.items())]


def command_times(arm):
    goal = arm.emulator.GOAL_POSITION.address
    return [at for at, servo, address, _ in arm.bus.writes if (servo, address) == (1, goal)]


def measure(emulator, command, seconds):
    """The times of the commands of one recording."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        files = folder / "robots/so_follower/blue.json", folder / "teleoperators/so_leader/red.json"
        arm = stack.enter_context(Arm(emulator, folder / "follower", files[0]))
        leader = stack.enter_context(Arm(emulator, folder / "leader", files[1], offset=-200))
        cameras = {name: stack.enter_context(camera(640, 480))[0] for name in ("front", "wrist")}
        environment = os.environ | {
            "HF_LEROBOT_CALIBRATION": str(folder),
            "HF_HOME": str(folder / "cache"),
            "HF_HUB_OFFLINE": "1",
            "PYTHONPATH": str(Path(__file__).parents[1]),
        }
        argv = command(arm, leader, cameras, seconds)
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "text": True}
        process = stack.enter_context(subprocess.Popen(argv, cwd=folder, env=environment, **pipes))
        stack.callback(process.kill)  # before LeRobot encodes its videos
        if command is eva_command:
            began = float(process.stdout.readline())
            print("eva:", process.stdout.readline().strip())
            process.wait()
        else:
            while not (times := command_times(arm)):
                if process.poll() is not None:
                    raise SystemExit("lerobot-record ended before its first command.")
                time.sleep(0.5)
            began = times[0]
            time.sleep(seconds)
        times = np.array(command_times(arm))
        return times[(times > began + SETTLE_S) & (times < began + seconds - 0.5)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("emulator", type=Path, help="servo_bus.py")
    parser.add_argument("--seconds", type=float, default=30)
    arguments = parser.parse_args()
    emulator = load_emulator(arguments.emulator)
    for name, command in (("eva-collect", eva_command), ("lerobot-record", lerobot_command)):
        times = measure(emulator, command, arguments.seconds)
        periods = 1000 * np.diff(times)
        print(
            f"{name}: {1000 / periods.mean():.2f} Hz, period p99 {np.percentile(periods, 99):.1f} "
            f"ms, longest {periods.max():.1f} ms, {len(times)} commands, "
            f"load {os.getloadavg()[0]:.1f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
