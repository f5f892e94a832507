"""What LeRobot would let pass in a checkpoint."""

import json
import shutil
from types import SimpleNamespace

import numpy as np
import pytest

pytest.importorskip("lerobot", reason="the lerobot extra is not installed")

import torch
from safetensors.torch import load_file, save_file

from eva.core.errors import InputError
from eva.node.hosts import checkpoint
from eva.node.hosts.checkpoint_checks import BadCheckpoint, SavedWeights
from tests.policies import checkpoints
from tests.policies.test_lerobot import FRAME, act, connected, offline, quick, sample  # noqa: F401

pytestmark = pytest.mark.usefixtures("quick")
HEAD, HIGH, WRIST = "model.action_head.bias", checkpoints.CAMERA, "observation.images.cam_wrist"


@pytest.fixture
def copy(act, tmp_path):  # noqa: F811
    return shutil.copytree(act, tmp_path / "a copy")


def rewrite(file, change):
    save_file(change({name: each.clone() for name, each in load_file(file).items()}), file)


def configure(folder, **changes):
    file = folder / "config.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))


def without(start):
    return lambda saved: {name: each for name, each in saved.items() if not name.startswith(start)}


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda saved: {f"_orig_mod.{k}": v for k, v in saved.items()}, "without the _orig_mod"),
        (without(HEAD), f"1 of the model's .* such as {HEAD}"),
        (without("model.decoder.norm.weight"), "1 of the model's"),  # ones, as others are
        (lambda saved: saved | {"model.encoder.layers.1.bias": torch.ones(3)}, "no place for 1"),
    ],
)
def test_weights_that_are_not_the_models_are_refused(copy, change, said):
    rewrite(copy / "model.safetensors", change)
    with pytest.raises(InputError, match=said):
        connected(copy)


def test_a_file_that_is_cut_short_or_absent_is_refused(copy):
    (copy / "policy_postprocessor.json").unlink()
    with pytest.raises(InputError, match=r"has no policy_postprocessor.json"):
        connected(copy)
    file = copy / "model.safetensors"
    file.write_bytes(file.read_bytes()[:100_000])
    with pytest.raises(InputError, match="no weights that can be read"):
        connected(copy)
    file.unlink()
    with pytest.raises(InputError, match="no such file"):
        connected(copy)
    (copy / "config.json").write_text('{"type": ')
    with pytest.raises(InputError, match=r"broken config.json"):
        connected(copy)


def test_a_loader_may_rename_tie_and_narrow_but_not_swallow_an_error(tmp_path):
    saved = {"head": torch.rand(40, 30), "scale": torch.ones(4), "mask": torch.rand(3) > 0.5}
    for name, tensor in saved.items():
        save_file({name: tensor}, tmp_path / name)
    index = {"weight_map": {name: name for name in saved}}
    (tmp_path / "model.safetensors.index.json").write_text(json.dumps(index))
    model = {f"model.{name}": tensor for name, tensor in saved.items()}
    SavedWeights(tmp_path).check(model | {"tied": saved["scale"], "copy": saved["head"].bfloat16()})
    with pytest.raises(BadCheckpoint, match="such as head"):
        SavedWeights(tmp_path).check(saved | {"head": torch.rand(40, 30)})


@pytest.mark.parametrize(
    ("stage", "change", "said"),
    [
        ("pre", without("observation.state"), "normalise observation.state"),
        ("pre", without(HIGH), f"normalise {HIGH}"),
        ("post", without("action"), "normalise action"),
        ("post", lambda saved: saved | {"action.std": torch.full((7,), np.inf)}, "no finite"),
        ("post", lambda saved: saved | {"action.mean": torch.ones(1)}, "another in its post"),
    ],
)
def test_normalisation_without_statistics_is_refused(copy, stage, change, said):
    (file,) = copy.glob(f"policy_{stage}processor*.safetensors")
    rewrite(file, change)
    with pytest.raises(InputError, match=said):
        connected(copy)


def test_an_old_checkpoint_runs_with_the_statistics_among_its_weights(copy):
    before = sample(connected(copy)[0]).rows
    (file,) = copy.glob("policy_preprocessor*.safetensors")
    buffers = {}
    for key, value in load_file(file).items():
        feature, _, statistic = key.rpartition(".")
        layer = "unnormalize_outputs" if feature == "action" else "normalize_inputs"
        if statistic in ("mean", "std"):
            buffers[f"{layer}.buffer_{feature.replace('.', '_')}.{statistic}"] = value.clone()
    rewrite(copy / "model.safetensors", lambda saved: saved | buffers)
    for file in copy.glob("policy_*"):
        file.unlink()
    np.testing.assert_array_equal(sample(connected(copy)[0]).rows, before)


def test_no_backbone_is_downloaded_and_another_device_is_said(copy, monkeypatch, caplog):
    monkeypatch.setattr("torchvision.models._api.load_state_dict_from_url", pytest.fail)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    configure(copy, device="cuda", pretrained_backbone_weights="ResNet18_Weights.IMAGENET1K_V1")
    assert "trained on cuda runs on" in connected(copy)[1].caveat
    assert "trained on cuda runs on" in caplog.text
    assert connected(copy, device="cpu")[1].caveat is None


def test_a_fine_tune_gets_the_cameras_of_its_own_dataset_as_they_are(tmp_path):
    def rename(pre, post):
        pre.steps[0].rename_map = {HIGH: "observation.images.camera1"}

    cameras = {"camera": "observation.images.camera1", "unseen": ["observation.images.camera3"]}
    folder = checkpoints.smolvla(tmp_path, edit=rename, more=[WRIST], **cameras)
    policy, _ = connected(folder)
    assert policy.pictures(FRAME).keys() == {HIGH, WRIST}
    assert policy.pictures(FRAME)[WRIST] is FRAME.images["cam_wrist"]
    assert np.isfinite(sample(policy).rows).all()

    (file,) = folder.glob("policy_preprocessor*.safetensors")
    rewrite(file, without("observation.images"))  # now nothing tells which it saw
    with pytest.raises(InputError, match=r"camera3\].* null"):
        connected(folder)
    given = {"cam_high": "cam_high", "cam_wrist": "cam_wrist", "camera3": None}
    assert connected(folder, cameras=given)[0].pictures(FRAME).keys() == {HIGH, WRIST}


@pytest.mark.parametrize("relative", [False, True])
def test_groot_runs_lerobots_rows_and_takes_no_prefix_of_relative_actions(relative, monkeypatch):
    """LeRobot's own class, without its network of three billion weights."""
    from lerobot.policies.groot import modeling_groot as groot

    monkeypatch.setattr(groot, "infer_groot_n1_7_action_horizon", lambda *_: 16)
    monkeypatch.setattr(groot, "infer_groot_n1_7_action_execution_horizon", lambda *_: 8)
    policy = object.__new__(groot.GrootPolicy)
    config = groot.GrootConfig(n_action_steps=16, use_relative_actions=relative, device="cpu")
    vars(policy).update(
        config=config, _groot_model=SimpleNamespace(config=SimpleNamespace(action_horizon=40))
    )
    assert checkpoint.execute_ticks(policy) == 8
    assert checkpoint.follows_a_prefix(policy) is not relative


def test_a_checkpoints_own_ensembling_is_never_dropped_unasked(copy):
    configure(copy, temporal_ensemble_coeff=0.01)
    with pytest.raises(InputError, match=r"policy\.ensembling=strategy"):
        connected(copy)
    assert "ensembling is off" in connected(copy, ensembling="strategy")[1].caveat
