"""One copy of a model answers the trials of several threads, in batches."""

import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from eva.core.errors import PolicyError, RigFault
from eva.core.interfaces import BatchPolicy
from eva.core.values import Image, PolicyInfo, Reply, Request
from eva.design.locked import Design
from eva.node.pictures import LazyPictures
from eva.runtime.settings import PolicySettings

PATIENCE = 3  # a batch waits for more requests at most this many times as long as the last took


class Batcher:
    """The first thread to ask gathers the batch and runs it, while the others wait."""

    def __init__(self, policy: BatchPolicy, info: PolicyInfo) -> None:
        self.info = info
        self._policy = policy
        self._model = threading.Lock()
        self._changed = threading.Condition()
        self._waiting: list[tuple[Request, Future[Reply]]] = []
        self._trials = 0
        self._took_s = 0.0
        self._cameras: set[str] = set()  # those that the policy has looked at

    @contextmanager
    def serving(self) -> Iterator[None]:
        """Around a trial, so that a batch knows how many requests are worth waiting for."""
        self._count(1)
        try:
            yield
        finally:
            self._count(-1)

    def reset(self, seed: int, timeout_s: float) -> bool | None:
        with self._model:
            return self._policy.reset(seed, timeout_s)

    def infer(self, request: Request) -> Reply:
        frame = request.frame
        for camera in tuple(self._cameras):  # drawn side by side, and not in the model's turn
            frame.images[camera]

        def look_up(camera: str) -> Image:
            image = frame.images[camera]
            self._cameras.add(camera)
            return image

        noted = replace(frame, images=LazyPictures(frame.images, look_up))
        future: Future[Reply] = Future()
        with self._changed:
            self._waiting.append((replace(request, frame=noted), future))
            leads = len(self._waiting) == 1
            self._changed.notify_all()
        if leads:
            self._gather_and_run()
        return future.result()

    def _count(self, trials: int) -> None:
        with self._changed:
            self._trials += trials
            self._changed.notify_all()

    def _gather_and_run(self) -> None:
        with self._changed:
            self._changed.wait_for(
                lambda: len(self._waiting) >= self._trials, PATIENCE * self._took_s
            )
        with self._model:
            with self._changed:
                batch, self._waiting = self._waiting, []
            began = time.monotonic()
            self._answer(batch)
            self._took_s = time.monotonic() - began

    def _answer(self, batch: list[tuple[Request, Future[Reply]]]) -> None:
        try:
            replies = self._policy.infer_batch([request for request, _ in batch])
        except BaseException as error:
            if len(batch) > 1 and isinstance(error, PolicyError | RigFault):
                for one in batch:  # so that only the trial that caused it fails
                    self._answer([one])
            else:
                for _, future in batch:
                    future.set_exception(error)
        else:
            for (_, future), reply in zip(batch, replies, strict=True):
                future.set_result(reply)


class Batched:
    """A thread's own end of a `Batcher`. The model is loaded already, and outlives it."""

    def __init__(self, given: Any) -> None:
        self._batcher: Batcher = given
        self.reset, self.infer = given.reset, given.infer

    def connect(self, timeout_s: float) -> PolicyInfo:
        return self._batcher.info

    def close(self) -> None:
        pass


def batched_design(design: Design, workers: int) -> Design:
    """With every policy a `Batched`. A reply may have to wait for each of the other workers'."""
    candidates = {}
    for name, candidate in design.candidates.items():
        shared = {k: v for k, v in candidate.policy.items() if k in PolicySettings.model_fields}
        timeouts = PolicySettings(**shared).timeouts
        shared["timeouts"] = dict(timeouts) | {"reply_s": timeouts.reply_s * (workers + PATIENCE)}
        policy = shared | {"_target_": f"{__name__}.{Batched.__name__}"}
        candidates[name] = candidate.model_copy(update={"policy": policy})
    return design.model_copy(update={"candidates": candidates})
