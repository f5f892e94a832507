"""What LeRobot lets pass when it loads a checkpoint, though it changes the actions."""

from __future__ import annotations

import json
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open

WEIGHTS = "model.safetensors"
# Before LeRobot had processors, these layers of a policy held its statistics.
_OLD_LAYERS = ("normalize_inputs", "normalize_targets", "unnormalize_outputs")
_SAMPLED = 256  # values of each tensor
_STATISTICS = {
    "MEAN_STD": ("mean", "std"),
    "MIN_MAX": ("min", "max"),
    "QUANTILES": ("q01", "q99"),
    "QUANTILE10": ("q10", "q90"),
}


class BadCheckpoint(Exception):
    """The message follows the checkpoint's name, and ends in the remedy."""


class SavedWeights:
    """A sample of each tensor in a checkpoint's files."""

    def __init__(self, folder: Path) -> None:
        self._samples: dict[str, tuple[torch.Size, torch.Tensor]] = {}
        self._old: dict[str, torch.Tensor] = {}
        for name in _weight_files(folder):
            try:
                with safe_open(folder / name, "pt") as file:
                    for key in file.keys():  # noqa: SIM118 (it is no mapping)
                        tensor = file.get_tensor(key)
                        if key.partition(".")[0] in _OLD_LAYERS:
                            self._old[key] = tensor.clone()
                        else:
                            self._samples[key] = tensor.shape, _sample(tensor)
            except (OSError, SafetensorError) as error:
                cause = error if (folder / name).exists() else "there is no such file"
                raise BadCheckpoint(
                    f"has no weights that can be read in {name} ({cause}). Copy it again."
                ) from None

    def statistics(self, features: Collection[str]) -> dict[str, dict[str, torch.Tensor]]:
        """Those that an old checkpoint holds. LeRobot's converter loses names that have a _."""
        buffers = {f"buffer_{name.replace('.', '_')}": name for name in features}
        found: dict[str, dict[str, torch.Tensor]] = {}
        for key, tensor in self._old.items():
            buffer, _, statistic = key.partition(".")[2].partition(".")
            if buffer in buffers:
                found.setdefault(buffers[buffer], {})[statistic] = tensor
        return found

    def check(self, model: Mapping[str, torch.Tensor]) -> None:
        """By value, since each policy renames in its own way and some swallow every error."""
        ties: dict[tuple[int, torch.Size], list[str]] = {}
        for name, tensor in model.items():
            if tensor.numel():
                ties.setdefault((tensor.data_ptr(), tensor.shape), []).append(name)
        unused = {name for name, (shape, _) in self._samples.items() if shape.numel()}
        missing = []
        for names in ties.values():
            sources = self._sources(names, model)
            unused -= sources
            if not sources:
                missing.append(names[0])
        if not (missing or unused):
            return
        found = f"{len(missing)} of the model's {len(ties)} tensors did not come from its weights"
        if not missing:
            found = f"the model has no place for {len(unused)} tensors of its weights"
        remedy = "Check that config.json is theirs, or set policy.python to the one that trained it"
        if any("_orig_mod." in name for name in self._samples.keys() - model.keys()):
            remedy = "Save them again without the _orig_mod. that torch.compile put in their names"
        raise BadCheckpoint(f"does not load: {found}, such as {min(missing or unused)}. {remedy}.")

    def _sources(self, names: list[str], model: Mapping[str, torch.Tensor]) -> set[str]:
        """The saved tensors from which the one that has these names can have come."""
        shape, sample = model[names[0]].shape, _sample(model[names[0]])
        candidates: Collection[str] = [name for name in names if name in self._samples]
        if not candidates:  # it was renamed, or copied from another
            # A tensor of zeros or ones may equal another by chance.
            constant = bool((sample == sample[0]).all())
            candidates = self._samples.keys() - (model.keys() if constant else ())
        saved = {name: self._samples[name][1] for name in candidates}
        return {
            name
            for name, other in saved.items()
            if self._samples[name][0] == shape
            and torch.equal(other.to(sample.dtype).nan_to_num(), sample.nan_to_num())
        }


def needed_statistics(step: Any, kind: Any) -> tuple[str, ...]:
    """With which a processor's step normalises this kind of feature, if it does."""
    return _STATISTICS.get(getattr(step.norm_map.get(kind), "name", ""), ())


def check_statistics(step: Any, kinds: Mapping[str, Any]) -> None:
    """`step` normalises these features, or undoes that, and passes over one without statistics."""
    for name, kind in kinds.items():
        keys = needed_statistics(step, kind)
        held = (step.stats or {}).get(name, {})
        if not all(key in held and torch.as_tensor(held[key]).isfinite().all() for key in keys):
            raise BadCheckpoint(
                f"has no finite {' and '.join(keys)} with which to normalise {name}. Use a "
                "checkpoint that was trained on a dataset, with all its policy_* files."
            )


def check_inverse(after: Any, before: Any, name: str) -> None:
    """`after` must undo what `before` did to this feature in training."""
    undone, done = (((step and step.stats) or {}).get(name, {}) for step in (after, before))
    for key in undone.keys() & done.keys():
        pair = (torch.as_tensor(each[key]).float().flatten() for each in (undone, done))
        # A policy may pad one of them, or round it to bfloat16.
        first, second = (values.nan_to_num() for values in pair)
        width = min(len(first), len(second))
        if not torch.allclose(first[:width], second[:width], rtol=0.02, atol=1e-4):
            raise BadCheckpoint(
                f"has one {key} of {name} in its preprocessor and another in its postprocessor. "
                "Copy all its policy_* files from one run."
            )


def read_json(file: Path) -> dict[str, Any]:
    try:
        return {**json.loads(file.read_bytes())}
    except (OSError, TypeError, ValueError) as error:
        raise BadCheckpoint(f"has a broken {file.name} ({error}). Copy it again.") from None


def _weight_files(folder: Path) -> list[str]:
    index = folder / f"{WEIGHTS}.index.json"
    if (folder / WEIGHTS).exists() or not index.exists():
        return [WEIGHTS]
    return sorted(set(read_json(index)["weight_map"].values()))


def _sample(tensor: torch.Tensor) -> torch.Tensor:
    values = tensor.detach().flatten()
    return values[:: len(values) // _SAMPLED + 1].cpu().clone()
