"""What a flow shows and offers. Both consoles draw this, and know nothing else."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from eva.core.values import Image

# A three-pedal switch sends a, b and c.
UNDO = ("backspace", "a")
NEXT = ("enter", "b")
END = ("e", "c")
PEDALS = frozenset({*UNDO, *NEXT, *END})
STOP = "space"
ENDED = "ended"  # the last screen, which a page keeps showing after eva has gone

type Tone = Literal["still", "moving", "alert"]


@dataclass(frozen=True)
class Action:
    """Something that the operator may do now. Its effect runs on the flow's thread."""

    label: str
    keys: tuple[str, ...]
    effect: Callable[..., Any] = field(compare=False)
    # `main` is for the pedals; a `nudge` repeats while it is held.
    role: Literal["main", "plain", "chosen", "nudge"] = "plain"
    text: str | None = None  # if set, the console lets the operator edit it, and passes it on
    moves: bool = False  # it sets a robot that holds in motion
    question: str = ""  # if set, the operator must answer this with yes first
    # For a nudge that moves the robot: ends the motion, once its key has been held and let go.
    let_go: Callable[[], None] | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        if STOP in self.keys or (self.role != "main" and PEDALS.intersection(self.keys)):
            raise ValueError(f"{self.label} takes a key that is kept for a pedal or the stop.")

    @property
    def id(self) -> str:
        """What a button sends. Unlike a key, it means nothing once the action has gone."""
        return f"{self.keys}{self.label}"


@dataclass(frozen=True)
class MilestoneLine:
    """A milestone."""

    name: str
    criterion: str
    reached: bool
    time_s: float | None = None


@dataclass(frozen=True)
class Plot:
    """Lines of (seconds, value) points. The first is the one that matters most."""

    title: str
    lines: Sequence[Sequence[tuple[float, float]]]


@dataclass(frozen=True)
class View:
    """One moment of one screen. It cannot be made with a key that has two meanings."""

    screen: str  # a press never carries over from one screen to another
    title: str
    headline: str
    actions: tuple[Action, ...] = ()
    tone: Tone = "still"
    notice: str = ""
    facts: tuple[tuple[str, str], ...] = ()
    steps: tuple[MilestoneLine, ...] = ()
    clock_s: tuple[int, float] | None = None  # elapsed, and the limit
    reference: Path | None = None  # to blend over the first picture
    frozen: bool = False  # the pictures are the last that came, and no longer live
    # For this long the screen takes no press, since one would have been meant for the last.
    settle_s: float = 0.4
    # The keys of buttons that come and go on this screen, in the order of their fixed places.
    places: tuple[str, ...] = ()
    # Consoles call these on their own threads, as often as they can afford to.
    pictures: Callable[[], Mapping[str, Image]] | None = field(default=None, compare=False)
    plots: Callable[[], Sequence[Plot]] | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        for keys in (self.places, [key for action in self.actions for key in action.keys]):
            if len(set(keys)) < len(keys):
                raise ValueError(f"A key has two meanings on the {self.screen} screen: {keys}.")
