import socket

import pytest
from typer.testing import CliRunner

import eva
from eva.cli.main import app
from eva.core.errors import EvaError, InputError
from tests.configs import load_robot
from tests.policies.holding import Holding
from tests.transports.nodes import Arms, serving


@pytest.fixture
def doctor(tmp_path):
    def run(*words):
        argv = ["doctor", f"store={tmp_path / 'store'}", *words]
        result = CliRunner().invoke(app, argv, env={"COLUMNS": "400"})
        assert not any(tmp_path.iterdir())
        return result

    return run


@pytest.fixture
def unanswered():
    """A port that stays ours, and refuses every connection."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


def marks(result):
    return [line.split()[:2] for line in result.output.splitlines()[2:]]


class Watched(Arms):
    moves = 0

    def move(self, joints):
        self.moves += 1


def test_a_healthy_rig_passes_and_gets_no_command(doctor):
    arms = Watched(load_robot())
    with serving(arms) as node, Holding() as server:
        result = doctor(
            *(
                "campaign=pick_place",
                "transport=zmq",
                "transport.timeout_s=30",
                "guard.max_age_s=30",
            ),
            f"transport.observation_port={node.observation_port}",
            f"transport.command_port={node.command_port}",
            *("policy=openpi", "policy.rate_hz=30", f"policy.address={server.address}"),
        )
    assert result.exit_code == 0, result.output
    assert ["joints", "ok"] in marks(result) and ["cam_high", "ok"] in marks(result)
    assert server.requests and arms.moves == 0


def test_every_fault_is_named_in_one_run(doctor, unanswered):
    with Holding() as server, socket.socket() as no_policy:  # a policy cannot share a node's port
        no_policy.bind(("127.0.0.1", 0))
        result = doctor(
            *("-m", "campaign=pick_place", "transport=zmq", "transport.timeout_s=0.2"),
            *(f"transport.{kind}_port={unanswered}" for kind in ("observation", "command")),
            *("policy=openpi", "policy.rate_hz=30", "policy.timeouts.connect_s=1"),
            f"policy.address=ws://127.0.0.1:{no_policy.getsockname()[1]}/SECRET,{server.address}",
            f"mlflow.uri=http://127.0.0.1:{unanswered}",
        )
    found = [mark for _, mark in marks(result)]
    assert found == ["ok", "failed", "failed", "warning", "failed"], result.output
    assert type(result.exception) is EvaError and "SECRET" not in result.output


def test_the_simulator_passes_and_a_wrong_key_is_bad_input(doctor):
    assert "Every check passed" in doctor("-m", "strategy=sync,rtc").output
    for wrong in ("strategy.typo=1", "start.function=nowhere:ready", "guard.max_jump_rad=30"):
        assert isinstance(doctor(wrong).exception, InputError)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("judge=function judge.function=json:loads record.video=false", "scored from video"),
        ("resume=20200101-000000-abcdef", "holds no campaign"),
        ("campaign=conveyor policy=demo operator=web web.port={port}", "Cannot listen"),
        ("", "needs its policy and its task named"),
    ],
)
def test_what_a_campaign_refuses_the_doctor_does_not_pass(tmp_path, unanswered, words, cause):
    named = "" if "named" in cause or "demo" in words else "campaign=conveyor policy=demo"
    ports = [f"transport.{kind}_port={unanswered}" for kind in ("observation", "command")]
    given = ["transport=zmq", "transport.timeout_s=0.1", *ports, "operator=none", *named.split()]
    given += [f"store={tmp_path}", *words.format(port=unanswered).split()]
    with pytest.raises(InputError, match=cause):
        eva.evaluate(overrides=given)
    try:
        assert any(cause in each.text for each in eva.doctor(overrides=given) if each.failed)
    except InputError as error:
        assert cause in str(error)


def test_debugging_offers_a_real_arm_no_demo_policy(tmp_path):
    with pytest.raises(InputError, match="Add policy=NAME"):
        eva.debug(transport="zmq", store=str(tmp_path))
