"""What the store has lost is named, and no view that still holds it is replaced."""

import shutil

import pytest

from eva.core.errors import InputError
from eva.publish.dataset.cuts import Recipe
from eva.publish.dataset.earlier import StoredTrials
from eva.publish.dataset.export import write_dataset
from eva.publish.dataset.matching import TargetDataset
from eva.publish.dataset.own import refresh_dataset
from eva.publish.dataset.selection import usable
from eva.publish.housekeeping import list_campaigns, prune
from eva.results.results import Results
from eva.store import index
from eva.store.store import Store
from tests.publish.recordings import FRAMES, SUCCESS, episodes, recorded

COUNTED = SUCCESS | {"metrics": {"frames": FRAMES}}


def cut(path, keep):
    path.write_bytes(path.read_bytes()[:keep])


def cut_log_before_trial_2(campaign):
    log = campaign.log_path.read_bytes()
    cut(campaign.log_path, log.rindex(b'{"event": "trial_started"'))


LOSSES = {
    "folder": lambda c: shutil.rmtree(c.trial_path(2)),
    "table": lambda c: (c.trial_path(2) / "frames.parquet").unlink(),
    "table's end": lambda c: cut(c.trial_path(2) / "ticks.parquet", -1),
    "video's end": lambda c: cut(c.trial_path(2) / "top.mp4", -1),
    "empty video": lambda c: cut(c.trial_path(2) / "top.mp4", 0),
    "conventions": lambda c: cut(c.trial_path(2) / "trial.json", 9),
    "log's end": cut_log_before_trial_2,
}


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "store")


@pytest.fixture
def campaign(store):
    return recorded(store.root, COUNTED, COUNTED)


def export(store, out, target=None, **recipe):
    chosen, stored = usable(store.find()), StoredTrials(store)
    return write_dataset(chosen, out, Recipe(**recipe), print, target=target, stored=stored)


@pytest.mark.parametrize("lose", LOSSES.values(), ids=LOSSES)
def test_a_loss_is_named_and_its_last_copies_stay(store, campaign, tmp_path, lose):
    export(store, tmp_path / "out")
    refresh_dataset(campaign, campaign.views / "dataset", print)
    assert store.find().damage() == []
    lose(campaign)
    (listed,) = list_campaigns(store)
    assert listed.state == "damaged" and "trial 2" in listed.note
    assert listed.note in Results(store.find()).caveats
    with pytest.raises(InputError, match="cannot make 1 episode "):
        export(store, tmp_path / "out")
    refresh_dataset(store.find(), campaign.views / "dataset", print)
    (kept,) = campaign.views.glob("dataset-kept-*")
    assert len(episodes(kept)) == len(episodes(tmp_path / "out")) == 2


def test_sql_names_missing_files_until_they_are_back(store, campaign, tmp_path):
    index.write_trials(campaign)
    said, folder = [], campaign.trial_path(2)
    folder.rename(tmp_path / "away")
    index.query(store, "from frames", warn=said.append)
    (tmp_path / "away").rename(folder)
    assert len(index.query(store, "from frames", warn=said.append)) == 2 * FRAMES
    assert len(said) == 1 and "frames lacks 1 of its 2 trials" in said[0]


def test_half_a_line_and_a_missing_header_are_named(store, campaign):
    with campaign.log_path.open("ab") as log:
        log.write(b'{"event": "voi')
    assert "lost its end" in list_campaigns(store)[0].note
    (campaign.path / "campaign.json").unlink()
    assert [(each.id, each.state) for each in list_campaigns(store)] == [(campaign.id, "damaged")]


def test_pruning_is_no_damage_and_spares_the_last_copy_of_a_table(store, campaign, tmp_path):
    export(store, tmp_path / "out", cameras=False)
    refresh_dataset(campaign, campaign.views / "dataset", print)
    (table := campaign.trial_path(2) / "frames.parquet").rename(tmp_path / "away")
    prune(campaign)
    assert len(episodes(campaign.views / "dataset")) == 2
    (tmp_path / "away").rename(table)
    assert store.find().damage() == []
    assert export(store, tmp_path / "out", cameras=False).episodes == 2


def test_episodes_from_elsewhere_are_replaced_only_by_themselves(store, campaign, tmp_path):
    export(store, demos := tmp_path / "demos")
    (demos / "meta/eva.json").unlink()  # now it is anybody's
    for _ in range(2):
        assert (
            export(store, tmp_path / "both", TargetDataset(str(demos), included=True)).episodes == 4
        )
    with pytest.raises(InputError, match=r"2 episodes .* from demos"):
        export(store, tmp_path / "both")


def test_another_stores_export_and_a_campaigns_folder_are_refused(store, campaign, tmp_path):
    export(store, tmp_path / "out", cameras=False)
    other = Store(recorded(tmp_path / "other", COUNTED).root)
    with pytest.raises(InputError, match=campaign.id):
        export(other, tmp_path / "out", cameras=False)
    with pytest.raises(InputError, match="would be deleted with it"):
        export(store, campaign.views / "mine")


def test_a_name_that_the_disk_cannot_take_is_one_line(store, campaign, tmp_path):
    (tmp_path / "loop").symlink_to("loop")
    for name in ("loop", "x" * 300):
        with pytest.raises(InputError, match="Cannot write"):
            export(store, tmp_path / name)
