import numpy as np
import pytest

from eva.publish.dataset import stats


def total_of(episodes, *, with_rows):
    total = stats.Total()
    for rows in episodes:
        total.add(stats.of_rows(rows), rows if with_rows else None)
    return total.stats()


@pytest.mark.parametrize(
    ("sample_rows", "with_rows", "error"),
    [(10**6, True, 1e-4), (3000, True, 0.2), (10**6, False, 0.2)],
    ids=["every row", "a thinned sample", "quantiles alone"],
)
def test_episodes_add_up_to_the_whole(monkeypatch, sample_rows, with_rows, error):
    monkeypatch.setattr(stats, "SAMPLE_ROWS", sample_rows)
    random = np.random.default_rng(0)
    episodes = [random.normal(100 + i / 20, 1, (random.integers(1, 400), 2)) for i in range(100)]
    found, whole = total_of(episodes, with_rows=with_rows), np.concatenate(episodes)
    assert found["count"] == len(whole)
    for name in ("mean", "std", "min", "max"):
        assert found[name] == pytest.approx(getattr(whole, name)(0))
    for name, rank in (("q01", 0.01), ("q50", 0.5), ("q99", 0.99)):
        assert found[name] == pytest.approx(np.quantile(whole, rank, axis=0), abs=error)


def test_a_histogram_gives_the_pixels_own_figures():
    pixels = np.random.default_rng(0).integers([10, 0, 200], [50, 256, 201], (5000, 3))
    found = stats.of_pictures(np.array([np.bincount(c, minlength=256) for c in pixels.T]), 7)
    for name in ("mean", "std", "min", "max"):
        assert found[name] == pytest.approx(getattr(pixels / 255, name)(0), abs=1e-9)
    assert found["q90"] == pytest.approx(np.quantile(pixels / 255, 0.9, axis=0), abs=1 / 255)
