"""How a part keeps an object in another process: its loading, its errors and its restarts."""

from collections.abc import Callable, Mapping
from typing import Any

from eva.core.errors import EvaError, InputError
from eva.core.hosting import Hosted, HostedError, HostLost


class HostedPart:
    """Every failure leaves it as one of eva's errors, which names `subject`, as in "The encoder".

    A process that ends or gives no answer raises `lost`. An exception there raises `raised`, unless
    `explain` has a better error for it. With `restarts`, a lost process is ended, and the next
    call loads another. The other arguments are those of `Hosted`.
    """

    def __init__(
        self,
        target: str,
        subject: str,
        python: str | None = None,
        environment: Mapping[str, str] | None = None,
        *,
        raised: type[EvaError] = EvaError,
        lost: type[EvaError] = EvaError,
        explain: Callable[[HostedError], EvaError | None] = lambda error: None,
        restarts: bool = False,
    ) -> None:
        self.process: Hosted | None = None
        self._recipe = target, python, environment
        self._subject, self._raised, self._lost = subject, raised, lost
        self._explain, self._restarts = explain, restarts
        self._reload: Callable[[], Any] | None = None
        self._inherited = False

    @property
    def ended(self) -> bool:
        """Whether its process has ended by itself."""
        return self.process is not None and self.process.ended

    def start(self) -> None:
        """In a new process, which loads Python while the caller goes on."""
        self.close()
        self.process = Hosted(*self._recipe)

    def inherit(self, other: "HostedPart") -> None:
        """Take over the process of one that is no longer needed, if `load` can use it."""
        if other._recipe == self._recipe and other.process and not other.ended:
            self.close()
            self.process, other.process, self._inherited = other.process, None, True

    def load(self, name: str, *arguments: Any, timeout_s: float | None) -> Any:
        """Start, and call its method `load`. Raises InputError, which begins with `name`."""
        if not self._inherited:
            self.start()
        self._inherited = False
        assert self.process
        try:
            loaded = self.process.call("load", *arguments, timeout_s=timeout_s)
        except (HostedError, HostLost) as error:
            self.close()
            better = self._explain(error) if isinstance(error, HostedError) else None
            if isinstance(better, InputError):
                raise better from None
            cause = error if isinstance(error, HostedError) else f"Its process {error}"
            raise InputError(f"{name} cannot be loaded: {better or cause}") from None
        self._reload = lambda: self.load(name, *arguments, timeout_s=timeout_s)
        return loaded

    def call(self, method: str, *arguments: Any, **options: Any) -> Any:
        """As `Hosted.call`."""
        if self.process is None and self._restarts and self._reload:
            self._reload()
        if (process := self.process) is None:
            raise self._lost(f"{self._subject} has ended.")
        try:
            return process.call(method, *arguments, **options)
        except HostedError as error:
            raise self._explain(error) or self._raised(f"{self._subject} raised {error}") from None
        except HostLost as error:
            if self._restarts:
                self._end()
            raise self._lost(f"{self._subject}'s process {error}") from None

    def kill(self) -> None:
        """From any thread. A call that is waiting fails."""
        if process := self.process:
            process.kill()

    def close(self) -> None:
        """Safe to repeat. Nothing restarts after it."""
        self._reload = None
        self._end()

    def _end(self) -> None:
        process, self.process, self._inherited = self.process, None, False
        if process:
            process.close()
