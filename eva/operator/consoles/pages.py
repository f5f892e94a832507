"""The open pages of the web console. One controls the robot, and the others watch."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

from eva.operator.consoles.channel import Channel

SILENCE_S = 2.0  # a page that has not been heard for this long has gone

# `free` is for a page that watches while no other is there to control.
type Role = Literal["controls", "watches", "free"]


@dataclass(eq=False)
class Page:
    """One connection. A page keeps its name when it connects again, and not when it reloads."""

    name: str = ""


class Pages:
    """The robot moves only while the page in control is in view, and is heard."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._open: set[Page] = set()
        self._controller: Page | None = None
        self._changed = threading.Condition()
        channel.lose_operator()

    @contextmanager
    def joined(self) -> Iterator[Page]:
        page = Page()
        with self._changed:
            self._open.add(page)
        try:
            yield page
        finally:
            with self._changed:
                self._open.remove(page)
                if page is self._controller:
                    self._controller = None
                    self._channel.lose_operator()
                self._changed.notify_all()

    def role(self, page: Page) -> Role:
        if page is self._controller:
            return "controls"
        return "free" if self._channel.absent else "watches"

    def greet(self, page: Page, name: str, *, claim: bool) -> None:
        """A page may claim control if nobody has it. Motion under way is never passed on so."""
        with self._changed:
            page.name = name
            if claim and (self._controller is None or self._controller.name == name):
                self._channel.lose_operator()
                self._controller = page
                self.hear(page, time.monotonic())

    def take_control(self, page: Page, at: float) -> None:
        """A person asked for it, so motion under way goes on, and is now this page's."""
        with self._changed:
            if self._channel.is_recent(at):
                self._controller = page
                self.hear(page, at)

    def hear(self, page: Page, at: float) -> None:
        """The page was in view at this time."""
        with self._changed:
            if page is self._controller:
                self._channel.expect_operator(min(at, time.monotonic()) + SILENCE_S)

    def hide(self, page: Page) -> None:
        with self._changed:
            if page is self._controller:
                self._channel.lose_operator()

    def wait_until_gone(self, timeout_s: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._open, timeout_s)
