import time

import pytest

from eva.campaign.consoles.desk import Desk
from eva.campaign.consoles.view import NEXT, Action, View
from eva.campaign.execution import Paused

GO = Action("Go", NEXT, lambda: "go", "main")
NUDGE = Action("Up", ("o",), lambda: "up", "nudge")
NOTE = Action("Note", ("n",), str, text="")


@pytest.fixture
def clock(monkeypatch):
    now = [100.0]
    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    return now


@pytest.fixture
def desk(clock):
    desk = Desk()
    desk.show(View("one", "", "", (GO, NUDGE, NOTE)))
    clock[0] += 1
    return desk


def results(desk, presses):
    return [effect() for _ in range(presses) if (effect := desk.poll())]


def test_a_held_pedal_counts_once_and_a_held_nudge_repeats(desk, clock):
    for key in "bbbbbbbbbbooo":
        desk.press(key)
        clock[0] += 0.03
    assert results(desk, 13) == ["go", "up", "up", "up"]


def test_a_press_never_carries_over_to_the_next_screen(desk, clock):
    desk.press("b")
    desk.show(View("two", "", "", (GO,), settle_s=1.5))
    for delay_s in (1.0, 0.6):
        clock[0] += delay_s
        desk.press("b")
    assert results(desk, 3) == ["go"]
    assert desk.heard == (1, "Go")


def test_a_button_means_nothing_once_its_action_has_gone(desk):
    desk.press(GO.id)
    desk.show(View("one", "", "", (Action("Other", NEXT, lambda: "other"),)))
    assert results(desk, 1) == []


def test_text_goes_only_to_an_action_that_asked_for_it(desk):
    for name, text in (("n", None), ("b", "unasked"), (NOTE.id, " it slipped ")):
        desk.press(name, text)
    assert results(desk, 3) == ["it slipped"]


@pytest.mark.parametrize(("keys", "ending"), [(("space", "b"), None), (("b", "space"), "stopped")])
def test_a_stop_counts_if_it_came_after_the_start_even_one_still_queued(desk, clock, keys, ending):
    for key in keys:
        desk.press(key)
        clock[0] += 0.001
    assert desk.ask(lambda: desk.view) == "go"
    assert desk.halt() == ending


def test_a_silent_console_halts_the_robot(desk, clock):
    desk.present_until = clock[0] + 2
    assert desk.halt() is None
    clock[0] += 2.1
    assert desk.halt() == "stopped"


def test_the_end_of_input_gives_no_answer(desk):
    desk.leave()
    with pytest.raises(Paused):
        desk.ask(lambda: desk.view)
