"""The search for weak regions, on outcomes whose cause is known."""

import numpy as np

from eva.stats.regions import Clause, StartValue, weak_regions

LINE = np.arange(100) / 100
ONE_TASK = [""] * 100


def noise(rng, count=5, trials=100):
    return [StartValue(f"noise {n}", rng.normal(size=trials)) for n in range(count)]


def test_a_threshold_is_found_among_noise_and_is_a_round_number():
    values = [*noise(np.random.default_rng(0)), StartValue("x", LINE + 0.005)]
    (region,) = weak_regions(LINE < 0.3, ONE_TASK, values)
    assert region.clauses == (Clause("x", below=0.3),)
    assert (region.inside.sum(), region.outside.sum(), region.p_value) == (30, 70, 1 / 500)


def test_a_gap_in_the_middle_and_two_separate_places_are_found():
    (region,) = weak_regions(
        (LINE >= 0.4) & (LINE < 0.6), ONE_TASK, [StartValue("x", LINE + 0.005)]
    )
    assert str(region.clauses[0]) == "x is between 0.4 and 0.6"
    light = np.array(["dim", "bright", "day", "lamp"] * 25)
    values = [StartValue("x", LINE), StartValue("light", light)]
    found = weak_regions((LINE > 0.795) | (light == "dim"), ONE_TASK, values)
    assert [region.clauses[0].name for region in found] == ["light", "x"]


def test_two_factors_are_named_together_only_if_both_matter():
    light, table = np.array(["dim", "bright"] * 50), np.array(["wood"] * 2 + ["glass"] * 2)
    values = [StartValue("light", light, True), StartValue("table", np.tile(table, 25), True)]
    (both,) = weak_regions((light == "dim") & (values[1].values == "glass"), ONE_TASK, values)
    assert [*map(str, both.clauses)] == ["light is dim", "table is glass"]
    (one,) = weak_regions(light == "dim", ONE_TASK, values)
    assert [*map(str, one.clauses)] == ["light is dim"]


def test_a_value_that_only_gives_the_task_away_is_seldom_named():
    rng, task = np.random.default_rng(0), np.arange(60) % 2
    named = 0
    for _ in range(100):
        values = [StartValue("x", rng.normal(size=60) + 5 * task), *noise(rng, 2, 60)]
        named += bool(weak_regions(rng.uniform(size=60) < 0.1 + 0.7 * task, [*task], values))
    assert named <= 10  # 5 are expected


def test_values_that_are_unknown_constant_or_too_few_name_nothing():
    failed = LINE < 0.5
    flat = [StartValue("gone", np.full(100, np.nan)), StartValue("still", 1e-9 * LINE)]
    assert weak_regions(failed, ONE_TASK, flat) == []
    assert weak_regions(failed[47:53], ONE_TASK[:6], [StartValue("x", LINE[47:53])]) == []
