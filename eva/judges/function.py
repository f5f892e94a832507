"""A Python function as a judge, in a process of its own."""

from typing import Annotated, Any

from pydantic import Field, PositiveFloat

from eva.core.errors import InputError, JudgeError
from eva.core.hosting import Hosted, HostedError, HostLost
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
        self._python, self._timeout_s = python, timeout_s
        self._process: Hosted | None = None

    def check(self, task: Task) -> None:
        pass

    def connect(self) -> dict[str, Any]:
        self.close()
        function, factory, args = self._source
        self._process = Hosted(f"{JudgeHost.__module__}:{JudgeHost.__name__}", self._python)
        try:
            identity = self._process.call("load", *self._source, timeout_s=MAX_LOAD_S)
        except (HostedError, HostLost) as error:
            self.close()
            raise InputError(f"The judge {function or factory} cannot be loaded: {error}") from None
        return {"function": function or factory, **identity, **named_files({"args": args})}

    def review(self, recording: Recording) -> Any:
        if self._process is None:
            self.connect()
        assert self._process
        try:
            return self._process.call("review", vars(recording), timeout_s=self._timeout_s)
        except HostedError as error:
            raise JudgeError(f"The function raised {error}") from None
        except HostLost as error:
            self.close()
            raise JudgeError(f"The function's process {error}") from None

    def close(self) -> None:
        process, self._process = self._process, None
        if process:
            process.close()
