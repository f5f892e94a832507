"""Every command has a Python form."""

import inspect
import json

import pytest
from typer.main import get_command

import eva
from eva.cli.main import app

CALLS = {"import": "import_files", "list": "list_campaigns", "rm": "remove", "gate": "load"}
CALLS |= {"env": "install_env", "judge": "check_judge"}
QUICK = ["strategy=sync,rtc", "record.video=false", "mlflow.uri=none", "time_limit_s=1"]


def test_each_command_is_a_call():
    for name in get_command(app).commands:
        assert inspect.isfunction(getattr(eva, CALLS.get(name, name)))
    assert all(hasattr(eva, name) for name in eva.__all__)


def test_a_script_takes_a_campaign_from_its_check_to_its_removal(tmp_path):
    store = tmp_path / "store"
    checks = eva.doctor(overrides=QUICK, store=str(store))
    assert {"sync", "rtc"} <= {each.subject for each in checks} and not store.exists()
    assert eva.plan([0.5, 0.8])["budget"] > 20
    results = eva.evaluate(overrides=QUICK, blocks=1, workers=1, store=str(store))
    eva.score(results, trial=1, passed=True, reason="seen on video", by="ada")
    scores = eva.sql("select score from trials order by trial", store=store).score
    assert scores[0] == 1 > scores[1]
    assert eva.export(tmp_path / "good", results, successes=True).episodes == 1
    assert "Methods" in eva.report(results, latex=tmp_path / "paper.tex")
    assert json.loads(eva.report(results, format="json"))["campaign"] == results.campaign.id
    eva.rename(results, "kept")
    eva.discard("kept", store=store)
    assert [row["state"] for row in eva.list_campaigns(store=store)] == ["discarded"]
    eva.restore("kept", store=store)
    eva.sync(results, mlflow_uri="none")
    for wrong in (
        lambda: eva.export(tmp_path / "x", results, success=True),
        lambda: eva.score(results, trial=1, passed="no", reason="text"),
        lambda: eva.push([], store=store),
        lambda: eva.push(results, public="false"),
        lambda: eva.rate(results, audit=20),
        lambda: eva.report(3, store=store),
        lambda: eva.report(results, store=tmp_path),
    ):
        with pytest.raises(eva.InputError):
            wrong()
    assert eva.remove(results, confirm=lambda names: False) == 0
    assert eva.remove(results) > 0 and not eva.list_campaigns(store=store)
