"""Ctrl-C, SIGTERM and a lost terminal, turned into an orderly stop."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@contextmanager
def interruptible() -> Iterator[None]:
    """Within this, each of the signals raises KeyboardInterrupt."""
    # `nohup` asks for one to be ignored.
    with _handling(signal.default_int_handler, lambda old: old is not signal.SIG_IGN):
        yield


@contextmanager
def deferred() -> Iterator[threading.Event]:
    """Within this, a first signal only sets the event, and is raised at the end unless cleared.

    The loop can then stop between two commands, and the trial is saved. A second signal insists.
    A signal for which a host program has a handler of its own is left to that.
    """
    asked = threading.Event()

    def ask(*_: Any) -> None:
        if asked.is_set():
            raise KeyboardInterrupt
        asked.set()

    with _handling(ask, lambda old: old is signal.default_int_handler):
        yield asked
    if asked.is_set():
        raise KeyboardInterrupt


@contextmanager
def _handling(handler: Callable[..., Any], replaces: Callable[[Any], bool]) -> Iterator[None]:
    main = threading.current_thread() is threading.main_thread()  # no other gets signals
    numbers = [n for n in SIGNALS if main and replaces(signal.getsignal(n))]
    before = [signal.signal(number, handler) for number in numbers]
    try:
        yield
    finally:
        for number, old in zip(numbers, before, strict=True):
            signal.signal(number, old)
