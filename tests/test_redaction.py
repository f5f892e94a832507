import json
import shlex

import pytest

from eva.core.text import is_redacted, redact, redact_command

# Each with the host that is left, and what 0.1.0 stored.
ADDRESSES = [
    ("wss://gpu:8000/?jwt=SECRET", "wss://gpu:8000", None),
    ("https://gpu/run?code=SECRET+a,b&x=1#SECRET", "https://gpu", None),
    ("ws://gpu:1/v1/SECRET/infer", "ws://gpu:1", None),
    ("ws://me:SECRET@[::1]:1", "ws://[::1]:1", "ws://***@[::1]:1"),
    ("ws://me:SEC/RET@gpu:1", "ws://gpu:1", None),
    ("ws://me:S#EC?RET@gpu:1", "ws://gpu:1", None),
    ("ws://me:SEC'R\"ET@gpu:1", "ws://gpu:1", None),
    ("ws://me:123/SECRET@gpu:1", "ws://***", None),
    ("ws://gpu:1/?jwt=me@SECRET", "ws://***", None),
    ("ws://SECRET@gpu/a?api-key=SECRET&b=1", "ws://gpu", "ws://***@gpu/a?api-key=***&b=1"),
    ("postgresql+psycopg://me:SECRET@db/runs", "postgresql+psycopg://db", None),
    ("me:SECRET@gpu:8000", "gpu:8000", None),
    ("10.0.0.2:8000/SECRET", "10.0.0.2:8000", None),
    ("gpu.lab/v1?jwt=SECRET", "gpu.lab", None),
]


@pytest.mark.parametrize(("address", "host", "stored"), ADDRESSES)
def test_only_the_scheme_host_and_port_are_left(address, host, stored):
    shown = redact(address)
    assert shown[:-6] == f"{host}/..." and is_redacted(shown)
    assert redact(shown) == redact(stored or address) == shown
    assert redact(f"No answer from {address}. Start it.") == f"No answer from {shown}. Start it."
    assert redact(f"a={address},ws://b:2 c=d") == f"a={shown},ws://b:2 c=d"
    assert redact(f"{shown}+sync") == f"{shown}+sync"
    if '"' not in address:
        dumped = json.dumps({"address": address, "to": "a@b"}, separators=(",", ":"))
        assert json.loads(redact(dumped)) == {"address": shown, "to": "a@b"}
    assert "ET" not in redact(shlex.join(["eva-campaign", f"policy.address={address}"]))


def test_the_digest_tells_addresses_apart_and_does_not_depend_on_a_password():
    assert len({redact(f"ws://gpu:1/{rest}") for rest in ("a", "b", "a?jwt=1", "a?jwt=2")}) == 4
    assert redact("ws://me:old@gpu/a?token=old") == redact("ws://me:new@gpu/a?token=new")


@pytest.mark.parametrize(
    "text",
    [
        "ws://127.0.0.1:8000+sync and ws://gpu/",
        "Write ws://HOST:PORT or sqlite:///FILE.",
        "gs://openpi-assets/checkpoints/pi0 https://huggingface.co/datasets/lab/towels",
        "tcp/127.0.0.1:7447 lab.model:act ckpt/step:100/a at 12:30/13:00, me@lab.org. Why? a=b",
    ],
)
def test_other_text_stays(text):
    assert redact(text) == text and not is_redacted(text)


@pytest.mark.parametrize("quote", ["'", '"'])
def test_a_command_with_quoted_addresses_still_parses(quote):
    def words(*addresses):
        swept = ",".join(f"{quote}{address}{quote}" for address in addresses)
        return ["eva-campaign", f"policy.address={swept}", "blocks=2"]

    addresses = "ws://gpu:1/a?jwt=SECRET", "ws://me:SECRET@gpu:2"
    stored = redact_command(shlex.join(words(*addresses)))
    assert shlex.split(stored) == words(*map(redact, addresses))
    assert redact_command(stored) == redact(stored) == stored
