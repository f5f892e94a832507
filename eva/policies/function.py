"""A Python function as a policy."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, cast

from eva.core.errors import EvaError, InputError, PolicyError, PolicyLost
from eva.core.hosted_part import HostedPart
from eva.core.hosting import HostedError
from eva.core.identity import named_files
from eva.core.interfaces import Policy
from eva.core.values import Image, PolicyInfo, Reply, Request
from eva.node.hosts.function import BadAnswer, FunctionHost
from eva.robots.description import Robot


class Function:
    """In real time or with `python`, it has a process of its own, unless it is `given` as such."""

    def __init__(
        self,
        function: str | None = None,
        factory: str | None = None,
        args: dict[str, Any] | None = None,
        python: str | None = None,
        given: Any = None,
        robot: Robot | None = None,
    ) -> None:
        if given is None and bool(function) == bool(factory):
            raise InputError("policy=function needs either policy.function or policy.factory.")
        if args and not factory:
            raise InputError("policy.args go to policy.factory. Set that, or remove them.")
        if given is not None and python:
            raise InputError("policy.python needs policy.function or policy.factory, by name.")
        self._source = function, factory, args or {}
        self._given = given
        self._apart = bool(python)
        self._on_request = robot is None  # an environment's pictures are dear, and often unused
        self._here = FunctionHost()
        self._host = HostedPart(
            f"{FunctionHost.__module__}:FunctionHost",
            "The function",
            python,
            lost=PolicyLost,
            explain=_failure,
        )
        self._identity: dict[str, Any] = {}

    def run_apart(self) -> None:
        self._apart = True

    def connect(self, timeout_s: float) -> PolicyInfo:
        """Loading is no handshake, so the runtime gives it `timeouts.warmup_s`."""
        self.close()
        if self._given is not None:
            identity = self._here.adopt(self._given)
            return PolicyInfo(stateful=True, batches=self._call("batched"), identity=identity)
        function, factory, args = self._source
        if self._apart:
            self._host.start()
        try:
            identity = self._call("load", *self._source, timeout_s=None)
        except (PolicyError, PolicyLost) as error:
            raise InputError(f"{function or factory} cannot be loaded. {error}") from None
        self._identity = identity | named_files({"args": args})
        batches = self._call("batched", timeout_s=timeout_s)
        return PolicyInfo(heavy=True, batches=batches, identity=self._identity)

    def reset(self, seed: int, timeout_s: float) -> bool:
        if reloaded := self._host.ended:
            before = self._identity
            if self.connect(timeout_s).identity != before:
                self._host.kill()
                self._identity = before
                raise PolicyLost("The function or its weights have changed since it was loaded.")
        self._call("reset", seed, timeout_s=timeout_s)
        return reloaded

    def infer(self, request: Request) -> Reply:
        return self.infer_batch([request])[0]

    def infer_batch(self, requests: Sequence[Request]) -> list[Reply]:
        faults: list[EvaError] = []

        def picture(wanted: tuple[int, str]) -> Image | None:
            try:
                return requests[wanted[0]].frame.images[wanted[1]]
            except EvaError as error:
                faults.append(error)
                return None

        method = "act_apart" if self._host.process else "act"
        observations = [self._observation(request) for request in requests]
        try:
            chunks = self._call(
                method, observations, timeout_s=requests[0].timeout_s, answer=picture
            )
        finally:
            if faults:  # the rig's fault, and not the function's
                raise faults[0]
        return [Reply(rows) for rows in chunks]

    def close(self) -> None:
        self._host.close()
        self._here = FunctionHost()  # frees the model

    def _observation(self, request: Request) -> dict[str, Any]:
        frame = request.frame
        images: Any = frame.images
        if self._host.process:
            images = list(images) if self._on_request else dict(images)
        observation = {"state": frame.state, "images": images, "instruction": request.instruction}
        for key, value in (("environment", frame.environment), ("raw", frame.raw)):
            if value is not None:
                observation[key] = value
        return observation

    def _call(self, method: str, *arguments: Any, **options: Any) -> Any:
        if self._apart and self._given is None:
            return self._host.call(method, *arguments, **options)
        try:
            return getattr(self._here, method)(*arguments)
        except EvaError:
            raise
        except (Exception, SystemExit) as error:
            raise _failure(HostedError.of(error)) from error


def _failure(error: HostedError) -> EvaError:
    if error.kind == BadAnswer.__name__:
        return PolicyError(f"The function {error.text}.")
    kind = PolicyLost if error.kind == "PolicyLost" else PolicyError
    return kind(f"The function raised {error}")


class Given:
    """A `Policy` object from `eva.evaluate`. There is one of it, so no worker can share it."""

    def __init__(self, given: Any = None) -> None:
        if given is None:
            raise InputError("This candidate was a Python object. Give it to eva.evaluate again.")
        self._policy = cast(Policy, given)
        self.reset, self.infer, self.close = given.reset, given.infer, given.close

    def connect(self, timeout_s: float) -> PolicyInfo:
        info = self._policy.connect(timeout_s)
        if not isinstance(info, PolicyInfo):
            return info  # for the runtime to refuse
        return replace(info, stateful=True)
