"""Everything that the reference promises is there."""

import importlib
import re
import shutil
from collections import Counter
from dataclasses import fields
from pathlib import Path

import av
import pytest
import yaml
from typer.main import get_command
from typer.testing import CliRunner

import eva
from docs import generate
from eva.campaign.resuming import find_newest, has_work
from eva.cli.main import JOBS, app
from eva.core import values
from eva.design.protocol import Protocol
from eva.design.sweep import KEYS
from eva.results.results import Results
from eva.rollout.rollout import Rollout
from eva.store import index
from eva.store.store import Store
from tests.configs import ROOT
from tests.stores import make_job

PROMISED = yaml.safe_load(Path(__file__).with_name("promised.yaml").read_text(encoding="utf-8"))

# Never make tests/format_1 or format_2 again: they stand for what users have stored.
FORMAT_1 = [
    ("rtc", "scored", 1.0, "折 <b>"),
    ("sync", "scored", 0.0, None),
    ("sync", "scored", 0.0, None),
    ("rtc", "void", None, None),
]


def rows(page, heading):
    """For each row of the heading's table, the code spans of its first two cells."""
    text = (ROOT / "docs/reference" / page).read_text(encoding="utf-8")
    section = re.split(r"\n#+ ", text.split(f"# {heading}\n")[1])[0]
    cells = [line.split("|")[1:3] for line in section.splitlines() if line.startswith("| `")]
    assert cells
    return [[re.findall(r"`(.+?)`", cell) for cell in row] for row in cells]


def test_the_generated_pages_are_fresh():
    for path, page in generate.pages().items():
        assert path.read_text(encoding="utf-8") == page, "Run python docs/generate.py."


def test_released_commands_options_and_keys_remain():
    lines = (ROOT / "docs/reference/commands.md").read_text(encoding="utf-8").splitlines()
    for command, flags in PROMISED["commands"].items():
        (line,) = (line for line in lines if line.startswith(f"| `{command}` |"))
        assert set(flags.split()) <= set(re.findall(r"`(.+?)`", line))
    for group, options in PROMISED["groups"].items():
        assert set(options.split()) <= {path.stem for path in (ROOT / "conf" / group).iterdir()}
    assert set(PROMISED["keys"].split()) <= listed_keys()


def listed_keys():
    return set(re.findall(r"`(.+?)`", (ROOT / "docs/reference/keys.md").read_text("utf-8")))


def test_help_lists_every_command_once_under_its_job():
    text = CliRunner().invoke(app, ["--help"]).output
    listed = re.findall(r"(?m)^  ([a-z]+)  ", text)
    assert sorted(listed) == sorted(get_command(app).commands)
    assert all(f"\n{job}:\n" in text for job in JOBS)


def test_every_key_is_listed():
    assert set(KEYS) <= {key.split(".")[0] for key in listed_keys()}
    listed = {key for keys, _ in rows("protocols.md", "Keys") for key in keys}
    assert listed == {*Protocol.model_fields, "tags"}


def test_a_class_name_means_one_thing():
    sources = [*(ROOT / "eva").rglob("*.py"), *(ROOT / "dashboards").rglob("*.py")]
    names = [
        n for path in sources for n in re.findall(r"(?m)^class ([A-Z]\w*)", path.read_text("utf-8"))
    ]
    assert [name for name, count in Counter(names).items() if count > 1] == []


def test_python_names():
    released = [([module], names.split()) for module, names in PROMISED["python"].items()]
    for (module,), names in (*released, *rows("python.md", "Promised names")):
        assert set(names) <= set(dir(importlib.import_module(module)))
    page = (ROOT / "docs/reference/python.md").read_text(encoding="utf-8")
    assert set(re.findall(r"`eva\.(\w+)[`(]", page)) - {"sim"} | {"Results"} == set(eva.__all__)


@pytest.mark.parametrize(
    ("name", "released"),
    [
        ("Observation", "time joints images captured changed environment leader"),
        ("Frame", "state images environment"),
        ("Request", "instruction frame timeout_s history prefix delay_ticks tick"),
        ("Reply", "rows guided"),
        ("PolicyInfo", "rtc stateful heavy history identity caveat"),
        ("Chunk", "number first_tick targets delay_ticks"),
        ("Target", "row chunks"),
        ("Prefix", "targets delay_ticks"),
    ],
)
def test_released_fields_keep_their_places(name, released):
    names = [field.name for field in fields(getattr(values, name))]
    assert names[: len(released.split())] == released.split()


@pytest.mark.parametrize("view", ["trials", "chunks", "ticks", "commands", "frames"])
def test_sql_columns(tmp_path, view):
    promised = {column for columns, _ in rows("store.md", f"`{view}`") for column in columns}
    columns = index.query(Store(tmp_path), f"from {view}").column_names
    assert set(columns) == promised | {"campaign", "trial"}


def anchors(page):
    prose = re.sub(r"(?ms)^```.*?^```", "", page.read_text(encoding="utf-8"))
    headings = re.findall(r"(?m)^#+ (.*)", prose)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_between_pages_lead_somewhere():
    broken = []
    for page in (*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")):
        text = page.read_text(encoding="utf-8")
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []


def test_the_source_names_only_pages_that_exist():
    folders = ("eva", "dashboards", "conf", "campaigns", "examples", "benchmarks")
    kinds = {".py", ".yaml", ".html", ".js", ".ipynb"}
    sources = [
        path for name in folders for path in (ROOT / name).rglob("*") if path.suffix in kinds
    ]
    named = {
        page
        for path in sources
        for page in re.findall(r"docs/[\w/-]+\.md", path.read_text("utf-8"))
    }
    assert named and [page for page in named if not (ROOT / page).exists()] == []


def test_a_campaign_of_format_1_opens_whole(tmp_path):
    store = Store(shutil.copytree(Path(__file__).with_name("format_1"), tmp_path / "store"))
    sql = "select candidate, status, score, note from trials order by trial"
    assert [tuple(row.values()) for row in index.query(store, sql).to_pylist()] == FORMAT_1
    campaign = store.find()
    assert Results(campaign).comparison.pairs[0].blocks == [1]
    for trial in campaign.ledger.trials.values():
        for view in ("frames", "ticks", "chunks"):
            found = index.query(store, f"from {view} where trial = {trial.number}")
            assert len(found) == trial.metrics[view] > 0
        with av.open(campaign.trial_path(trial.number) / "cam_high.mp4") as video:
            assert len(list(video.decode(video=0))) == trial.metrics["frames"]
    again = make_job(store.root, f"campaign={campaign.path / 'protocol.yaml'}", "blocks=3")
    assert find_newest(again).id == campaign.id and has_work(campaign, again.design)
    assert list(Rollout(again.design, real_time=False).candidates.clients) == ["sync", "rtc"]
    export = CliRunner().invoke(app, ["export", str(tmp_path / "out"), f"--store={store.root}"])
    assert export.exit_code == 0 and len(list(tmp_path.glob("out/data/*/*.parquet"))) == 3


def test_a_store_of_format_2_opens_whole(tmp_path):
    store = shutil.copytree(Path(__file__).with_name("format_2"), tmp_path / "store")
    listed = [(row["name"], row["state"], row["note"]) for row in eva.list_campaigns(store=store)]
    assert listed == [("sheet", "over", None), ("two", "paused", None)]
    trials = eva.load("two", store).trials
    assert list(trials.status) == ["scored", "scored", "unscored", "void"]
    assert list(trials.score[:2]) == pytest.approx([1, 1 / 3]) and trials.note[0] == "折 <b>"
    frames = eva.sql("select count(*) as n from frames group by trial order by trial", store=store)
    assert list(frames.n) == list(trials.frames) and min(frames.n) > 0
    assert list(eva.load("sheet", store).trials.groupby("candidate").success.sum()) == [2, 1]
    assert eva.export(tmp_path / "out", "two", store=store).episodes == 2
    assert "Methods" in eva.report("two", store=store, unblind=True)
