import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from eva.cli.export import export
from eva.core.errors import InputError
from eva.publish.dataset import cuts
from eva.store.tables import read_table
from tests.publish.recordings import SUCCESS, episodes, frames, record_more, recorded
from tests.publish.test_joining import ours, pictures
from tests.stores import simulate

HELPED = SUCCESS | {"assisted_s": 0.3}
TAKEOVERS = {frame: {"intervention": frame in (3, 4, 6)} for frame in range(10)}


def shown(out, number):
    return [ours(picture)[1] for picture in pictures(out, number, "observation.images.top")]


def test_each_correction_is_an_episode_with_a_lead_in(tmp_path, monkeypatch):
    monkeypatch.setattr(cuts, "LEAD_IN_S", 0.2)
    record_more(recorded(tmp_path, SUCCESS), HELPED, changes=TAKEOVERS)
    export(out := tmp_path / "out", corrections=True, store=tmp_path)
    assert [(row["trial"], row["first_frame"]) for row in episodes(out)] == [(2, 1), (2, 5)]
    assert [shown(out, 0), shown(out, 1)] == [[1, 2, 3, 4], [5, 6]]
    first = frames(out)[0]
    assert first["intervention"] == [False, False, True, True]
    assert first["next.done"] == [False, False, False, True]
    assert first["timestamp"] == pytest.approx([0, 0.1, 0.2, 0.3])
    assert np.array(first["action"])[:, 0] == pytest.approx([2.51, 2.52, 2.53, 2.54])
    with pytest.raises(InputError, match="neither"):
        export(out, corrections=True, successes=True, store=tmp_path)


def test_trim_drops_idle_ends_but_not_a_pause_or_a_closing_gripper(tmp_path, capsys):
    campaign = recorded(tmp_path, SUCCESS, SUCCESS)
    joint = [0, 0.001, 0, 0.1, 0.1, 0.2, 0.2, 0.2, 0.2, 0.2]
    gripper = [0.07] * 7 + [0.066] * 3
    for number, rows in {1: np.c_[joint, [0] * 10, gripper], 2: np.ones((10, 3))}.items():
        path = campaign.trial_path(number) / "frames.parquet"
        table = pq.read_table(path).to_pydict() | dict.fromkeys(("state", "action"), rows.tolist())
        pq.write_table(pa.table(table), path)
    export(out := tmp_path / "out", trim=True, store=tmp_path)
    assert shown(out, 0) == [2, 3, 4, 5, 6, 7]
    assert frames(out)[0]["next.success"] == [False] * 5 + [True]
    assert "Trial 2 of" in capsys.readouterr().err and len(episodes(out)) == 1


def test_trim_drops_the_frames_spent_waiting_for_a_chunk(tmp_path):
    slow = ("strategy=sync", "policy.latency_ms=400", "record.video=false", "time_limit_s=3")
    campaign = simulate(tmp_path, *slow, "blocks=1", "seed=1")
    export(out := tmp_path / "out", trim=True, store=tmp_path)
    ticks = read_table(campaign.trial_path(1), "ticks").to_pydict()
    kept = np.round(np.multiply(frames(out)[0]["eva.captured_s"], 30)).astype(int)
    moving = np.flatnonzero([target is not None for target in ticks["target"]])
    assert sum(ticks["starved"]) > 10
    assert set(kept) <= set(moving) and len(kept) > 0.8 * len(moving)
