import time

import pytest

from eva.campaign.execution import Paused
from eva.operator.consoles.channel import Channel
from eva.operator.consoles.view import NEXT, Action, View

GO = Action("Go", NEXT, lambda: "go", "main")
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


def test_a_held_pedal_counts_once_and_a_held_nudge_repeats(channel, clock):
    for key in "bbbbbbbbbbooo":
        channel.press(key)
        clock[0] += 0.03
    assert results(channel, 13) == ["go", "up", "up", "up"]


def test_a_press_never_carries_over_to_the_next_screen(channel, clock):
    channel.press("b")
    channel.show(View("two", "", "", (GO,), settle_s=1.5))
    for delay_s in (1.0, 0.6):
        clock[0] += delay_s
        channel.press("b")
    assert results(channel, 3) == ["go"]
    assert channel.heard == (1, "Go")


def test_a_button_means_nothing_once_its_action_has_gone(channel):
    channel.press(GO.id)
    channel.show(View("one", "", "", (Action("Other", NEXT, lambda: "other"),)))
    assert results(channel, 1) == []


def test_text_goes_only_to_an_action_that_asked_for_it(channel):
    for name, text in (("n", None), ("b", "unasked"), (NOTE.id, " it slipped ")):
        channel.press(name, text)
    assert results(channel, 3) == ["it slipped"]


@pytest.mark.parametrize(("keys", "ending"), [(("space", "b"), None), (("b", "space"), "stopped")])
def test_a_stop_counts_if_it_came_after_the_start_even_one_still_queued(
    channel, clock, keys, ending
):
    for key in keys:
        channel.press(key)
        clock[0] += 0.001
    assert channel.ask(lambda: channel.view) == "go"
    assert channel.halt() == ending


def test_a_silent_console_halts_the_robot(channel, clock):
    channel.present_until = clock[0] + 2
    assert channel.halt() is None
    clock[0] += 2.1
    assert channel.halt() == "stopped"


def test_the_end_of_input_gives_no_answer(channel):
    channel.leave()
    with pytest.raises(Paused):
        channel.ask(lambda: channel.view)
