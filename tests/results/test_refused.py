"""A campaign in which the guard refused every trial."""

import numpy as np
import pytest

import eva
from eva.cli.export import export
from eva.core.errors import InputError


def test_it_says_so_with_the_guards_message_and_asks_to_restore_nothing(tmp_path, capsys):
    overrides = ["policy.rate_hz=30", "policy.latency_ms=0", "record.video=false"]
    results = eva.evaluate(
        {"wild": lambda observation: np.full((5, len(observation["state"])), 90.0)},
        blocks=2,
        store=tmp_path,
        mlflow={"uri": "none"},
        overrides=overrides,
    )
    message = results.trials.error[0].rstrip(".")
    assert results.verdict == f"The guard refused every trial: {message}."
    assert "Restore" not in capsys.readouterr().err
    with pytest.raises(InputError) as refusal:
        export(tmp_path / "out", store=tmp_path)
    assert message in str(refusal.value)
