"""Reads datasets with the real LeRobot, in a process of its own: one for each line of input."""

import json
import sys

from lerobot.datasets.lerobot_dataset import LeRobotDataset


def summary(item):
    red, green, _ = (255 * item["observation.images.top"].mean((1, 2))).tolist()
    return {
        "episode": int(item["episode_index"]),
        "task": item["task"],
        "success": bool(item["next.success"]),
        "state": float(item["observation.state"][0]),
        "actions": item["action"][:, 0].tolist(),
        "painted": [round(green / 10), round(red / 20)],
    }


for line in sys.stdin:
    dataset = LeRobotDataset(**json.loads(line), delta_timestamps={"action": [0, 0.1, 0.2]})
    print(json.dumps([summary(dataset[i]) for i in range(len(dataset))]), flush=True)
