import time
from dataclasses import replace

import numpy as np
import pytest

from eva.core.errors import Paused
from eva.operator.consoles.channel import Channel
from eva.operator.consoles.view import NEXT, Action, View
from eva.operator.controls import Jog, Selection
from eva.runtime.pilot import Tick
from eva.runtime.robot_guard import RobotGuard
from eva.runtime.settings import GuardSettings
from eva.runtime.teleop import Keyboard
from tests.fakes import piper

GO = Action("Go", NEXT, lambda: "go", "main", moves=True)
NUDGE = Action("Up", ("o",), lambda: "up", "nudge")
NOTE = Action("Note", ("n",), str, text="")


@pytest.fixture
def clock(monkeypatch):
    now = [100.0]
    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    return now


@pytest.fixture
def channel(clock):
    channel = Channel()
    channel.show(View("one", "", "", (GO, NUDGE, NOTE)))
    clock[0] += 1
    return channel


def results(channel, presses):
    return [effect() for _ in range(presses) if (effect := channel.poll())]


def test_a_held_pedal_counts_once_and_a_held_nudge_once_for_each_command(channel, clock):
    for keys, expected in (("b" * 10 + "ooo", ["go", "up"]), ("ooo", ["up"])):
        for key in keys:
            channel.press(key)
            clock[0] += 0.03
        assert results(channel, 13) == expected


@pytest.mark.parametrize("rate_hz", [2, 15, 30, 100])
@pytest.mark.parametrize("held_s", [1.3, 3.4])
def test_a_key_at_a_terminal_stops_the_arm_once_it_stops_repeating(channel, clock, rate_hz, held_s):
    keyboard = Keyboard(RobotGuard(piper(), GuardSettings()), rate_hz)
    channel.show(View("one", "", "", Jog(keyboard, Selection(piper())).actions()))
    repeats = [(at, True) for at in (0, *np.arange(0.5, held_s, 1 / 30))]
    ticks = [(at, False) for at in np.arange(-1, held_s + 2, 1 / rate_hz)]
    began, command, moved_at = clock[0] + 1, piper().home, None
    for at, is_key in sorted(repeats + ticks):
        clock[0] = began + at
        if is_key:
            channel.press("=")
            continue
        results(channel, 1)
        last, command = command, keyboard.step(Tick(0, 0, 0, None, command)).action
        moved_at = at if command[0] != last[0] else moved_at
    assert held_s - 1 / rate_hz - 0.04 < moved_at < held_s + 0.15


def test_no_screen_can_give_a_key_two_meanings():
    with pytest.raises(ValueError, match="two meanings"):
        View("one", "", "", (NUDGE, Action("Open", ("p", "o"), str)))
    for key in ("a", "c", "enter", "space"):  # even while that pedal has nothing to do
        with pytest.raises(ValueError, match="kept for a pedal"):
            Action("Lock", (key,), str)


def test_a_press_never_carries_over_to_the_next_screen(channel, clock):
    channel.press("b")
    channel.show(View("two", "", "", (GO,), settle_s=1.5))
    for delay_s in (1.0, 0.6):
        clock[0] += delay_s
        channel.press("b")
    clock[0] += 0.2
    assert results(channel, 3) == ["go"]
    assert channel.heard == (1, "Go")


def test_a_button_means_nothing_once_its_action_has_gone(channel):
    channel.press(GO.id)
    channel.show(View("one", "", "", (Action("Other", NEXT, lambda: "other", "main"),)))
    assert results(channel, 1) == []


def test_text_goes_only_to_an_action_that_asked_for_it_even_after_its_screen(channel, clock):
    notes = []
    channel.show(View("one", "", "", (GO, note := replace(NOTE, effect=notes.append))))
    screen = channel.shown[0]
    channel.show(View("two", "", "", tone="moving"))
    channel.save(GO.id, "unasked", screen=screen)
    channel.save(note.id, " it slipped ", screen=screen)
    assert channel.poll() is None  # a tick never waits for the disk
    channel.ask(lambda: channel.view, until=lambda: notes)
    assert notes == ["it slipped"]


@pytest.mark.parametrize("gap_s", [0.07, 0.18, 0.35])
def test_a_bounce_counts_once_though_the_pedal_has_a_new_label(channel, clock, gap_s):
    channel.press(GO.id)
    assert results(channel, 1) == ["go"]
    channel.show(View("one", "", "", (second := replace(GO, label="Go on"),)))
    clock[0] += gap_s
    channel.press(second.id)
    assert results(channel, 1) == []


def test_a_key_held_at_a_terminal_does_nothing_on_the_next_screen(channel, clock):
    channel.press("o")
    assert results(channel, 1) == ["up"]
    channel.show(View("two", "", "", (NUDGE,)))
    for delay_s in (0.66, *[0.03] * 40):
        clock[0] += delay_s
        channel.press("o")
        assert results(channel, 1) == []
    clock[0] += 1
    channel.press("o")
    assert results(channel, 1) == ["up"]


def test_a_pedal_held_at_a_terminal_starts_no_motion_on_the_next_screen(channel, clock):
    channel.press("b")
    assert results(channel, 1) == ["go"]
    channel.show(View("two", "", "", (GO,)))
    for delay_s in (0.66, 0.03, 0.03):
        clock[0] += delay_s
        channel.press("b")
    assert results(channel, 3) == []


@pytest.mark.parametrize(("gaps_s", "marks"), [((0.6, 0.03, 0.03), 1), ((0.6,), 2)])
def test_a_pedal_held_at_a_terminal_marks_once_and_two_taps_twice(channel, clock, gaps_s, marks):
    channel.show(View("one", "", "", (Action("Mark", NEXT, lambda: "mark", "main"),)))
    taken = []
    for gap_s in (0, *gaps_s):
        clock[0] += gap_s
        channel.press("b")
        taken += results(channel, 1)
    clock[0] += 0.2
    assert taken + results(channel, 1) == ["mark"] * marks


def test_an_old_press_is_dropped(channel, clock):
    clock[0] += 6
    channel.press(GO.id, at=clock[0] - 1.1)
    assert results(channel, 1) == [] and "too late" in channel.feedback


def test_a_stop_overtakes_a_start_that_is_on_its_way_and_no_later_one(channel, clock):
    channel.press("b")
    clock[0] += 0.001
    channel.stop(own=False)
    assert results(channel, 1) == []
    clock[0] += 1
    channel.press("b")
    assert (channel.ask(lambda: channel.view), channel.halt()) == ("go", None)


def test_a_silent_console_halts_the_robot_even_if_it_is_back_by_the_next_tick(channel, clock):
    channel.expect_operator(clock[0] + 2)
    assert channel.halt() is None
    clock[0] += 2.1
    assert channel.halt() == "stopped"
    channel.expect_operator(clock[0] + 2)
    assert channel.halt() == "stopped"


def test_the_end_of_input_gives_no_answer(channel):
    channel.leave()
    with pytest.raises(Paused):
        channel.ask(lambda: channel.view)
