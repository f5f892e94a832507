from contextlib import ExitStack

import pytest

from eva.operator.consoles import channel, pages, web
from tests.consoles.browsers import Session
from tests.consoles.people import Creeper, Rig, job_in, through
from tests.transports.nodes import serving


@pytest.fixture
def rig():
    rig = Rig()
    with serving(rig, rate_hz=30) as rig.node:
        yield rig


@pytest.fixture
def creeper(tmp_path, monkeypatch):
    """Makes `policy=creeper` a choice."""
    (tmp_path / "conf" / "policy").mkdir(parents=True)
    config = f"defaults: [_base, _self_]\n_target_: {Creeper.__module__}.Creeper\nrate_hz: 30\n"
    (tmp_path / "conf" / "policy" / "creeper.yaml").write_text(config)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Creeper, "trouble", None)


@pytest.fixture
def start(tmp_path, rig, creeper, browser, monkeypatch):
    """Starts a flow at the web console. It is patient, since a busy machine is no stalled link."""
    monkeypatch.setattr(channel, "STALE_S", 3)
    monkeypatch.setattr(pages, "SILENCE_S", 30)
    monkeypatch.setattr(web, "PACE", dict.fromkeys(web.PACE, (0.8, 320)))  # this spares the CPU

    def start(flow, *overrides):
        job = job_in(tmp_path, "policy=creeper", "operator=web", *through(rig.node), *overrides)
        return stack.enter_context(Session(flow, job, browser))

    with ExitStack() as stack:
        yield start
