"""Logistic heads on a frozen image encoder, which look at a trial's last frame."""

import hashlib
import os
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import PositiveFloat, ValidationError

from eva.core.errors import InputError, JudgeError, MissingExtra
from eva.core.hosted_part import HostedPart
from eva.core.limits import MAX_LOAD_S
from eva.core.settings import Settings
from eva.core.task import Task
from eva.core.values import Floats, Image
from eva.episodes.source import Source
from eva.node.recording import Recording


class Head(Settings):
    """One task's. Row k says whether milestone k was reached, and ends with its bias."""

    instruction: str
    milestones: list[str]
    weights: list[list[float]]

    @classmethod
    def fit(cls, task: Task, features: Floats, reached: NDArray[np.int64]) -> Self:
        names = [milestone.name for milestone in task.milestones]
        rows = [_logistic(features, reached > k).tolist() for k in range(len(names))]
        return cls(instruction=task.instruction, milestones=names, weights=rows)

    def reached(self, features: Floats) -> int:
        """The last row alone decides on success."""
        passed = np.array(self.weights) @ np.append(features, 1) > 0
        return len(passed) if passed[-1] else int(passed.argmin())


class Trained(Settings):
    """The file that `eva judge train` writes."""

    format: Literal[1] = 1
    encoder: str  # a folder, or USER/NAME on the Hub
    revision: str | None
    camera: str
    heads: list[Head]
    blocks: dict[str, list[int]]  # that it learned from, by campaign

    def head(self, instruction: str, milestones: list[str]) -> Head:
        for head in self.heads:
            if (head.instruction, head.milestones) == (instruction, milestones):
                return head
        raise InputError(
            f"This classifier has not learned {instruction!r} with the milestones "
            f"{', '.join(milestones)}. Score some such trials, and run eva judge train."
        )


class Encoder:
    """Runs in a process of its own, which starts when it is first needed."""

    def __init__(self, name: str, revision: str | None, python: str | None) -> None:
        if python is None and not (find_spec("torch") and find_spec("transformers")):
            raise MissingExtra("judge=classifier", "classifier")
        self.source = Source(name, revision, "model", "encoder", ["*.json", "*.safetensors"])
        self.name = name if self.source.commit else str(self.source.root)
        threads = {"OMP_NUM_THREADS": os.environ.get("OMP_NUM_THREADS", "1")}
        self._host = HostedPart(
            "eva.node.hosts.encoder:EncoderHost",
            "The encoder",
            python,
            threads,
            raised=JudgeError,
            lost=JudgeError,
            restarts=True,
        )
        self._loaded = False

    def encode(self, picture: Image, timeout_s: float | None = None) -> Floats:
        if not self._loaded:
            self._host.load(self.source.name, str(self.source.root), timeout_s=MAX_LOAD_S)
            self._loaded = True
        features = self._host.call("encode", picture, timeout_s=timeout_s)
        if not np.isfinite(features).all():  # which a head would read as a failure
            raise JudgeError(f"The encoder {self.name} gave features that are not finite.")
        return np.array(features, np.float64)

    def close(self) -> None:
        self._host.close()


class ClassifierJudge:
    """A last frame cannot show what went wrong on the way, such as a collision."""

    final = live = False
    frames = 1

    def __init__(self, path: str, python: str | None = None, timeout_s: PositiveFloat = 60) -> None:
        try:
            data = Path(path).expanduser().read_bytes()
            self.trained = Trained.model_validate_json(data)
        except (OSError, ValidationError) as error:
            cause = error.strerror if isinstance(error, OSError) else "It is no classifier"
            raise InputError(f"judge.path {path}: {cause}. eva judge train writes one.") from None
        self.cameras = (self.trained.camera,)
        self._digest = hashlib.sha256(data).hexdigest()
        self._python, self._timeout_s = python, timeout_s
        self._encoder: Encoder | None = None

    def check(self, task: Task) -> None:
        self.trained.head(task.instruction, [milestone.name for milestone in task.milestones])

    def connect(self) -> dict[str, Any]:
        self.close()
        self._encoder = Encoder(self.trained.encoder, self.trained.revision, self._python)
        features = self._encoder.encode(np.zeros((64, 64, 3), np.uint8), MAX_LOAD_S)
        if any(len(row) != len(features) + 1 for h in self.trained.heads for row in h.weights):
            raise InputError(
                f"This classifier was not trained on what {self.trained.encoder} now gives. "
                "Run eva judge train again."
            )
        return {"encoder": self.trained.encoder, "sha256": self._digest}

    def review(self, recording: Recording) -> int:
        assert self._encoder
        picture = recording.pictures[self.trained.camera][-1]
        head = self.trained.head(recording.instruction, recording.milestones)
        return head.reached(self._encoder.encode(picture, self._timeout_s))

    def close(self) -> None:
        if self._encoder:
            self._encoder.close()


def _logistic(features: Floats, passed: NDArray[np.bool_]) -> Floats:
    """Ridge-penalised, on standardised features, with both classes weighing the same."""
    from scipy.optimize import minimize
    from scipy.special import expit

    mean, deviation = features.mean(0), features.std(0) + 1e-6
    table = np.column_stack([(features - mean) / deviation, np.ones(len(features))])
    signs = np.where(passed, 1.0, -1.0)
    shares = len(passed) / 2 / np.where(passed, passed.sum(), (~passed).sum())

    def loss(weights: Floats) -> tuple[float, Floats]:
        margins = signs * (table @ weights)
        value = shares @ np.logaddexp(0, -margins) + weights @ weights / 2
        return float(value), weights - table.T @ (shares * signs * expit(-margins))

    found = minimize(loss, np.zeros(table.shape[1]), jac=True, method="L-BFGS-B").x
    slopes = found[:-1] / deviation
    return np.append(slopes, found[-1] - slopes @ mean)
