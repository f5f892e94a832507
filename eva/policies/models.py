"""Other libraries' models, as they stand in a caller's memory. No such library is imported."""

import hashlib
import inspect
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from eva.core.errors import InputError

IN_MEMORY = "(in memory)"  # the `policy.path` of a LeRobot policy that was given as an object


def predicts(model: object) -> bool:
    """Whether it has Stable-Baselines3's `predict`. Calling a torch module would skip that."""
    predict = getattr(model, "predict", None)
    if not callable(predict) or (callable(model) and not hasattr(model, "forward")):
        return False
    return {"state", "episode_start", "deterministic"} <= {*inspect.signature(predict).parameters}


class Predictor:
    """A function that asks a model as Stable-Baselines3's `evaluate_policy` does."""

    def __init__(self, name: str, model: Any) -> None:
        self._model = model
        self._scaler: Any = getattr(model, "get_vec_normalize_env", lambda: None)()
        # An on-policy model saves this only if it was trained under VecNormalize.
        scaled = hasattr(model, "rollout_buffer") and model._last_original_obs is not None
        if scaled and self._scaler is None:
            raise InputError(
                f"{name} was trained under VecNormalize, whose statistics it lacks. "
                "Load it with env=VecNormalize.load(...)."
            )
        self.identity = self._digest()
        self.reset()

    def reset(self) -> None:
        self._memory, self._first = None, True

    def __call__(self, observation: Mapping[str, Any]) -> Any:
        seen = observation.get("raw", observation["state"])
        action, self._memory = self._model.predict(
            seen if self._scaler is None else self._normalised(seen),
            state=self._memory,
            episode_start=np.array([self._first]),
            deterministic=True,
        )
        self._first = False
        return np.ravel(action)

    def _normalised(self, seen: Any) -> Any:
        return self._scaler.normalize_obs(seen if isinstance(seen, dict) else np.asarray(seen))

    def _digest(self) -> str | None:
        """Of the weights and the statistics, if it shows them."""
        network = getattr(self._model, "policy", self._model)
        if not hasattr(network, "state_dict"):
            return getattr(self._model, "identity", None)
        digest = hashlib.sha256()
        for tensor in network.state_dict().values():
            digest.update(tensor.cpu().double().numpy().tobytes())
        moments = getattr(self._scaler, "__dict__", {}).get("obs_rms", {})
        for each in moments.values() if isinstance(moments, dict) else [moments]:
            digest.update(each.mean.tobytes() + each.var.tobytes())
        return digest.hexdigest()


def is_lerobots(name: str, given: object) -> bool:
    """Whether it is a LeRobot policy with its two processors. Raises InputError on less."""
    parts = given if isinstance(given, tuple | list) else [given]
    kinds = [_lerobot_kind(part) for part in parts]
    if "policy" in kinds and kinds != ["policy", "preprocessor", "postprocessor"]:
        raise InputError(
            f"{name} is a LeRobot policy, whose statistics are in its processors. "
            "Give (policy, preprocessor, postprocessor), in that order."
        )
    return "policy" in kinds


def _lerobot_kind(part: Any) -> str | None:
    if hasattr(part, "predict_action_chunk") and hasattr(part, "save_pretrained"):
        return "policy"
    return str(getattr(part, "name", "")).removeprefix("policy_")


@contextmanager
def saved(given: Any) -> Iterator[str]:
    """A checkpoint's folder. Running the copy leaves the caller's mode, queues and seeds alone."""
    with TemporaryDirectory(prefix="eva-policy-") as folder:
        for part in given:
            part.save_pretrained(folder)
        base = given[0].config.pretrained_path
        training = {"policy": {"pretrained_path": base and str(base)}}
        Path(folder, "train_config.json").write_text(json.dumps(training), encoding="utf-8")
        yield folder
