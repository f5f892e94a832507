"""The commands that the README and the guides show, read from the pages themselves."""

import re
import shlex
import shutil
from contextlib import ExitStack
from itertools import takewhile
from pathlib import Path

import pytest
from typer.testing import CliRunner

import eva
from benchmarks.real_time import free_ports
from benchmarks.retrain_act import TRAIN
from eva.api.jobs import best_first
from eva.campaign import locking
from eva.campaign.run import run_campaign
from eva.cli.init import init
from eva.cli.main import app
from eva.core.errors import InputError
from eva.design.sweep import plan_jobs
from tests.cli.test_rehearsal import running
from tests.configs import BENCHMARKS, FULL, ROOT
from tests.consoles.people import PATIENT
from tests.publish.recordings import SUCCESS, recorded
from tests.stores import cli, go_on, quiet, simulate, stand_in

BLOCKS = [
    block
    for page in (ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md")))
    if page.name != "extending.md"  # its commands need its package: see parts/test_declared_rigs.py
    and page.name != "so101.md"  # and these an arm: see transports/lerobot/test_whole_way.py
    for block in re.findall(r"(?ms)^```\w*\n(.*?)^```", page.read_text(encoding="utf-8"))
]
BRIEF = ("blocks=1", "time_limit_s=0.2", "workers=1", "record.video=false")
QUICK = ("record.video=false", "mlflow.uri=none")
# What each page tells its reader to expect from the last of its opening commands.
OUTCOMES = {
    "pick-a-checkpoint": r"pick of 8 candidates.* of 20",
    "gate-a-nightly-build": r"Gate passed",
    "measure-one-policy": r"known to 10 points",
    "compare-campaigns": r"rtc beats demo\+sync",
    "find-out-why-it-fails": r"fast belt.*empty grasp",
    "run-overnight": r"model-labelled",
    "retrain": r"new\.npz beats old\.npz",
    "first-robot": r"\bok\b",
}


def script(page):
    """The words of each command, for each of the page's shell blocks."""
    blocks = re.findall(r"(?ms)^```sh\n(.*?)^```", page.read_text(encoding="utf-8"))
    found = (re.findall(r'(?:"[^"]*"|.)+', block.replace("\\\n", "")) for block in blocks)
    return [list(map(shlex.split, lines)) for lines in found]


def output(*words):
    done = cli(*words)
    assert done.returncode == 0, done.stdout + done.stderr
    return " ".join(done.stdout.split())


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
    shutil.copytree(ROOT / "examples", "examples")
    for step in ("010000", "020000"):
        for run in ("outputs/train/act", "run"):
            Path(run, "checkpoints", step).mkdir(parents=True)
    for block in BLOCKS:
        if named := re.match(r"# (\S+\.yaml)\n", block):
            Path(named[1]).parent.mkdir(parents=True, exist_ok=True)
            Path(named[1]).write_text(block, encoding="utf-8")
    return tmp_path


@pytest.mark.long
def test_the_tutorial(folder):
    _, (run,), _, (why,), (query,), (export,) = script(ROOT / "docs/tutorial.md")
    assert re.search("20 of 20.*13 of 20", output(*run, "mlflow.uri=none"))
    assert re.search("sync fails.*fast belt.*empty grasp", output(*why))
    assert "sync fast belt 0" in output(*query)
    output(*export)
    assert list(Path("demos/videos").rglob("*.mp4"))


@pytest.mark.long
@pytest.mark.parametrize("page", sorted(ROOT.glob("docs/recipes/*.md")), ids=lambda page: page.stem)
def test_a_recipe_opens_with_commands_that_run(folder, page):
    if page.stem == "retrain":
        pytest.importorskip("gymnasium", reason="the gym extra is not installed")
    ports = []
    with ExitStack() as servers:
        for words in script(page)[0]:
            if words[0] == "eva-serve":
                ports += serve(servers, words)
            else:
                printed = output(*words, *ports, *(QUICK if words[0] == "eva-campaign" else ()))
    assert re.search(OUTCOMES[page.stem], printed), printed


def serve(servers, words):
    """Start a server on a free port, and give the overrides that reach it."""
    for _ in range(5):  # a robot also takes the port after the free one
        (port,) = free_ports(1)
        if "Serving" in servers.enter_context(running(*words, "--port", port)).stdout.readline():
            break
    if "policy" in words:
        return [f"policy.address=ws://127.0.0.1:{port}"]
    ports = f"transport.observation_port={port}", f"transport.command_port={port + 1}"
    return [*ports, "transport.timeout_s=60", *PATIENT]


@pytest.mark.parametrize("line", commands("eva-campaign", "eva-debug", "eva-collect"))
def test_overrides_are_accepted_and_run_if_they_need_no_server(folder, line, monkeypatch):
    overrides = [word for word in shlex.split(line) if "=" in word]
    if {"transport=gym", "campaign=examples/reacher.yaml"} & {*overrides}:
        pytest.importorskip("gymnasium", reason="the gym extra is not installed")
    if any(f"campaign={name}" in overrides for name in BENCHMARKS):
        monkeypatch.setenv("EVA_ENVIRONMENTS", str(folder))
        with pytest.raises(InputError, match="eva env install"):
            plan_jobs(overrides, multirun=True)
        return
    if "baseline=release/v1" in overrides:  # its page stores the release in the same way
        kept = [word for word in overrides if not re.match("(name|baseline|margin|blocks)=", word)]
        (job,) = plan_jobs([*(word.replace("v2", "v1") for word in kept), "blocks=2"])
        campaign = locking.create(job.store, job.design, "release", line, job.kind)
        go_on(campaign, job.design, lambda plan: 3)
    if listed := re.search(r"shortlist=(\w+)", line):
        stand_in("eva-runs", lambda plan: 3, "strategy=sync,rtc", "blocks=1")
        eva.rename("stand-in", listed[1])
    Path("more.yaml").write_text("{instruction: lift, milestones: [lift]}")  # as `eva explain` does
    jobs = plan_jobs(overrides, multirun=" -m " in line, rank=best_first)
    for job in jobs:
        job.design.check()
    if FULL and not re.search(
        r"\b(transport|policy|operator|executor|goal|precision)=|more.yaml|release/", line
    ):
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
    if joined := re.search(r"--with (\w+)", line):
        CliRunner().invoke(app, ["export", joined[1]])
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
