"""A LeRobot checkpoint, from a folder or the Hub. torch runs in a process of its own."""

import hashlib
import logging
import os
from collections.abc import Sequence
from contextlib import nullcontext
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import PositiveFloat

from eva.core.errors import EvaError, InputError, MissingExtra, PolicyError, PolicyLost
from eva.core.hosted_part import HostedPart
from eva.core.hosting import HostedError
from eva.core.interfaces import ActionSpace
from eva.core.rig import Signals
from eva.core.settings import Settings
from eva.core.values import Frame, Image, PolicyInfo, Reply, Request
from eva.episodes.names import ACTION, ENVIRONMENT, STATE, camera_of
from eva.episodes.source import Source
from eva.policies.inputs import Resize, camera_map, fit
from eva.policies.models import IN_MEMORY, saved
from eva.robots.body import Body

_log = logging.getLogger(__name__)

# Settings, statistics, tokenizers and weights. Nothing that holds code or a pickle is downloaded.
FILES = ("*.json", "*.safetensors", "*.model", "*.txt", "*.jinja")


class ModelDescription(Settings):
    """A loaded model, in the names of the dataset that it was trained on."""

    kind: str
    frames: int  # that it looks at, the newest included
    execute_ticks: int | None
    rtc: bool
    sizes: dict[str, tuple[int, int] | None]  # each picture's (height, width), if it is known
    widths: dict[str, int]  # of the action, and of each input that is no picture
    state_range: tuple[tuple[float, ...], tuple[float, ...]] | None = None
    caveat: str | None = None
    ensembles: bool = False  # LeRobot would average its chunks


class LeRobot:
    """Checks that the checkpoint fits the robot, and lays frames out as its dataset did."""

    def __init__(
        self,
        body: Body,
        space: ActionSpace,
        path: str,
        revision: str | None = None,
        device: str | None = None,
        cameras: dict[str, str | None] | None = None,
        python: str | None = None,
        resize: Resize = "stretch",
        mask: Literal["exp", "linear", "ones", "zeros"] = "exp",
        max_guidance: PositiveFloat = 5,
        ensembling: Literal["strategy"] | None = None,
        given: Any = None,
    ) -> None:
        if path == IN_MEMORY and given is None:
            raise InputError("This candidate was a Python object. Give it to eva.evaluate again.")
        self._given = given
        self._path, self._revision, self._python = path, revision, python
        self._options = device, mask, max_guidance
        self._ensembling = ensembling
        self._cameras = camera_map(cameras, body)
        self._left_out = {key for key, name in (cameras or {}).items() if name is None}
        self._resize: Resize = resize
        self._ours = {STATE: len(space.state_columns), ACTION: len(space.columns)}
        # Between batches, torch's threads would spin on the cores that the environments need.
        waiting = {"OMP_WAIT_POLICY": os.environ.get("OMP_WAIT_POLICY", "PASSIVE")}
        self._variables = waiting if isinstance(body, Signals) else {}
        self._host = HostedPart(
            "eva.node.hosts.checkpoint:Model",
            "LeRobot",
            self._python,
            self._variables,
            raised=PolicyError,
            lost=PolicyLost,
            explain=self._explain,
        )
        self._model: ModelDescription
        self._identity: dict[str, str | None] = {}

    def inherit(self, other: object) -> None:
        """Importing torch takes far longer than loading a small model."""
        if isinstance(other, LeRobot):
            self._host.inherit(other._host)

    def connect(self, timeout_s: float) -> PolicyInfo:
        """Loading is no handshake, so the runtime gives it `timeouts.warmup_s`."""
        if not (self._python or find_spec("lerobot")):
            raise MissingExtra("policy=lerobot", "lerobot")
        with nullcontext(self._path) if self._given is None else saved(self._given) as path:
            name = f"policy.path {self._path}"
            return self._load(Source(path, self._revision, "model", "policy", FILES, name))

    def _load(self, source: Source) -> PolicyInfo:
        folder = _checkpoint_in(source)
        loaded = self._host.load(source.name, str(folder), *self._options, timeout_s=None)
        sizes = {k: v for k, v in loaded["sizes"].items() if camera_of(k) not in self._left_out}
        self._model = model = ModelDescription(**loaded | {"sizes": sizes})
        if mismatch := self._mismatch():
            raise InputError(f"{source.name} {mismatch}")
        if model.ensembles and not self._ensembling:
            raise InputError(
                f"{source.name} averages its chunks in LeRobot. In eva only strategy=ensemble "
                "does. Add policy.ensembling=strategy to leave that to the strategy."
            )
        if model.caveat and not self._identity:  # said again later, it would unblind a trial
            _log.warning(model.caveat)
        self._identity = {"type": model.kind, "sha256": _digest(folder), "revision": source.commit}
        return PolicyInfo(
            model.rtc,
            heavy=True,
            batches=True,
            history=tuple(range(1 - model.frames, 0)),
            identity=self._identity,
            execute_ticks=model.execute_ticks,
            state_range=model.state_range,
            caveat=model.caveat,
        )

    def reset(self, seed: int, timeout_s: float) -> None:
        if self._host.ended:
            before = self._identity
            if self.connect(timeout_s).identity != before:
                self.close()
                raise PolicyLost(f"The checkpoint {self._path} has changed since it was loaded.")
        self._host.call("reset", seed, timeout_s=timeout_s)

    def infer(self, request: Request) -> Reply:
        frames = [self._features(frame) for frame in (*request.history, request.frame)]
        prefix = request.prefix if self._model.rtc else None
        arguments = frames, request.instruction, prefix, request.delay_ticks
        rows = self._host.call("predict", *arguments, timeout_s=request.timeout_s)
        return Reply(rows, guided=prefix is not None)

    def infer_batch(self, requests: Sequence[Request]) -> list[Reply]:
        """RTC guides one chunk at a time."""
        if len(requests) == 1 or any(request.prefix is not None for request in requests):
            return [self.infer(request) for request in requests]
        batch = [[self._features(frame) for frame in (*r.history, r.frame)] for r in requests]
        tasks = [request.instruction for request in requests]
        chunks = self._host.call("predict_batch", batch, tasks, timeout_s=requests[0].timeout_s)
        return [Reply(rows) for rows in chunks]

    def close(self) -> None:
        self._host.close()

    def _explain(self, error: HostedError) -> EvaError | None:
        if error.kind == "BadCheckpoint":
            return InputError(f"{self._path} {error.text}")
        if error.kind in ("ImportError", "ModuleNotFoundError"):
            # LeRobot goes on to advise an install, which may not be possible beside eva.
            return InputError(
                f"{self._path} does not load in {self._python or "eva's Python"}: "
                f"{error.text.partition('. ')[0]:.200}. Set policy.python to the python that "
                "trained it, or serve it to policy=lerobot_remote."
            )
        return None

    def _mismatch(self) -> str | None:
        theirs = [camera_of(key) for key in self._model.sizes]
        if not set(theirs) <= set(self._cameras):
            ours = ", ".join(self._cameras)
            return (
                f"has the cameras [{', '.join(theirs)}], not [{ours}]. Set policy.cameras, "
                "with null for one that its last training did not use."
            )
        for name, width in self._model.widths.items():
            if name not in (*self._ours, ENVIRONMENT):
                return f"needs {name}, which eva lacks. Train on the state and the pictures."
            if width != self._ours.get(name, width):
                return (
                    f"has {width} values in {name}, not {self._ours[name]}. "
                    "Check robot=, policy.state and policy.actions."
                )
        return None

    def pictures(self, frame: Frame) -> dict[str, Image]:
        """As the policy receives them, by its own keys."""
        return {
            key: fit(frame.images[self._cameras[camera_of(key)]], size, self._resize)
            for key, size in self._model.sizes.items()
        }

    def _features(self, frame: Frame) -> dict[str, NDArray[Any]]:
        features: dict[str, NDArray[Any]] = {**self.pictures(frame)}
        features[STATE] = frame.state.astype(np.float32)
        if width := self._model.widths.get(ENVIRONMENT):
            if frame.environment is None or len(frame.environment) != width:
                raise InputError(
                    f"policy.path {self._path} needs {width} values in {ENVIRONMENT}, which this "
                    "transport does not give. Train on an export with cameras."
                )
            features[ENVIRONMENT] = frame.environment.astype(np.float32)
        return features


def _checkpoint_in(source: Source) -> Path:
    """The folder itself, or the model in one step of `lerobot-train`."""
    for folder in (source.root, source.root / "pretrained_model"):
        if (folder / "adapter_config.json").is_file():
            raise InputError(
                f"{source.name} is an adapter. Merge it, or use policy=lerobot_remote."
            )
        if (folder / "config.json").is_file():
            return folder
    raise InputError(f"{source.name} has no config.json. Give a folder such as checkpoints/last.")


def _digest(folder: Path) -> str:
    """The same wherever the files lie, and whichever run wrote them."""
    digest = hashlib.sha256()
    for path in sorted(path for pattern in FILES for path in folder.glob(pattern)):
        if path.name != "train_config.json":
            with path.open("rb") as file:
                digest.update(path.name.encode() + hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()
