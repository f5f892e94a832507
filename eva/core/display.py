"""What eva shows in the terminal. Users' text is never taken for markup."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn
from rich.text import Text

from eva.core.text import printable, redact

QUIET_S = 2.0  # work that takes longer shows how far it is


def plain(words: str, style: str = "") -> Text:
    """One line that holds no markup, and no control code for a terminal to obey."""
    return Text(printable(words), style)


class Display:
    """Plain lines where the output is no terminal."""

    def __init__(self, console: Console | None = None) -> None:
        self.console = console or Console(markup=False, highlight=False, emoji=False)

    @classmethod
    def on_stderr(cls) -> "Display":
        """For remarks that must stay out of what a program reads."""
        return cls(Console(stderr=True, markup=False, highlight=False, emoji=False))

    def say(self, text: str) -> None:
        self.console.print(Text(redact(text)), soft_wrap=True)

    def warn(self, text: str) -> None:
        self.console.print(Text(redact(text), "yellow"), soft_wrap=True)

    @contextmanager
    def progress(self, *, shown: bool) -> Iterator[Callable[[int, int], None]]:
        """Yield a function of the trials done and the trials left."""
        columns = ("Trials", BarColumn(), MofNCompleteColumn(), TimeRemainingColumn(), "left")
        live = shown and self.console.is_terminal
        # Redrawn only between trials: a drawing thread would compete with the control loop.
        with Progress(*columns, console=self.console, auto_refresh=False, disable=not live) as bar:
            task = bar.add_task("", total=None)
            bar.speed_estimate_period = 3600
            tenth = -1

            def advance(done: int, left: int) -> None:
                nonlocal tenth
                bar.update(task, completed=done, total=done + left, refresh=True)
                if shown and not live and tenth < (tenth := 10 * done // max(done + left, 1)):
                    self.say(f"Trials done: {done}. At most {left} left.")

            yield advance

    @contextmanager
    def counting(self, what: str) -> Iterator[Callable[[int, int], None]]:
        """Yield a function of the number done and the total. Quick work shows nothing."""
        columns, console = (what, BarColumn(), MofNCompleteColumn()), self.console
        bar = Progress(*columns, console=console, auto_refresh=False, transient=True)
        task, due, tenth = bar.add_task(""), math.inf, -1

        def advance(done: int, total: int) -> None:
            nonlocal due, tenth
            due = min(due, time.monotonic() + QUIET_S)
            if time.monotonic() < due:
                return
            due = time.monotonic() + 0.1
            if console.is_terminal:
                bar.start()
                bar.update(task, completed=done, total=total, refresh=True)
            elif tenth < (tenth := 10 * done // total):
                self.say(f"{what}: {done} of {total}.")

        try:
            yield advance
        finally:
            if bar.live.is_started:
                bar.stop()
