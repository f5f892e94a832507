"""A LeRobot checkpoint in torch, between its own pre- and post-processors.

It may run in the environment that trained the checkpoint, so it asks little of LeRobot's version.
"""

from __future__ import annotations

import gc
import random
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from lerobot.configs.policies import PreTrainedConfig
from lerobot.configs.types import FeatureType, RTCAttentionSchedule
from lerobot.policies.factory import get_policy_class, make_pre_post_processors
from lerobot.policies.rtc.configuration_rtc import RTCConfig
from lerobot.policies.utils import populate_queues, prepare_observation_for_inference
from lerobot.processor import (
    NormalizerProcessorStep,
    RenameObservationsProcessorStep,
    UnnormalizerProcessorStep,
)
from lerobot.utils.constants import ACTION, OBS_IMAGES, OBS_STATE
from lerobot.utils.import_utils import register_third_party_plugins
from numpy.typing import NDArray

from eva.node.hosts.checkpoint_checks import (
    BadCheckpoint,
    SavedWeights,
    check_inverse,
    check_statistics,
    needed_statistics,
    read_json,
)

_ANY_LENGTH = 10**6
_PROCESSORS = ("policy_preprocessor.json", "policy_postprocessor.json")
_OWN_SIZE = ("resize_imgs_with_padding", "image_resolution")  # to which a policy pads pictures


class Model:
    """Speaks in the names and units of the dataset that the checkpoint was trained on."""

    def __init__(self) -> None:
        gc.freeze()  # what torch has imported would slow every collection

    def load(
        self, folder: str, device: str | None, mask: str, max_guidance: float
    ) -> dict[str, Any]:
        """The fields of `eva.policies.lerobot.ModelDescription`."""
        vars(self).clear()  # an earlier model is freed before this one takes room
        gc.collect()
        path = Path(folder)
        saved, weights = read_json(path / "config.json"), SavedWeights(path)
        register_third_party_plugins()
        self._config = config = PreTrainedConfig.from_pretrained(folder)
        caveats = _caveats(saved, config, device)
        _configure(config, device, mask, max_guidance)
        try:
            policy = get_policy_class(config.type).from_pretrained(folder, config=config)
        except OSError as error:
            raise BadCheckpoint(
                f"needs files from outside its folder ({str(error).splitlines()[0]:.200}). "
                "Run it once with a network, which fills the Hub's cache."
            ) from None
        weights.check(policy.state_dict())
        self._policy = policy.eval()
        self._pre, self._post = _processors(path, config, weights)
        self._check_statistics()
        return {
            "kind": config.type,
            "ensembles": saved.get("temporal_ensemble_coeff") is not None,
            "frames": config.n_obs_steps,
            "execute_ticks": execute_ticks(policy),
            "rtc": follows_a_prefix(policy),
            "sizes": self._sizes(_fine_tuned(path)),
            "widths": self._widths(),
            "state_range": self._state_range(),
            "caveat": " ".join(caveats) or None,
        }

    def reset(self, seed: int) -> None:
        for seeder in (torch.manual_seed, np.random.seed, random.seed):
            seeder(seed % 2**32)
        for part in (self._policy, self._pre, self._post):
            part.reset()

    def predict(
        self,
        frames: Sequence[Mapping[str, NDArray[Any]]],
        task: str,
        prefix: NDArray[Any] | None,
        delay_ticks: int,
    ) -> NDArray[np.float32]:
        """(horizon, columns) for the last of the frames."""
        with torch.no_grad():  # not inference_mode: RTC's guidance needs autograd
            for features in frames:
                batch = self._prepare(features, task, prefix)
                actions = batch.pop(ACTION, None)
                if len(frames) > 1:
                    self._remember(batch)
            guidance = {}
            if prefix is not None:
                guidance = {
                    "inference_delay": delay_ticks,
                    "prev_chunk_left_over": actions[0, : len(prefix)],
                }
            chunk = self._post(self._policy.predict_action_chunk(batch, **guidance))
        rows: NDArray[np.float32] = chunk[0].float().cpu().numpy()
        return rows

    def predict_batch(
        self, requests: Sequence[Sequence[Mapping[str, NDArray[Any]]]], tasks: Sequence[str]
    ) -> NDArray[np.float32]:
        """(requests, horizon, columns). Each request holds its frames, as for `predict`."""
        with torch.no_grad():
            for moment in zip(*requests):
                singles = [_tensors(features, "") for features in moment]
                stacked = {name: torch.cat([one[name] for one in singles]) for name in moment[0]}
                batch = dict(self._pre({**singles[0], **stacked, "task": list(tasks)}))
                batch.pop(ACTION, None)
                if len(requests[0]) > 1:
                    self._remember(batch)
            chunks = self._post(self._policy.predict_action_chunk(batch))
        rows: NDArray[np.float32] = chunks.float().cpu().numpy()
        return rows

    def _prepare(
        self, features: Mapping[str, NDArray[Any]], task: str, prefix: NDArray[Any] | None
    ) -> dict[str, Any]:
        """A prefix takes the way of a training target: re-anchored if relative, then normalised."""
        batch = _tensors(features, task)
        if prefix is not None:
            batch[ACTION] = torch.tensor(prefix[None], dtype=torch.float32)
        return dict(self._pre(batch))

    def _remember(self, batch: dict[str, Any]) -> None:
        """Fill the policy's history as `select_action` would, which has no other way in."""
        if cameras := self._config.image_features:
            batch[OBS_IMAGES] = torch.stack([batch[name] for name in cameras], dim=-4)
        populate_queues(self._policy._queues, batch)

    def _cameras(self) -> list[str]:
        """Those that it was trained on. A fine-tuned config still lists its base model's."""
        listed = [name for name in self._config.image_features if "empty_camera" not in name]
        normalizer, renames = self._step(NormalizerProcessorStep), self._renames()
        # The statistics are the last dataset's, under its own names or the model's.
        seen = {renames.get(name, name) for name in (normalizer and normalizer.stats) or ()}
        if seen.isdisjoint(listed) or needed_statistics(normalizer, FeatureType.VISUAL):
            return listed
        return [name for name in listed if name in seen or name in renames.values()]

    def _sizes(self, fine_tuned: bool) -> dict[str, tuple[int, int] | None]:
        """The sizes in a fine-tuned config are likewise its base model's."""
        config, original = self._config, {new: old for old, new in self._renames().items()}
        resizes = any(getattr(config, key, None) for key in _OWN_SIZE)
        as_they_are = resizes and (fine_tuned or bool(original))
        return {
            original.get(name, name): None
            if as_they_are or name in original
            else (config.image_features[name].shape[1], config.image_features[name].shape[2])
            for name in self._cameras()
        }

    def _check_statistics(self) -> None:
        unused = self._config.image_features.keys() - self._cameras()
        for step in self._pre.steps:
            if isinstance(step, NormalizerProcessorStep):
                names = (step.normalize_observation_keys or step.features.keys()) - unused
                names &= step.features.keys() & self._config.input_features.keys()
                check_statistics(step, {name: step.features[name].type for name in sorted(names)})
        for step in self._post.steps:
            if isinstance(step, UnnormalizerProcessorStep):
                check_statistics(step, {ACTION: FeatureType.ACTION})
                check_inverse(step, self._step(NormalizerProcessorStep), ACTION)

    def _widths(self) -> dict[str, int]:
        config, normalizer = self._config, self._step(NormalizerProcessorStep)
        original = {new: old for old, new in self._renames().items()}
        widths = {}
        for name, feature in {**config.input_features, ACTION: config.action_feature}.items():
            if name not in config.image_features:
                # Likewise, only the statistics are sure to be those of the last dataset.
                held = (normalizer.stats or {}).get(name, {}) if normalizer else {}
                key = next((key for key in ("mean", "min", "q01", "q10") if key in held), None)
                shape = np.atleast_1d(held[key]).shape if key else feature.shape
                widths[original.get(name, name)] = shape[-1]
        return widths

    def _state_range(self) -> list[list[float]] | None:
        normalizer = self._step(NormalizerProcessorStep)
        stats = (normalizer.stats or {}).get(OBS_STATE, {}) if normalizer else {}
        if OBS_STATE not in self._config.input_features or not {"min", "max"} <= stats.keys():
            return None
        ends = np.array([np.ravel(stats[key]) for key in ("min", "max")], float)
        return ends.tolist() if np.isfinite(ends).all() else None

    def _renames(self) -> dict[str, str]:
        step = self._step(RenameObservationsProcessorStep)
        return dict(step.rename_map) if step else {}

    def _step(self, kind: type) -> Any:
        return next((step for step in self._pre.steps if isinstance(step, kind)), None)


def execute_ticks(policy: Any) -> int | None:
    """The rows of each chunk that LeRobot runs."""
    keeps_history = policy.config.n_obs_steps > 1 and hasattr(policy, "_queues")
    if not keeps_history and hasattr(policy, "chunk_inference_spec"):  # since 0.7
        # It raises if the policy needs more than one frame.
        return int(policy.chunk_inference_spec().execution_steps)
    return getattr(policy.config, "n_action_steps", None)


def follows_a_prefix(policy: Any) -> bool:
    config = policy.config
    # The ALOHA adapter works inside the policy, where the prefix would not follow it.
    adapts = getattr(config, "adapt_to_pi_aloha", False)
    drops_it = config.type == "groot" and getattr(config, "use_relative_actions", False)
    return hasattr(policy, "supports_rtc") and policy.supports_rtc() and not (adapts or drops_it)


def _configure(config: Any, device: str | None, mask: str, max_guidance: float) -> None:
    config.device = device or config.device  # LeRobot has replaced one that is not here
    # strategy=ensemble does the first. The second downloads what the weights then overwrite.
    for key in ("temporal_ensemble_coeff", "pretrained_backbone_weights"):
        if hasattr(config, key):
            setattr(config, key, None)
    # LeRobot's execution horizon is where the mask ends, and it cuts that to the prefix.
    config.rtc_config = RTCConfig(
        prefix_attention_schedule=RTCAttentionSchedule[mask.upper()],
        max_guidance_weight=max_guidance,
        execution_horizon=_ANY_LENGTH,
    )


def _processors(folder: Path, config: Any, weights: SavedWeights) -> Any:
    absent = [name for name in _PROCESSORS if not (folder / name).is_file()]
    if not absent:
        overrides = {"device_processor": {"device": config.device}}
        return make_pre_post_processors(
            config, pretrained_path=str(folder), preprocessor_overrides=overrides
        )
    if statistics := weights.statistics([*config.input_features, ACTION]):
        return make_pre_post_processors(config, dataset_stats=statistics)
    raise BadCheckpoint(f"has no {absent[0]}. Copy the whole folder that LeRobot saved.")


def _caveats(saved: Mapping[str, Any], config: Any, device: str | None) -> list[str]:
    """How it runs otherwise than its `saved` config says."""
    caveats = []
    trained = str(saved.get("device") or config.device).partition(":")[0]
    if not device and trained != config.device.partition(":")[0]:
        caveats.append(
            f"A checkpoint that was trained on {trained} runs on {config.device}, since torch "
            f"finds no {trained} here, so its latency differs."
        )
    if config.use_amp:
        caveats.append("A checkpoint runs without its use_amp, so it may be slower.")
    if saved.get("temporal_ensemble_coeff") is not None:
        caveats.append("A checkpoint's own ensembling is off. Only strategy=ensemble averages.")
    return caveats


def _fine_tuned(folder: Path) -> bool:
    file = folder / "train_config.json"
    training = read_json(file) if file.exists() else {}
    return bool((training.get("policy") or {}).get("pretrained_path"))


def _tensors(features: Mapping[str, NDArray[Any]], task: str) -> dict[str, Any]:
    """A batch of one."""
    copies = {name: np.array(value) for name, value in features.items()}
    return dict(prepare_observation_for_inference(copies, torch.device("cpu"), task))
