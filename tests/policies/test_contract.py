"""What every client of a policy server must do."""

import contextlib
import json
import random
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from eva.core.errors import EvaError, InputError, PolicyError, PolicyLost
from eva.core.identity import steady
from tests.configs import ROOT
from tests.policies import servers
from tests.policies.clients import PATIENCE_S, Client

SHORT_S = 0.1
PROTOCOLS = {
    "openpi": (servers.OpenPi, "openpi_droid_position"),
    "groot_n15": (servers.Groot15, "groot_droid"),
    "groot_n16": (servers.Groot16, "groot_droid"),
    "groot_n17": (servers.Groot17, "groot_droid"),
    "groot_wrapped": (servers.Groot17Wrapped, "groot_droid", "sim_wrapper=true"),
    "starvla": (servers.StarVla, "starvla", "rate_hz=15", "send_state=true"),
    "dreamzero": (servers.DreamZero, "dreamzero"),
    "xpolicylab": (servers.XPolicyLab, "xpolicylab", "rate_hz=15"),
    "vla_eval": (servers.VlaEval, "vla_eval", "rate_hz=15"),
    "lerobot_remote": (servers.LeRobot, "lerobot_remote", "rate_hz=15", "deployment=demo"),
}


@pytest.fixture(params=PROTOCOLS)
def protocol(request):
    if request.param == "lerobot_remote":
        pytest.importorskip("zenoh", reason="the zenoh extra is not installed")
    return request.param


@pytest.fixture
def server(protocol):
    with PROTOCOLS[protocol][0]() as server:
        yield server


@pytest.fixture
def make(protocol, server):
    _, name, *overrides = PROTOCOLS[protocol]
    return lambda address=server.address, **keys: Client(name, address, *overrides, **keys)


@pytest.fixture
def client(make):
    with make() as client:
        yield client


def test_a_chunk_comes_back_in_the_robots_order(client):
    reply = client.ask(0.25)
    pose = np.r_[0.25, client.robot.home[1:]]
    assert reply.rows.shape == (servers.HORIZON, 8)
    assert np.allclose(client.space.decode(reply.rows, pose), pose, atol=1e-6)
    assert not reply.guided


def test_it_can_show_the_pictures_that_it_sends(client):
    pictures = client.policy.pictures(client.frame(shade=100))
    shades = [int(picture.max()) - 100 for picture in pictures.values()]
    assert shades and set(shades) <= set(range(len(client.robot.camera_names)))
    assert all(picture.shape[2:] == (3,) for picture in pictures.values())


def test_a_stock_server_never_claims_rtc(client):
    assert not client.info.rtc
    assert not client.ask(prefix=np.zeros((4, 8)), delay_ticks=2).guided


def test_each_request_has_its_own_deadline(server, client):
    server.script = [3 * SHORT_S, threading.Event()]
    assert client.ask(0.1).rows[0, 0] == pytest.approx(0.1)
    with pytest.raises(PolicyLost, match=rf"{server.address} did not answer within 0\.1 s"):
        client.ask(timeout_s=SHORT_S)


def test_a_late_reply_is_not_taken_for_the_next(server, client):
    server.script = [late := threading.Event()]
    with pytest.raises(PolicyLost):
        client.ask(0.1, timeout_s=5 * SHORT_S)
    assert server.inferring.wait(PATIENCE_S)
    late.set()
    client.reset()
    assert client.ask(0.2).rows[0, 0] == pytest.approx(0.2)


def test_an_error_gives_the_address_and_the_servers_words(server, client):
    server.script = [RuntimeError("CUDA out of memory")]
    with pytest.raises(PolicyError, match=f"{server.address} .*CUDA out of memory") as raised:
        client.ask()
    assert "\n" not in str(raised.value)
    client.reset()
    assert client.ask(0.2).rows[0, 0] == pytest.approx(0.2)


def test_a_batch_of_two_is_an_error(server, client):
    server.script = [lambda rows: np.stack([rows, rows])]
    with pytest.raises(PolicyError, match=server.address):
        client.ask()


def test_bad_numbers_reach_the_guard_as_they_are(server, client):
    server.script = [lambda rows: rows * np.float32("nan")]
    assert np.isnan(client.ask().rows).all()


ODD = [None, -1, 2**40, np.nan, "x", b"\xff", [], [None, []], {"x": 1}, np.zeros((2, 2))]


def spoilt(message):
    """Every copy of a message that has one part, at any depth, replaced by something odd."""
    yield from ODD
    if isinstance(message, dict):
        for key, part in message.items():
            yield from ({**message, key: other} for other in spoilt(part))
    elif isinstance(message, list) and message:
        yield from ([other, *message[1:]] for other in spoilt(message[0]))


def test_no_odd_handshake_or_reply_crashes_a_client(server, make):
    client, pack, sent = make(), server.pack, []

    def converse(timeout_s, turn=None, odd=None):
        sent.clear()
        server.pack = lambda real: sent.append(real) or pack(odd if len(sent) == turn else real)
        server.session = None
        with contextlib.suppress(EvaError), contextlib.closing(client.policy):
            client.info = client.policy.connect(timeout_s)
            json.dumps(client.info.identity, allow_nan=False)
            assert client.ask(timeout_s=timeout_s).rows.ndim == 2
            return list(sent)

    messages = converse(PATIENCE_S)
    cases = [(turn, odd) for turn, real in enumerate(messages, 1) for odd in spoilt(real)]
    for turn, odd in random.Random(0).sample(cases, 15):
        converse(5 * SHORT_S, turn, odd)


def test_a_dead_server_is_lost_and_a_restarted_one_is_found(server, client, make):
    server.stop()
    with pytest.raises(PolicyLost, match=server.address):
        client.ask(timeout_s=SHORT_S)
    with pytest.raises(PolicyLost, match=server.address):
        client.policy.reset(1, SHORT_S)
    with pytest.raises(PolicyLost, match=server.address):
        make().policy.connect(SHORT_S)
    server.start()
    client.reset()
    assert client.ask(0.2).rows[0, 0] == pytest.approx(0.2)
    assert steady(client.policy.connect(PATIENCE_S).identity) == steady(client.info.identity)
    assert json.loads(json.dumps(client.info.identity, allow_nan=False)) == client.info.identity


def test_another_checkpoint_cannot_take_over_unnoticed(server, client):
    server.stop()
    with pytest.raises(PolicyLost):
        client.ask(timeout_s=SHORT_S)
    server.checkpoint = "second"
    server.start()
    with pytest.raises(PolicyLost, match="different handshake"):
        client.reset()
    assert steady(client.policy.connect(PATIENCE_S).identity) != steady(client.info.identity)


def test_a_server_that_can_be_reset_is_reset_for_each_trial(server, client):
    before = server.resets
    for _ in range(2):
        client.reset()
        client.ask()
    assert server.resets - before == 2 * server.keeps_state


def test_two_candidates_can_take_turns_on_one_server(client, make):
    with make() as other:
        for mark, candidate in enumerate([client, other, client]):
            candidate.reset()
            assert candidate.ask(mark).rows[0, 0] == mark


def test_close_wakes_a_hanging_request(server, client):
    server.script = [hang := threading.Event()]
    with ThreadPoolExecutor() as pool:
        asking = pool.submit(client.ask, timeout_s=4 * PATIENCE_S)
        assert server.inferring.wait(PATIENCE_S)
        client.policy.close()
        with pytest.raises(PolicyLost):
            asking.result(PATIENCE_S)
    hang.set()
    client.reset()
    assert client.ask(0.2).rows[0, 0] == pytest.approx(0.2)


def test_close_is_safe_before_connect_and_twice(make):
    client = make()
    client.policy.close()
    with client:
        assert len(client.ask().rows)
    client.policy.close()


def test_a_missing_camera_is_refused_with_both_sides(protocol, make):
    cameras = ["top"] if protocol == "starvla" else {"front": "top"}
    with pytest.raises(InputError, match=r"top.*\[cam_high, cam_wrist, cam_side\]"):
        make(cameras=cameras)


def test_secrets_stay_out_of_errors(server, make):
    server.script = [RuntimeError("bad password hunter2")]
    address = server.address.replace("//", "//me:hunter2@") + "/?token=0123456789"
    with make(address) as client, pytest.raises(PolicyError) as raised:
        client.ask()
    assert "bad password ***" in str(raised.value)
    assert "hunter2" not in str(raised.value) and "0123456789" not in str(raised.value)


@pytest.mark.parametrize("address", ["", "http://me:hunter2@127.0.0.1:1", "127.0.0.1:99999", "[::"])
@pytest.mark.parametrize("name", ["openpi_droid", "groot_droid"])
def test_a_wrong_address_is_refused(name, address):
    with pytest.raises(InputError, match=r"^policy\.address .*://HOST:PORT\.$"):
        Client(name, address)


EXIT_WHILE_ASKING = """
import sys, threading
from tests.policies.clients import Client
for words in sys.argv[1:]:
    client = Client(*words.split()).__enter__()
    threading.Thread(target=client.ask, args=[0, 600], daemon=True).start()
input()
"""


def test_hanging_requests_do_not_keep_the_process_alive():
    pytest.importorskip("zenoh", reason="the zenoh extra is not installed")
    chosen = [PROTOCOLS[name] for name in ("starvla", "groot_n17", "lerobot_remote")]
    with chosen[0][0]() as first, chosen[1][0]() as second, chosen[2][0]() as third:
        words = []
        for server, (_, name, *overrides) in zip((first, second, third), chosen, strict=True):
            server.script = [threading.Event()]
            words.append(" ".join([name, server.address, *overrides]))
        command = [sys.executable, "-c", EXIT_WHILE_ASKING, *words]
        with subprocess.Popen(command, cwd=ROOT, stdin=subprocess.PIPE) as process:
            assert all(each.inferring.wait(2 * PATIENCE_S) for each in (first, second, third))
            process.communicate(b"\n", PATIENCE_S)
    assert process.returncode == 0
