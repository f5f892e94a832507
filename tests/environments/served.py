"""Two trials on LeRobot's own env server. It is run in a network namespace of its own."""

import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import yaml

from benchmarks.environment_speed import with_pusht
from benchmarks.processes import program
from tests.stores import simulate

PUSHT = {
    "gym_id": "gym_pusht/PushT-v0",
    "gym_kwargs": {"obs_type": "pixels_agent_pos", "max_episode_steps": 20},
    "instruction": "push the T",
}


def listening():
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", 7448)) == 0


def main(folder):
    sim = {"type": "gym", "task": "pusht", "fps": 10, "kwargs": PUSHT}
    (config := folder / "server.yaml").write_text(yaml.safe_dump({"deployment": "t", "sim": sim}))
    command = [program("lerobot-env-server"), f"--config_path={config}"]
    with subprocess.Popen(
        command, env=os.environ | {"PYTHONPATH": with_pusht(folder / "p")}
    ) as run:
        try:
            while not listening() and run.poll() is None:
                time.sleep(0.1)
            policy = "policy=function", "policy.factory=benchmarks.bare_loops:Circling"
            keys = "first_seed=1000", "blocks=2", "workers=2"
            simulate(folder / "store", "transport=lerobot_env", *policy, *keys)
        finally:
            run.kill()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
