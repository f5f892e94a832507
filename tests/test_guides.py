"""The commands that the README and the guides show, read from the pages themselves."""

import re
import shlex
from itertools import takewhile
from pathlib import Path

import pytest
from typer.testing import CliRunner

from benchmarks.retrain_act import TRAIN
from eva.campaign import locking
from eva.campaign.run import run_campaign
from eva.cli.init import init
from eva.cli.main import app
from eva.core.errors import InputError
from eva.design.sweep import plan_jobs
from tests.configs import BENCHMARKS, ROOT
from tests.publish.recordings import SUCCESS, recorded
from tests.stores import go_on, quiet, simulate

BLOCKS = [
    block
    for page in (ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md")))
    if page.name != "extending.md"  # its commands need its package: see parts/test_declared_rigs.py
    and page.name != "so101.md"  # and these an arm: see transports/lerobot/test_whole_way.py
    for block in re.findall(r"(?ms)^```\w*\n(.*?)^```", page.read_text(encoding="utf-8"))
]
BRIEF = ("blocks=1", "time_limit_s=0.2", "workers=1", "record.video=false")


def commands(*programs):
    """A command goes on over a backslash, and inside quotes."""
    pattern = rf'(?m)^(?:uv run )?((?:{"|".join(programs)}) (?:"[^"]*"|.)*)'
    found = re.findall(pattern, "\n".join(BLOCKS).replace("\\\n", ""))
    assert found
    return list(dict.fromkeys(shlex.join(shlex.split(line, comments=True)) for line in found))


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """A reader's folder: what `eva init` writes, and each file that a page gives with its name."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("EVA_STORE", raising=False)
    init()
    for step in ("010000", "020000"):
        for run in ("outputs/train/act", "run"):
            Path(run, "checkpoints", step).mkdir(parents=True)
    for block in BLOCKS:
        if named := re.match(r"# (\S+\.yaml)\n", block):
            Path(named[1]).parent.mkdir(parents=True, exist_ok=True)
            Path(named[1]).write_text(block, encoding="utf-8")
    return tmp_path


@pytest.mark.parametrize("line", commands("eva-campaign", "eva-debug", "eva-collect"))
def test_overrides_are_accepted_and_run_if_they_need_no_server(folder, line, monkeypatch):
    overrides = [word for word in shlex.split(line) if "=" in word]
    if "transport=gym" in overrides:
        pytest.importorskip("gymnasium", reason="the gym extra is not installed")
    if any(f"campaign={name}" in overrides for name in BENCHMARKS):
        monkeypatch.setenv("EVA_ENVIRONMENTS", str(folder))
        with pytest.raises(InputError, match="eva env install"):
            plan_jobs(overrides, multirun=True)
        return
    if stored := re.search(r"baseline=(\w+)/", line):  # its page has run that campaign first
        (first,) = (each for each in commands("eva-campaign") if f"name={stored[1]} " in each)
        (job,) = plan_jobs([word for word in shlex.split(first) if "=" in word], multirun=False)
        campaign = locking.create(job.store, job.design, job.name, first, job.kind)
        go_on(campaign, job.design, lambda plan: 3)
    jobs = plan_jobs(overrides, multirun=" -m " in line)
    for job in jobs:
        job.design.check()
    if not re.search(r"\b(transport|policy|operator|executor)=", line):
        job = plan_jobs([*overrides, *BRIEF], multirun=True)[-1]
        session = run_campaign(job, quiet())
        assert session.paused is None
        trials = [t for t in session.campaign.ledger.trials.values() if not t.practice]
        assert len(trials) == len(job.design.candidates)


@pytest.mark.parametrize("line", commands("eva (?:init|plan|report|sql|export)"))
def test_commands_on_a_store(folder, line):
    if "--rerun" in line:
        pytest.importorskip("rerun", reason="the rerun extra is not installed")
    recorded(folder / "eva-runs", SUCCESS, SUCCESS, name="towels")
    CliRunner().invoke(app, ["export", "demos"])
    if "step" in line or "--rerun" in line:  # these need a tag, or a robot's real streams
        simulate("eva-runs", *BRIEF, "tags.run=act", "tags.step=1")
    words = takewhile(lambda word: word != ">", shlex.split(line)[1:])
    result = CliRunner().invoke(app, list(words), catch_exceptions=False)
    assert result.exit_code == 0 and result.output


def test_the_training_command_is_the_one_that_closes_the_loop():
    (line,) = commands("lerobot-train")
    assert set(line.split()[1:]) ^ set(TRAIN.split()) == {
        "--seed=1",
        "--steps=2000",
        "--dataset.root=demos",
        "--output_dir=first",
    }


@pytest.mark.parametrize(
    "name", sorted({path.stem for path in ROOT.glob("campaigns/*.yaml")} - {*BENCHMARKS})
)
def test_every_protocol_for_a_robot_runs(tmp_path, name):
    trials = simulate(tmp_path, f"campaign={name}", "operator=none", *BRIEF).ledger.trials
    assert {trial.ending for trial in trials.values()} == {"timed_out"}
