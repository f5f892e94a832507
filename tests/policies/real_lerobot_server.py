"""Runs `lerobot-policy-server` on a tiny random ACT: FOLDER PORT RTC_PORT.

LeRobot's RTC policies are all large, so a second deployment puts a stand-in behind LeRobot's own
server classes. It repeats the prefix that it gets, and fills the rest of the chunk from the delay.
"""

import json
import sys
import threading
from importlib.metadata import entry_points
from pathlib import Path

import torch
from lerobot.configs import FeatureType, NormalizationMode, PolicyFeature
from lerobot.inference import ExecutionMode, FeatureSpec, PolicyRunner
from lerobot.policies import RTCConfig, make_pre_post_processors
from lerobot.policies.act.configuration_act import ACTConfig
from lerobot.policies.act.modeling_act import ACTPolicy
from lerobot.remote_inference import PolicyServer, SessionWorker
from lerobot.transport import ZenohConfig, ZenohTransport

STATE = {"name": "observation.state", "shape": [8], "dtype": "float32", "semantics": "joint-rad"}
ACTION = {**STATE, "name": "action"}
IMAGE = {
    "name": "observation.images.cam_high",
    "shape": [32, 48, 3],
    "dtype": "uint8",
    "kind": "rgb",
    "semantics": "rgb",
}
STATISTICS = {"action": {"mean": torch.full((8,), 10.0), "std": torch.full((8,), 2.0)}}


def make_config():
    return ACTConfig(
        input_features={
            STATE["name"]: PolicyFeature(FeatureType.STATE, (8,)),
            IMAGE["name"]: PolicyFeature(FeatureType.VISUAL, (3, 32, 48)),
        },
        output_features={"action": PolicyFeature(FeatureType.ACTION, (8,))},
        normalization_mapping={"ACTION": NormalizationMode.MEAN_STD},
        chunk_size=12,
        n_action_steps=10,
        dim_model=16,
        n_heads=2,
        dim_feedforward=16,
        n_encoder_layers=1,
        use_vae=False,
        pretrained_backbone_weights=None,
        device="cpu",
    )


class Echo(ACTPolicy):
    def supports_rtc(self):
        return True

    def predict_action_chunk(self, batch, inference_delay=0, prev_chunk_left_over=None):
        if batch["task"] == ["fail"]:
            raise RuntimeError("the model failed on purpose")
        rows = torch.arange(12.0)[:, None].repeat(1, 8)
        if prev_chunk_left_over is not None:
            rows = torch.full((12, 8), float(inference_delay))
            rows[: len(prev_chunk_left_over)] = prev_chunk_left_over
        return rows[None]


def serve_rtc(port):
    config = make_config()
    config.rtc_config = RTCConfig(enabled=True, execution_horizon=4)
    runner = PolicyRunner(
        Echo(config),
        *make_pre_post_processors(config, dataset_stats=STATISTICS),
        action_interval=1 / 15,
        features=(FeatureSpec(**STATE), FeatureSpec(**IMAGE)),
        action_feature=FeatureSpec(**ACTION),
        modes=(ExecutionMode.CHUNK, ExecutionMode.RTC_GUIDED),
    )
    worker = SessionWorker(runner, deployment="demo", artifact_identity="echo", semantics="rad")
    transport = ZenohTransport(ZenohConfig(listen_endpoints=[f"tcp/127.0.0.1:{port}"]))
    threading.Thread(target=PolicyServer(worker, transport).serve, daemon=True).start()


def serve_act(folder, port):
    config, checkpoint = make_config(), folder / "checkpoint"
    for part in (ACTPolicy(config), *make_pre_post_processors(config, dataset_stats=STATISTICS)):
        part.save_pretrained(checkpoint)
    deployment = {
        "deployment": "demo",
        "semantics": "joint-rad",
        "model": {"repo_or_path": str(checkpoint), "device": "cpu"},
        "execution": {"action_fps": 15, "action_deadline_s": 60},
        "zenoh": {"listen_endpoints": [f"tcp/127.0.0.1:{port}"]},
        "features": [STATE, IMAGE],
        "action_feature": ACTION,
    }
    (folder / "server.json").write_text(json.dumps(deployment))
    sys.argv[1:] = [f"--config_path={folder / 'server.json'}"]
    entry_points(group="console_scripts")["lerobot-policy-server"].load()()


if __name__ == "__main__":
    serve_rtc(sys.argv[3])
    serve_act(Path(sys.argv[1]), sys.argv[2])
