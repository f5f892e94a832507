"""Where a flow and a console meet: views go one way, and presses the other.

A press belongs to the screen that the person saw, and motion to the console that started it.
"""

import math
import secrets
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import Any

from eva.core.errors import Paused
from eva.core.values import Ending
from eva.operator.consoles.view import ENDED, NEXT, UNDO, Action, View
from eva.runtime.interrupts import deferred

BOUNCE_S = 0.4  # a key that comes again this soon is a bounce, a double tap or a held pedal
FIRST_REPEAT_S = 0.7  # a held key starts to repeat within this
REPEAT_S = 0.12  # and then repeats at least this often
STALE_S = 1.0  # a press that took longer to get here is dropped
MAX_TEXT = 2000
_TEXT_BOXES = 20  # a text can still be saved after this many newer boxes were on offer


@dataclass(frozen=True)
class _Press:
    name: str  # a key, or an action's id
    screen: int  # the number of the screen that the person saw
    at: float
    arrived_at: float


@dataclass(frozen=True)
class _Streak:
    """Presses of one key or button in quick succession."""

    key: str
    first_screen: int
    last_at: float
    repeating: bool = False  # the last came as soon as only a held key's does


@dataclass(frozen=True)
class _Jog:
    """The motion that a nudge has set off."""

    let_go: Callable[[], None]
    since: float
    until: float  # a tap makes its whole step. A held key counts as let go when it stops repeating


class Channel:
    """A stop goes round the queue, so nothing that waits in it can delay one."""

    def __init__(self) -> None:
        # The screen's number, and its view. A page that outlives eva knows none of the next's.
        self.shown = secrets.randbits(40), View("opening", "eva", "Getting ready")
        self.heard = (0, "")  # how many presses have been taken, and the last one's label
        self.feedback = ""  # what became of the last press
        self._presses: deque[_Press] = deque()
        self._pressed = threading.Event()
        self._jog: _Jog | None = None
        self._texts: deque[tuple[int, Action, str]] = deque()
        self._boxes: dict[tuple[int, str], Action] = {}
        self._streak = _Streak("", 0, -math.inf)
        self._armed_at = self._allowed_at = 0.0
        self._stopped_at = self._own_stop_at = self._lost_at = self._released_at = -math.inf
        self._present_until = math.inf
        self._left = False
        self._signalled: Callable[[], bool] = bool

    @property
    def view(self) -> View:
        return self.shown[1]

    # For consoles, from any thread.

    @property
    def armed(self) -> bool:
        return time.monotonic() >= self._armed_at

    def find(self, name: str) -> Action | None:
        return next((a for a in self.view.actions if name in (a.id, *a.keys)), None)

    def press(self, name: str, *, screen: int | None = None, at: float = math.inf) -> None:
        """Take a key or an action's id. By default it was pressed now, on the present screen."""
        seen = self.shown[0] if screen is None else screen
        now = time.monotonic()
        self._presses.append(_Press(name, seen, min(now, at), now))
        self._pressed.set()

    def release(self) -> None:
        """A nudge that was held has been let go. A terminal cannot tell."""
        self._released_at = time.monotonic()

    def is_recent(self, at: float) -> bool:
        return time.monotonic() - at <= STALE_S

    def save(self, action_id: str, text: str, *, screen: int) -> None:
        """Take a text. It goes to the action that asked for it, even if that has gone since."""
        if action := self._boxes.get((screen, action_id)):
            self._texts.append((screen, action, text.strip()[:MAX_TEXT]))
        else:
            self.feedback = f"Not saved, as its screen has gone: {text:.{MAX_TEXT}}"

    def stop(self, *, own: bool) -> None:
        """`own` is whether it comes from the person in control, who then expects the halt."""
        self._stopped_at = time.monotonic()
        if own:
            self._own_stop_at = self._stopped_at
        self._confirm("Stop")

    def expect_operator(self, until: float) -> None:
        """A console that can vanish keeps moving this on."""
        if self.absent:
            self._lost_at = max(self._lost_at, self._present_until)
        self._present_until = until

    def lose_operator(self) -> None:
        """This ends any motion, however soon the console is back."""
        self._present_until = self._lost_at = time.monotonic()

    def leave(self) -> None:
        """No more input will come."""
        self._left = True

    # For the flow.

    @property
    def absent(self) -> bool:
        return self._left or time.monotonic() >= self._present_until

    @property
    def lost(self) -> bool:
        """Whether the console has been away since it last allowed motion."""
        return self.absent or self._lost_at >= self._allowed_at

    @property
    def stopped_by_operator(self) -> bool:
        return self._own_stop_at >= self._allowed_at and not self.lost

    def show(self, view: View) -> None:
        number, before = self.shown
        if view.screen != before.screen:
            number += 1
            self._armed_at = time.monotonic() + view.settle_s
        self._boxes |= {(number, a.id): a for a in view.actions if a.text is not None}
        while len(self._boxes) > _TEXT_BOXES:
            del self._boxes[next(iter(self._boxes))]
        self.shown = number, view

    def end(self, headline: str, notice: str = "", facts: tuple[tuple[str, str], ...] = ()) -> None:
        """Say how the work ended, unless that has been said."""
        if self.view.screen != ENDED:
            self.show(View(ENDED, "eva has ended", headline, notice=notice, facts=facts))

    def ask(self, draw: Callable[[], View], until: Callable[[], bool] = bool) -> Any:
        """Keep showing what `draw` gives until an effect returns something, and return that.

        The answer allows motion: an earlier stop no longer counts, and any later one does.
        There is no answer if `until` comes true first.
        """
        while not until():
            self.show(draw())
            press = self._next(0.1)
            while self._texts:  # before the press, which may be the last
                self._save_text()
            if self._left:
                raise Paused("The input ended.")
            if press and (action := self._accept(press)):
                self._allowed_at = press.at
                if action.question and not self._is_sure(action, draw):
                    continue
                if (answer := action.effect()) is not None:
                    return answer
        return None

    def poll(self) -> Callable[[], Any] | None:
        """The effect of a waiting press, if there is one. Never waits.

        A text for an earlier screen is left until the robot holds, since it may be written to disk.
        """
        if self._texts and self._texts[0][0] == self.shown[0] and self.view.tone != "moving":
            return self._save_text
        self._end_jog()
        effect = self._next_effect()
        self._end_jog()  # a repeat that has waited may be over already
        return effect

    def halt(self) -> Ending | None:
        """Why the robot must hold now, if it must."""
        if self._stopped_at >= self._allowed_at or self.lost:
            return "stopped"
        return "interrupted" if self._signalled() else None

    @contextmanager
    def moving(self) -> Iterator[None]:
        """Within this Ctrl-C is the stop key, and other signals wait for the run to be saved."""
        with deferred() as asked, ExitStack() as stack:
            if threading.current_thread() is threading.main_thread():  # no other gets signals
                before = signal.signal(signal.SIGINT, lambda *_: self.stop(own=False))
                stack.callback(signal.signal, signal.SIGINT, before)
            self._signalled = asked.is_set
            yield

    def _next(self, timeout_s: float) -> _Press | None:
        self._pressed.clear()
        if not self._is_due():
            self._pressed.wait(timeout_s)
        return self._presses.popleft() if self._is_due() else None

    def _is_due(self) -> bool:
        """Whether a press can be judged. What may be a held key's first repeat awaits a second."""
        if len(self._presses) != 1:
            return bool(self._presses)
        press = self._presses[0]
        action = self.find(press.name)
        doubtful = action and action.role != "nudge" and self._maybe_held(press, action)
        return not doubtful or time.monotonic() > press.arrived_at + REPEAT_S

    def _next_effect(self) -> Callable[[], Any] | None:
        """Of a held key's repeats only the newest counts, and only while the key is still down."""
        while self._is_due():
            if not (action := self._accept(press := self._presses.popleft())):
                continue
            if action.role != "nudge":
                return action.effect
            until = press.arrived_at + REPEAT_S if self._streak.repeating else math.inf
            if action.let_go:
                self._jog = _Jog(action.let_go, press.arrived_at, until)
            down = self._released_at < press.arrived_at and time.monotonic() <= until
            if down and not self._comes_again(press):
                return action.effect
        return None

    def _end_jog(self) -> None:
        if (jog := self._jog) and (self._released_at >= jog.since or time.monotonic() > jog.until):
            self._jog = None
            jog.let_go()

    def _accept(self, press: _Press) -> Action | None:
        action = self.find(press.name)
        if action is None or action.text is not None:
            return None
        if objection := self._objection(press, action):
            self.feedback = f"Ignored: {objection}"
            return None
        if action.role != "nudge":
            self._confirm(action.label)
        elif not self.feedback.startswith("Heard"):
            self.feedback = ""
        return action

    def _objection(self, press: _Press, action: Action) -> str:
        """Why this press cannot be what the person meant, if it cannot."""
        gap_s, maybe_held = self._gap_s(press, action), self._maybe_held(press, action)
        first_screen = self._streak.first_screen if maybe_held else press.screen
        self._streak = _Streak(_key(action), first_screen, press.at, gap_s < REPEAT_S)
        if not self.is_recent(press.at):
            return "the press came too late"
        if press.screen != self.shown[0] or press.at < self._armed_at:
            return "the screen had just changed"
        if action.role == "nudge":
            return "" if self._streak.first_screen == press.screen else "let go of the key first"
        if gap_s < BOUNCE_S or (maybe_held and self._comes_again(press)):
            return "a second press, too soon"
        if action.moves and press.at <= max(self._stopped_at, self._lost_at):
            return "a stop came after it"
        return ""

    def _gap_s(self, press: _Press, action: Action) -> float:
        return press.at - self._streak.last_at if _key(action) == self._streak.key else math.inf

    def _maybe_held(self, press: _Press, action: Action) -> bool:
        """A page sends ids, and knows when a key is let go. A terminal sends keys, and does not."""
        return press.name != action.id and self._gap_s(press, action) < FIRST_REPEAT_S

    def _comes_again(self, press: _Press) -> bool:
        return bool(self._presses) and self._presses[0].name == press.name

    def _is_sure(self, action: Action, draw: Callable[[], View]) -> bool:
        back = Action("Back", (*UNDO, "n"), lambda: False, "main")
        yes = Action(f"Yes, {action.label.lower()}", (*NEXT, "y"), lambda: True, "main")

        def draw_question() -> View:
            view = draw()
            actions = (back, yes) if action in view.actions else (back,)
            changes: dict[str, Any] = {"headline": action.question, "settle_s": View.settle_s}
            return replace(view, screen="sure", actions=actions, **changes)

        return bool(self.ask(draw_question))

    def _save_text(self) -> None:
        _, action, text = self._texts.popleft()
        action.effect(text)
        self._confirm(action.label)

    def _confirm(self, label: str) -> None:
        self.heard, self.feedback = (self.heard[0] + 1, label), f"Heard: {label}"


def _key(action: Action) -> str:
    """What a pedal keeps when its label changes."""
    return (*action.keys, action.id)[0]
