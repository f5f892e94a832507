"""`serve_policy`, reached through the openpi client."""

import dataclasses
import http.client
import time

import numpy as np
import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from eva.core.errors import InputError, PolicyError, PolicyLost
from eva.core.values import PolicyInfo, Reply
from eva.node.wire import pack, unpack
from eva.policies.server import serve_policy
from tests.policies.clients import PATIENCE_S, Client

INFO = PolicyInfo(rtc=True, history=(-2, 0), identity={"hash": "abc"}, caveat="It cheats.")


class Dice:
    """Rolls its rows from its seed, and keeps what it is asked."""

    def __init__(self, requests, info=INFO):
        self.requests, self.info = requests, info

    def connect(self, timeout_s):
        return self.info

    def reset(self, seed, timeout_s):
        self.random = np.random.default_rng(seed)

    def infer(self, request):
        if request.frame.state[0] == 1:
            raise PolicyError("The first joint is too far out.")
        self.requests.append(request)
        return Reply(self.random.random((4, 14)), guided=request.prefix is not None)

    def close(self):
        pass


@pytest.fixture
def requests():
    return []


@pytest.fixture
def address(requests):
    with serve_policy(lambda: Dice(requests), port=0) as address:
        yield address


def client_of(address):
    return Client("openpi", address, "rate_hz=30", robot="piper", image_size=None)


def test_the_policy_sees_what_the_client_was_given(address, requests):
    with client_of(address) as client:
        frame = dataclasses.replace(client.frame(0.5, 7), environment=np.arange(3.0))
        client.ask(frame=frame)
    (seen,) = requests
    assert seen.instruction == "pick up the cube"
    assert np.allclose(seen.frame.state, frame.state)
    assert seen.frame.environment.tolist() == [0, 1, 2]
    assert all(np.array_equal(seen.frame.images[k], image) for k, image in frame.images.items())
    assert [past.images["cam_high"][0, 0, 0] for past in seen.history] == [98, 100]


def test_rtc_is_declared_and_then_confirmed_in_each_reply(address, requests):
    with client_of(address) as client:
        assert (client.info.rtc, client.info.caveat) == (True, "It cheats.")
        assert not client.ask().guided
        assert client.ask(prefix=np.full((3, 14), 0.5), delay_ticks=2).guided
    assert (requests[1].prefix.tolist(), requests[1].delay_ticks) == ([[0.5] * 14] * 3, 2)


def test_a_policy_without_rtc_does_not_declare_it(requests):
    with serve_policy(lambda: Dice(requests, PolicyInfo()), port=0) as at, client_of(at) as client:
        assert not client.info.rtc
        assert not client.ask(prefix=np.zeros((3, 14))).guided


def test_a_seed_repeats_a_trial_whatever_other_clients_do(address):
    expected = np.random.default_rng(5).random((2, 4, 14))
    with client_of(address) as one, client_of(address) as other:
        one.reset(5)
        other.reset(5)
        for rows in expected:
            assert np.array_equal(one.ask().rows, rows)
            assert np.array_equal(other.ask().rows, rows)


def test_the_latency_is_really_waited(requests):
    with serve_policy(lambda: Dice(requests), port=0, latency_s=0.2) as at, client_of(at) as client:
        began = time.monotonic()
        client.ask()
        assert time.monotonic() - began >= 0.2


def test_an_error_reaches_the_client_and_the_server_lives_on(address):
    with client_of(address) as client:
        with pytest.raises(PolicyError, match="The first joint is too far out"):
            client.ask(1)
        client.reset()
        assert len(client.ask().rows)


@pytest.mark.parametrize(
    "message",
    [
        b"\xc1",
        "text",
        pack([]),
        pack({"state": [np.nan]}),
        pack({"state": [0], "images": {"top": np.zeros((4, 4))}}),
        pack({"state": [0], "eva": {"prefix": np.zeros((2001, 1))}}),
        pack({"state": [0], "eva": {"delay_ticks": -1}}),
    ],
    ids=["bytes", "text", "list", "nan", "grey", "long_prefix", "negative_delay"],
)
def test_a_bad_request_gets_text_and_never_reaches_the_policy(address, requests, message):
    with connect(address, proxy=None) as raw:
        raw.recv(PATIENCE_S)
        raw.send(message)
        assert isinstance(raw.recv(PATIENCE_S), str)
    assert not requests


def test_a_stock_client_needs_no_extension(address):
    with connect(address, proxy=None) as raw:
        raw.recv(PATIENCE_S)
        raw.send(pack({"state": np.zeros(14), "images": {}, "prompt": "wave"}))
        assert unpack(raw.recv(PATIENCE_S))["actions"].shape == (4, 14)


def test_it_answers_a_health_check_but_no_web_page(address):
    probe = http.client.HTTPConnection(address.removeprefix("ws://"), timeout=PATIENCE_S)
    probe.request("GET", "/healthz")
    assert probe.getresponse().read() == b"OK\n"
    with pytest.raises(InvalidStatus, match="403"):
        connect(address, proxy=None, origin="https://example.org")


def test_a_port_in_use_is_bad_input(address):
    port = int(address.rpartition(":")[2])
    with pytest.raises(InputError, match=f"{port}"), serve_policy(lambda: Dice([]), port=port):
        pass


def test_stopping_drops_the_clients(requests):
    with serve_policy(lambda: Dice(requests), port=0) as address:
        client = client_of(address).__enter__()
    with pytest.raises(PolicyLost):
        client.ask()
