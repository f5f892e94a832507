import signal
import termios

from eva.operator.dialog import SURPRISE_S
from tests.consoles.people import Terminal, newest, protocol
from tests.stores import cli


def arguments(folder):
    settings = "operator=terminal", "operator_name=ada", "record.video=false", "mlflow.uri=none"
    return "-m", "strategy=sync,ensemble", protocol(folder), f"store={folder / 'store'}", *settings


def start(session):
    session.expect("Home the robot")
    session.type("b", "put the cube on the left mark")
    session.type("b", "Mark grasp")


def test_a_day_at_the_terminal(tmp_path):
    with Terminal("eva-campaign", *arguments(tmp_path)) as first:
        start(first)
        first.type("b", "Mark stack")
        first.type("\n", "Undo stack")
        first.type("\x1b[", "Running")  # an arrow, split by a slow link: its A is no undo
        first.type("A\x7f", "Undo grasp")
        first.type("C", "Confirm 1 of 2")
        first.type("1", "✓ dropped")
        first.type("nnot this", "not this")
        first.type("\x18n滑了 a bit\n\n", "Heard: Note")  # the second Enter is a bounce
        first.type("b", "Correct trial 1")

        first.type("b", "Trial 2: Running")
        first.type(" ", "Stopped. Why?")
        first.type("v", "Why is it void?", SURPRISE_S)
        first.type("4", "Trial 2 is void")

        start(first)
        first.type("\x03", "Stopped. Why?")
        first.type("\x04", "Paused")
        assert first.process.wait(60) == 1
        assert termios.tcgetattr(first.slave) == first.mode
    one, two, three = newest(tmp_path).ledger.trials.values()
    assert (one.reached, len(one.marks_s), one.tag, one.note) == (1, 1, "dropped", "滑了 a bit")
    assert one.history[0].by == "ada"
    assert (two.ending, two.void_cause) == ("stopped", "person in the workspace")
    assert (three.block, three.candidate) == (two.block, two.candidate)
    assert (three.ending, three.status, three.success) == ("stopped", "unscored", False)

    with Terminal("eva-campaign", *arguments(tmp_path)) as second:
        second.expect("Resume stack after 3 trials?")
        second.type("y", "Trial 3: Stopped. Why?")
        second.type("c", "Confirm 1 of 2", SURPRISE_S)
        second.type("b", "Trial 4: Stand clear")
        start(second)
        second.process.send_signal(signal.SIGTERM)
        assert second.process.wait(60) == 1
        assert termios.tcgetattr(second.slave) == second.mode
    trials = newest(tmp_path).ledger.trials
    assert (trials[3].score, trials[3].success) == (0.5, False)
    assert (trials[4].block, trials[4].ending) == (2, "interrupted")

    shown = first.text + second.text
    assert "Every trial is saved" in shown and "eva report" not in shown
    assert "stack [red]them[/red], <script>alert(1)</script>" in shown
    assert b"\x1b[2J" not in first.output
    assert b"\a" in first.output
    assert not [name for name in ("sync", "ensemble", "demo") if name in shown]


def test_with_no_input_nothing_moves_and_nothing_is_scored(tmp_path):
    done = cli("eva-campaign", *arguments(tmp_path))
    assert (done.returncode, newest(tmp_path).ledger.trials) == (1, {})
    assert "The input ended" in done.stderr
