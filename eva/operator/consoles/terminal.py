"""The terminal console. One thread reads and another draws, so a stuck screen delays no stop."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

import numpy as np
from rich.columns import Columns
from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.table import Table
from rich.text import Text

from eva.core.display import plain
from eva.operator.consoles.channel import BOUNCE_S, Channel
from eva.operator.consoles.keyboard import characters, single_keys
from eva.operator.consoles.view import STOP, Action, MilestoneLine, Plot, View

_NAMES = {" ": STOP, "\n": "enter", "\r": "enter", "\x7f": "backspace", "\b": "backspace"}
_CLEAR_LINE = "\x15"  # Ctrl-U
_CANCEL = "\x18"  # Ctrl-X
_BANNERS = {"still": "bold white on blue", "moving": "bold black on yellow"}
_BARS = "▁▂▃▄▅▆▇█"
_PLOT_WIDTH = 24


class Terminal:
    """Draws a channel's view below whatever else is printed."""

    def __init__(self, channel: Channel, console: Console) -> None:
        self._channel = channel
        self._console = console
        self._typing: Action | None = None  # its text is the line so far
        self._typing_screen = self._drawn_screen = channel.shown[0]
        self._saved_at = -math.inf
        self._closing = threading.Event()

    @contextmanager
    def opened(self) -> Iterator[None]:
        threads = [threading.Thread(target=work, daemon=True) for work in (self._read, self._draw)]
        with single_keys():
            for thread in threads:
                thread.start()
            try:
                yield
            finally:
                self._closing.set()
                for thread in threads:
                    thread.join(2)

    def _read(self) -> None:
        try:
            for character in characters(self._closing):
                self._take(_NAMES.get(character, character.lower()), character)
        finally:
            self._channel.leave()

    def _take(self, key: str, character: str) -> None:
        channel = self._channel
        if key == STOP and (not self._typing or channel.view.tone == "moving"):
            channel.stop(own=True)
        elif self._typing:
            self._edit(self._typing, key, character)
        elif key == "enter" and time.monotonic() - self._saved_at < BOUNCE_S:
            self._saved_at = time.monotonic()  # the Enter that saved a text confirms nothing
        elif (action := channel.find(key)) and action.text is not None:
            self._typing, self._typing_screen = action, channel.shown[0]
        else:
            channel.press(key, screen=self._drawn_screen)

    def _edit(self, action: Action, key: str, character: str) -> None:
        line = action.text or ""
        if key == "enter":
            self._channel.save(action.id, line, screen=self._typing_screen)
            self._typing, self._saved_at = None, time.monotonic()
        elif key == _CANCEL:
            self._typing = None
        elif key in ("backspace", _CLEAR_LINE):
            self._typing = replace(action, text=line[:-1] if key == "backspace" else "")
        elif character.isprintable():
            self._typing = replace(action, text=line + character)

    def _draw(self) -> None:
        channel, console = self._channel, self._console
        live = Live(console=console, auto_refresh=False, transient=True)
        drawn: Any = None
        sounded = channel.heard, channel.view.tone
        with suppress(OSError), live:  # the terminal may be gone
            while not self._closing.wait(0.04):
                (screen, view), typing = channel.shown, self._typing
                armed, heard, feedback = channel.armed, channel.heard, channel.feedback
                if (state := (view, screen, armed, heard, feedback, typing)) == drawn:
                    continue
                page = _page(view, armed, feedback, typing, console.height)
                if console.is_interactive:
                    live.update(page, refresh=True)
                elif drawn is None or replace(view, clock_s=drawn[0].clock_s) != drawn[0]:
                    console.print(page)
                if sounded != (sounded := (heard, view.tone)):
                    console.bell()
                drawn, self._drawn_screen = state, screen


def _page(view: View, armed: bool, feedback: str, typing: Action | None, height: int) -> Group:
    clock = "{} of {:g} s".format(*view.clock_s) if view.clock_s else ""
    banner = _grid(expand=True)
    banner.add_column(ratio=1)
    banner.add_row(
        plain(f" {view.title}: {view.headline}"),
        plain(f"{clock} "),
        style=_BANNERS.get(view.tone, "bold white on red"),
    )
    facts = _grid()
    for label, value in view.facts:
        facts.add_row(plain(f" {label}", "dim"), _lines(value, "bold"))
    for plot in view.plots() if view.plots else ():
        facts.add_row(plain(f" {plot.title}", "dim"), plain(_sparkline(plot)))
    sections: list[RenderableType | None] = [
        _lines(view.notice, "bold red") if view.notice else None,
        facts if facts.row_count else None,
        Group(*map(_step, view.steps)) if view.steps else None,
    ]
    gap = [Text()] if height > 30 or not view.plots else []
    body = [part for section in sections if section for part in (section, *gap)]
    if typing:
        keys = "Enter saves, Ctrl-X cancels, Ctrl-U clears"
        prompt = plain(f" {typing.label} ({keys}): {typing.text}█", "bold")
        return Group(banner, *gap, *body, prompt)
    footer = Text.assemble((" space ", "bold white on red"), " Stop the robot   ")
    footer += plain(feedback, "green" if feedback.startswith("Heard") else "yellow")
    return Group(banner, *gap, *body, *_keys(view.actions, armed), footer)


def _keys(actions: tuple[Action, ...], armed: bool) -> list[RenderableType]:
    def draw(action: Action) -> Text:
        keys = Text(f" {'/'.join(action.keys)} ", "reverse" if armed else "dim")
        style = {"main": "bold", "chosen": "bold green"}.get(action.role, "")
        tick = "✓ " if action.role == "chosen" else ""
        return keys + plain(f" {tick}{action.label}", style)

    pedals = sorted((a for a in actions if a.role == "main"), key=lambda a: a.keys[1])
    main = [draw(action) for action in pedals]
    rest = [draw(action) for action in actions if action.role != "main"]
    return [Columns(row, padding=(0, 2)) for row in (main, rest) if row]


def _lines(text: str, style: str) -> Text:
    return Text("\n").join(plain(line, style) for line in text.splitlines())


def _step(step: MilestoneLine) -> Text:
    mark, style = ("[x]", "bold green") if step.reached else ("[ ]", "bold")
    when = "" if step.time_s is None else f" at {step.time_s:.1f} s"
    return Text.assemble(
        plain(f" {mark} {step.name}{when}", style), plain(f"  {step.criterion}", "dim")
    )


def _sparkline(plot: Plot) -> str:
    if not plot.lines or not plot.lines[0]:
        return ""
    values = np.array(plot.lines[0])[:, 1]
    peaks = np.array([part.max() for part in np.array_split(values, _PLOT_WIDTH) if len(part)])
    levels = (peaks - values.min()) / (np.ptp(values) or 1) * (len(_BARS) - 1)
    bars = "".join(_BARS[round(level)] for level in levels)
    return f"{bars:{_PLOT_WIDTH}} {values.min():.3g} to {values.max():.3g}"


def _grid(*, expand: bool = False) -> Table:
    return Table.grid(padding=(0, 2), expand=expand)
