"""A user's function as a policy: which rows run, what it is given, and what it may answer."""

import pytest

from eva.publish.report.methods import methods
from eva.results.results import Results
from tests.environments.test_gym import BLIND, column, run


@pytest.mark.parametrize(
    ("overrides", "rows"),
    [
        ((), 8),
        (("policy.execute_ticks=2",), 2),
        (("strategy.execute_ticks=4",), 4),
        (("strategy=naive_async",), 1),
    ],
)
def test_sync_runs_all_of_its_rows_and_methods_says_how_many_ran(tmp_path, overrides, rows):
    counting = {"a": lambda _: [[0, row] for row in range(8)]}
    campaign = run(tmp_path, counting, *BLIND, *overrides)
    assert column(campaign, 1, "action")[:8, 1].tolist() == [step % rows for step in range(8)]
    assert f"were {rows} of 8 for a." in methods(Results(campaign))
