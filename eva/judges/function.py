"""A Python function as a judge, in a process of its own."""

from typing import Annotated, Any

from pydantic import Field, PositiveFloat

from eva.core.errors import InputError, JudgeError
from eva.core.hosted_part import HostedPart
from eva.core.identity import named_files
from eva.core.limits import MAX_JUDGED_FRAMES, MAX_LOAD_S
from eva.core.task import Task
from eva.node.hosts.judge import JudgeHost
from eva.node.recording import Recording


class FunctionJudge:
    """A function that has died or hangs is loaded again for the next question."""

    def __init__(
        self,
        function: str | None = None,
        factory: str | None = None,
        args: dict[str, Any] | None = None,
        python: str | None = None,
        live: bool = False,
        final: bool = False,
        frames: Annotated[int, Field(ge=0, le=MAX_JUDGED_FRAMES)] = 8,
        cameras: tuple[str, ...] | None = None,
        timeout_s: PositiveFloat = 60,
    ) -> None:
        if bool(function) == bool(factory):
            raise InputError("judge=function needs either judge.function or judge.factory.")
        if args and not factory:
            raise InputError("judge.args go to judge.factory. Set that, or remove them.")
        self.live, self.final, self.frames, self.cameras = live, final, frames, cameras
        self._source = function, factory, args or {}
        self._timeout_s = timeout_s
        self._host = HostedPart(
            f"{JudgeHost.__module__}:{JudgeHost.__name__}",
            "The function",
            python,
            raised=JudgeError,
            lost=JudgeError,
            restarts=True,
        )

    def check(self, task: Task) -> None:
        pass

    def connect(self) -> dict[str, Any]:
        function, factory, args = self._source
        identity = self._host.load(
            f"The judge {function or factory}", *self._source, timeout_s=MAX_LOAD_S
        )
        return {"function": function or factory, **identity, **named_files({"args": args})}

    def review(self, recording: Recording) -> Any:
        return self._host.call("review", vars(recording), timeout_s=self._timeout_s)

    def close(self) -> None:
        self._host.close()
