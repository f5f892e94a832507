import json
import shutil
from importlib.metadata import version

import duckdb
import pytest
from typer.testing import CliRunner

from eva.cli.main import app
from eva.core.errors import EvaError, InputError
from eva.publish.sync import follow
from eva.store import index
from eva.store.store import Store
from tests.publish.recordings import FAILURE, SUCCESS, UNSCORED, episodes, record_more, recorded
from tests.stores import quiet, stand_in


@pytest.fixture
def eva(tmp_path, monkeypatch):
    monkeypatch.setenv("EVA_STORE", str(tmp_path))
    return lambda *words: CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)


def made(store, *outcomes, **keywords):
    campaign = recorded(store, *outcomes, mlflow="none", **keywords)
    follow(campaign, quiet())
    return campaign


def states(eva):
    return {row["id"]: row["state"] for row in json.loads(eva("list", "--json").stdout)}


def in_sql(store):
    """The campaigns in `eva sql`, which must be those that any other client sees."""
    sql = "select distinct campaign from trials join frames using (campaign, trial) order by 1"
    found = index.query(Store(store), sql)["campaign"].to_pylist()
    with duckdb.connect(store / "index.duckdb", read_only=True) as client:
        assert [row[0] for row in client.execute(sql).fetchall()] == found
    return found


def test_version(eva):
    assert eva("--version").stdout == f"eva {version('eva')}\n"


def test_the_list_gives_state_progress_and_size_and_no_standings(eva, tmp_path):
    assert json.loads(eva("list", "--json").stdout) == [] and "no campaign" in eva("list").stdout
    over = stand_in(tmp_path, lambda plan: 3, "strategy=sync,rtc", blocks=2)
    waiting = stand_in(tmp_path, lambda plan: None, blocks=1)
    paused, running, damaged = (recorded(tmp_path, SUCCESS, name="[red]x") for _ in range(3))
    (damaged.path / "campaign.json").write_text("{}")
    shutil.copytree(over.path, tmp_path / "copy")
    with running.claim():
        assert states(eva) == {
            damaged.id: "damaged",
            running.id: "running",
            paused.id: "paused",
            waiting.id: "waiting for scores",
            over.id: "over",
            "copy": "copy",
        }
    row = next(row for row in json.loads(eva("list", "--json").stdout) if row["id"] == over.id)
    size = sum(path.stat().st_size for path in over.path.rglob("*") if path.is_file())
    assert (row["trials"], row["blocks"], row["budget"], row["size_bytes"]) == (4, 2, 2, size)
    shown = eva("list")
    assert "2 of 2 blocks, 4 trials" in shown.stdout and "[red]x" in shown.stdout
    assert "rtc" not in shown.output and "campaign.json" in shown.stderr


def test_a_name_that_fits_several_says_which_it_took_or_asks_for_the_id(eva, tmp_path):
    older, newer = made(tmp_path, SUCCESS), made(tmp_path, SUCCESS)
    assert Store().find(older.id[-6:]).id == older.id
    for words in (["score"], ["sync"], ["report", "--json"], ["export", tmp_path / "out"]):
        assert f"This is the newest, {newer.id}" in eva(*words, "towels").stderr
    for word in ("rm", "prune"):
        with pytest.raises(InputError, match="2 campaigns are named towels"):
            eva(word, "towels", "--yes")


def test_a_renamed_campaign_keeps_its_id_and_the_views_follow(eva, tmp_path):
    campaign = made(tmp_path, SUCCESS)
    eva("rename", "towels", " 毛巾, 2nd try ")
    assert Store().find("毛巾, 2nd try").id == campaign.id
    assert index.query(Store(), "from trials")["campaign_name"].to_pylist() == ["毛巾, 2nd try"]
    assert "2nd try" in (campaign.views / "dataset/README.md").read_text(encoding="utf-8")
    for name in (" ", "two\nlines", "x" * 201):
        with pytest.raises(InputError, match="one line"):
            eva("rename", campaign.id, name)
    with pytest.raises(InputError, match="taken for a campaign's id"):
        eva("rename", campaign.id, "20261230-080248-d7cd28")


def test_a_discarded_campaign_is_in_no_view_and_comes_back_whole(eva, tmp_path):
    kept, mistake = made(tmp_path, SUCCESS), made(tmp_path, FAILURE, name="mistake")
    log = mistake.log_path.read_bytes()
    assert f"eva discard --undo {mistake.id}" in eva("discard", "mistake", mistake.id).stdout
    eva("sync")
    eva("export", tmp_path / "out", "--all")
    assert in_sql(tmp_path) == [row["campaign"] for row in episodes(tmp_path / "out")] == [kept.id]
    assert Store().find().id == kept.id and states(eva)[mistake.id] == "discarded"
    with pytest.raises(InputError, match="--undo"):
        eva("score", "mistake")
    eva("discard", "--undo", "mistake")
    assert in_sql(tmp_path) == [kept.id, mistake.id] and mistake.log_path.read_bytes() == log


def test_rm_deletes_only_what_was_named_and_confirmed(eva, tmp_path):
    kept, gone, damaged = (made(tmp_path, SUCCESS, name=name) for name in "abc")
    damaged.log_path.write_text("garbage\n")
    shutil.copytree(kept.path, tmp_path / "a (copy)")
    for words in (["b"], ["b", "typo", "--yes"], ["..", "--yes"], ["", "--yes"]):
        with pytest.raises(InputError):
            eva("rm", *words)
    assert gone.path.exists()
    eva("rm", "b", "c", "a (copy)", "--yes")
    assert list(states(eva)) == in_sql(tmp_path) == [kept.id]
    assert not any((tmp_path / "discarded").iterdir())


def test_pruning_frees_videos_and_keeps_every_result(eva, tmp_path):
    campaign = made(tmp_path, SUCCESS, FAILURE, UNSCORED)
    before = eva("sql", "from trials join frames using (trial) order by all").stdout
    assert "keep their videos: 1" in eva("prune", "towels", "--yes").stdout
    assert "not up to date" not in (said := eva("sync").output) and "left out" not in said
    assert list(campaign.path.rglob("*.mp4")) == [campaign.trial_path(3) / "top.mp4"]
    assert eva("sql", "from trials join frames using (trial) order by all").stdout == before
    eva("report", "--unblind", "--html", tmp_path / "report.html")
    eva("export", tmp_path / "states", "--no-cameras")
    assert len(episodes(tmp_path / "states")) == 2
    record_more(campaign, SUCCESS)
    assert "videos were pruned" in eva("export", tmp_path / "pictures").stderr
    eva("sync")
    assert [row["trial"] for row in episodes(campaign.views / "dataset")] == [4]


def test_a_link_to_another_stores_campaign_is_not_pruned(eva, tmp_path, tmp_path_factory):
    theirs = made(tmp_path_factory.mktemp("theirs"), SUCCESS)
    (tmp_path / theirs.id).symlink_to(theirs.path)
    with pytest.raises(InputError, match="Prune it there"):
        eva("prune", "towels", "--yes")
    assert (theirs.trial_path(1) / "top.mp4").exists()


def test_an_export_with_the_only_videos_is_kept_and_follows_corrections(eva, tmp_path):
    made(tmp_path, SUCCESS, FAILURE, name="old")
    eva("export", keep := tmp_path / "keep")
    eva("prune", "old", "--yes")
    made(tmp_path, FAILURE, FAILURE, FAILURE, name="new")
    with pytest.raises(InputError, match=r"cannot make 2 episodes.*--with"):
        eva("export", keep, "--all")
    for _ in range(2):
        eva("export", both := tmp_path / "both", "new", "--with", keep)
    assert len(list(keep.rglob("*.mp4"))) == 2 and len(episodes(both)) == 5
    eva("score", "new", "--trial=1", "--pass", "--reason=it did")
    eva("score", "new", "--trial=2", "--void=wrong set-up")
    eva("export", tmp_path / "later", "new", "--with", both)
    found = [(row["trial"], row["success"]) for row in episodes(tmp_path / "later")]
    assert found == [(1, True), (2, False), (3, False), (1, True)]


@pytest.mark.parametrize(
    "line", ["rename towels new", "discard towels", "rm towels -y", "prune towels -y"]
)
def test_a_running_campaign_is_left_alone(eva, tmp_path, line):
    campaign = recorded(tmp_path, SUCCESS)
    with campaign.claim(), pytest.raises(EvaError, match="being run"):
        eva(*line.split())
    assert Store().find("towels") and (campaign.trial_path(1) / "top.mp4").exists()
