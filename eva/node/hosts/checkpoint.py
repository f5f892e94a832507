"""A LeRobot checkpoint in torch, between its own pre- and post-processors.

It may run in the environment that trained the checkpoint, so it asks little of LeRobot's version.
"""

from __future__ import annotations

import random
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from lerobot.configs.policies import PreTrainedConfig
from lerobot.configs.types import RTCAttentionSchedule
from lerobot.policies.factory import get_policy_class, make_pre_post_processors
from lerobot.policies.rtc.configuration_rtc import RTCConfig
from lerobot.policies.utils import populate_queues, prepare_observation_for_inference
from lerobot.processor import NormalizerProcessorStep, RenameObservationsProcessorStep
from lerobot.utils.constants import ACTION, OBS_IMAGES, OBS_STATE
from lerobot.utils.import_utils import register_third_party_plugins
from numpy.typing import NDArray

_ANY_LENGTH = 10**6


class Model:
    """Speaks in the names and units of the dataset that the checkpoint was trained on."""

    def load(
        self, folder: str, device: str | None, mask: str, max_guidance: float
    ) -> dict[str, Any]:
        """The fields of `eva.policies.lerobot.Description`."""
        register_third_party_plugins()
        config = PreTrainedConfig.from_pretrained(folder)
        config.device = device or config.device  # LeRobot has replaced one that is not here
        if getattr(config, "temporal_ensemble_coeff", None) is not None:
            config.temporal_ensemble_coeff = None  # strategy=ensemble is the same thing
        # LeRobot's execution horizon is where the mask ends, and it cuts that to the prefix.
        config.rtc_config = RTCConfig(
            prefix_attention_schedule=RTCAttentionSchedule[mask.upper()],
            max_guidance_weight=max_guidance,
            execution_horizon=_ANY_LENGTH,
        )
        self._policy = get_policy_class(config.type).from_pretrained(folder, config=config).eval()
        self._pre, self._post = make_pre_post_processors(
            config,
            pretrained_path=folder,
            preprocessor_overrides={"device_processor": {"device": config.device}},
        )
        self._config = config
        keeps_history = config.n_obs_steps > 1 and hasattr(self._policy, "_queues")
        if not keeps_history and hasattr(self._policy, "chunk_inference_spec"):  # since 0.7
            self._policy.chunk_inference_spec()  # raises if the policy needs more than one frame
        # The ALOHA adapter works inside the policy, where the prefix would not follow it.
        rtc = hasattr(self._policy, "supports_rtc") and self._policy.supports_rtc()
        rtc = rtc and not getattr(config, "adapt_to_pi_aloha", False)
        return {
            "kind": config.type,
            "frames": config.n_obs_steps,
            "execute_ticks": getattr(config, "n_action_steps", None),
            "rtc": bool(rtc),
            "sizes": self._sizes(),
            "widths": self._widths(),
            "state_range": self._state_range(),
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

    def _sizes(self) -> dict[str, tuple[int, int] | None]:
        features = self._config.image_features
        # A fine-tuned config lists its base model's cameras, and the map lists those that it had.
        if renamed := [old for old, new in self._renames().items() if new in features]:
            return dict.fromkeys(renamed)
        return {
            name: (feature.shape[1], feature.shape[2])
            for name, feature in features.items()
            if "empty_camera" not in name
        }

    def _widths(self) -> dict[str, int]:
        config, normalizer = self._config, self._step(NormalizerProcessorStep)
        original = {new: old for old, new in self._renames().items()}
        widths = {}
        for name, feature in {**config.input_features, ACTION: config.action_feature}.items():
            if name not in config.image_features:
                # Likewise, only the statistics are sure to be those of the last dataset.
                mean = normalizer and (normalizer.stats or {}).get(name, {}).get("mean")
                shape = feature.shape if mean is None else np.atleast_1d(mean).shape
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


def _tensors(features: Mapping[str, NDArray[Any]], task: str) -> dict[str, Any]:
    """A batch of one."""
    copies = {name: np.array(value) for name, value in features.items()}
    return dict(prepare_observation_for_inference(copies, torch.device("cpu"), task))
