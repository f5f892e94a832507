"""With the real LeRobot: record a dataset, merge an export that is like it, and show each frame.

Its arguments are a folder to work in, and a store.
"""

import json
import sys
from pathlib import Path

import numpy as np
from lerobot.configs.video import RGBEncoderConfig
from lerobot.datasets.dataset_tools import merge_datasets
from lerobot.datasets.lerobot_dataset import LeRobotDataset

from eva.cli.export import export

CAMERA = "observation.images.top"
JOINTS = {"dtype": "float32", "shape": (3,), "names": ["shoulder.pos", "elbow.pos", "gripper.pos"]}


def record(root, dtype, **settings):
    """Two episodes, painted as trials 8 and 9 would be."""
    camera = {"dtype": dtype, "shape": (64, 96, 3), "names": ["height", "width", "channels"]}
    features = {"observation.state": JOINTS, "action": JOINTS, CAMERA: camera}
    dataset = LeRobotDataset.create("lab/a", 10, features, root=root, robot_type="arm", **settings)
    for number in (8, 9):
        for frame in range(10):
            joints = np.array([number + frame / 100, 0, 0.05], np.float32)
            picture = np.full((64, 96, 3), [20 * frame, 10 * number, 0], np.uint8)
            vectors = {"observation.state": joints, "action": joints}
            dataset.add_frame({**vectors, CAMERA: picture, "task": "show"})
        dataset.save_episode()
    dataset.finalize()


def shown(root):
    found, dataset = [], LeRobotDataset("lab/a", root=root)
    for item in map(dataset.__getitem__, range(len(dataset))):
        red, green, _ = (255 * item[CAMERA].mean((1, 2))).tolist()
        state = round(float(item["observation.state"][0]), 2)
        found.append([round(green / 10), round(red / 20), state, item["task"]])
    return found


def main(folder, store):
    kinds = {
        "default": ("video", {}),
        "h264": ("video", {"rgb_encoder": RGBEncoderConfig(vcodec="h264")}),
        "stills": ("image", {"use_videos": False}),
    }
    results = {}
    for name, (dtype, settings) in kinds.items():
        theirs, like, merged, both = (folder / f"{name}-{n}" for n in range(4))
        record(theirs, dtype, **settings)
        export(like, like=str(theirs), store=store)
        export(both, with_=str(theirs), store=store)
        merge_datasets([LeRobotDataset("lab/a", root=r) for r in (theirs, like)], "lab/b", merged)
        results |= {f"{name}, merged": shown(merged), f"{name}, with": shown(both)}
    (folder / "shown.json").write_text(json.dumps(results))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
