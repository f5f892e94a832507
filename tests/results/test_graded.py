import pandas as pd
import pytest

import eva
from eva.core.errors import InputError
from tests.stores import make_design


def sheet(old, new, heading="progress", starts=30):
    rows = [(name, n, each) for n in range(starts) for name, each in (("old", old), ("new", new))]
    return pd.DataFrame(rows, columns=["policy", "seed", heading])


def scores(found):
    return {f.name: (round(f.mean_score, 6), f.successes) for f in found.candidates}


@pytest.mark.parametrize(
    ("table", "more"),
    [
        (sheet(0.25, 1), {}),
        (sheet(25, 100), {}),
        (sheet("25%", "100%"), {}),
        (sheet(25, 100, "Score (%)"), {}),
        (sheet(1, 4, "stars"), {"score": "stars", "out_of": 4}),
        (pd.DataFrame({"old": [0.25] * 30, "new": [1] * 30}), {"score": ["old", "new"]}),
    ],
)
def test_a_score_is_read_on_any_scale_that_can_be_told(table, more):
    found = eva.compare(table, endpoint="mean_score", **more)
    assert scores(found) == {"new": (1, 30), "old": (0.25, 0)}
    assert found.pairs[0]["winner"] == "new"


@pytest.mark.long
@pytest.mark.parametrize("endpoint", ["progress", "mean_score"])
def test_an_import_keeps_its_scores_apart_from_its_successes(tmp_path, endpoint):
    table = sheet(1 / 3, 0.9).assign(success=[0, 1, 0, 0] * 15)
    table.to_csv(file := tmp_path / "trials.csv")
    plain = eva.import_files(file, store=tmp_path)
    kept = eva.import_files(file, endpoint=endpoint, store=tmp_path)
    assert kept.campaign.id != plain.campaign.id and scores(plain)["old"] == (0, 0)
    assert scores(kept) == {"new": (0.9, 15), "old": (0.333333, 0)}
    assert kept.pairs == eva.compare(table, endpoint=endpoint).pairs
    assert sorted(set(kept.trials.score)) == [1 / 3, 0.9]


@pytest.mark.parametrize(
    ("table", "more", "words"),
    [
        (sheet(2, 4), {}, "--out-of"),
        (sheet(0.2, 0.4, "score %"), {}, "--out-of"),
        (sheet(2, 12), {"out_of": 10}, "over 10"),
        (sheet(-0.2, 1), {}, "from 0 up"),
        (sheet(None, 1), {}, "from 0 up"),
        (sheet("20%", 1), {}, "alike"),
        (sheet(0, 1, "success"), {}, "--score"),
        (sheet(0, 1, "points"), {}, "--score"),
        (sheet(0, 1), {"unpaired": True}, "paired"),
        (sheet(0, 1), {"baseline": "old", "margin": 0.1}, "margin needs"),
        (sheet(0, 1).replace("new", "Average"), {}, "named like a mean"),
        (
            pd.DataFrame({"a": [0, 1, 1, 0.667], "b": [0, 0, 1, 0.33]}),
            {"score": [*"ab"]},
            "mean of",
        ),
    ],
)
def test_a_score_that_could_mean_two_things_is_refused(table, more, words):
    with pytest.raises(InputError, match=words):
        eva.compare(table, endpoint="progress", **more)


def test_grades_stand_in_for_milestones(tmp_path):
    (file := tmp_path / "wipe.yaml").write_text("instruction: wipe the table\ngrades: 4\n")
    (task,) = make_design(f"campaign={file}").protocol.tasks().values()
    assert [milestone.name for milestone in task.milestones] == ["25%", "50%", "75%", "100%"]
