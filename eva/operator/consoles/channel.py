"""Where a flow and a console meet: views go one way, and presses the other."""

import math
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any

from eva.campaign.execution import Paused
from eva.core.values import Ending
from eva.operator.consoles.view import STOP, Action, View
from eva.runtime.interrupts import deferred

BOUNCE_S = 0.2  # a key that comes again this soon is a bouncing or a held pedal
MAX_TEXT = 2000


@dataclass(frozen=True)
class _Intent:
    at: float
    name: str  # a key, or an action's id
    text: str | None
    repeated: bool


class Channel:
    """A stop goes round the queue, so nothing that waits in it can delay one."""

    def __init__(self) -> None:
        self.view = View("opening", "eva", "Getting ready")
        self.heard = (0, "")  # how many presses have been taken, and the last one's label
        self.present_until = math.inf  # a console that can vanish keeps moving this on
        self._intents: SimpleQueue[_Intent] = SimpleQueue()
        self._last = _Intent(-math.inf, "", None, False)
        self._armed_at = 0.0
        self._stopped_at, self._allowed_at = -math.inf, 0.0
        self._left = False
        self._signalled: Callable[[], bool] = bool

    # For consoles, from any thread.

    @property
    def armed(self) -> bool:
        return time.monotonic() >= self._armed_at

    def press(self, name: str, text: str | None = None) -> None:
        """Take a key or an action's id, and the text that the action asked for."""
        now = time.monotonic()
        if name == STOP:
            self._stopped_at = now
            self._confirm("Stop")
            return
        repeated = name == self._last.name and now - self._last.at < BOUNCE_S
        self._last = _Intent(now, name, text, repeated)
        self._intents.put(self._last)

    def find(self, name: str) -> Action | None:
        return next((a for a in self.view.actions if name in (a.id, *a.keys)), None)

    def leave(self) -> None:
        """No more input will come."""
        self._left = True

    # For the flow.

    @property
    def absent(self) -> bool:
        return self._left or time.monotonic() > self.present_until

    def show(self, view: View) -> None:
        if view.screen != self.view.screen:
            self._armed_at = time.monotonic() + view.settle_s
        self.view = view

    def ask(self, draw: Callable[[], View]) -> Any:
        """Keep showing what `draw` gives until an effect returns something, and return that.

        The answer allows motion: an earlier stop no longer counts, and any later one does.
        """
        while not self._left:
            self.show(draw())
            if (intent := self._next(0.1)) and (effect := self._effect(intent)):
                self._allowed_at = intent.at
                if (answer := effect()) is not None:
                    return answer
        raise Paused("The input ended.")

    def poll(self) -> Callable[[], Any] | None:
        """The effect of a waiting press, if there is one. Never waits."""
        intent = None if self._intents.empty() else self._next(0)
        return self._effect(intent) if intent else None

    def halt(self) -> Ending | None:
        """Why the robot must hold now, if it must."""
        if self._stopped_at >= self._allowed_at or self.absent:
            return "stopped"
        return "interrupted" if self._signalled() else None

    @contextmanager
    def moving(self) -> Iterator[None]:
        """Within this Ctrl-C is the stop key, and other signals wait for the run to be saved."""
        with deferred() as asked:
            before = signal.signal(signal.SIGINT, lambda *_: self.press(STOP))
            self._signalled = asked.is_set
            try:
                yield
            finally:
                signal.signal(signal.SIGINT, before)

    def _next(self, timeout_s: float) -> _Intent | None:
        try:
            return self._intents.get(timeout=timeout_s)
        except Empty:
            return None

    def _effect(self, intent: _Intent) -> Callable[[], Any] | None:
        action = self.find(intent.name)
        if action is None or intent.at < self._armed_at:
            return None
        if action.role == "nudge":
            return action.effect
        if intent.repeated or (action.text is None) != (intent.text is None):
            return None
        self._confirm(action.label)
        if intent.text is None:
            return action.effect
        return partial(action.effect, intent.text.strip()[:MAX_TEXT])

    def _confirm(self, label: str) -> None:
        self.heard = (self.heard[0] + 1, label)
