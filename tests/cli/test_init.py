import re

from typer.testing import CliRunner

from eva.cli.main import app
from eva.rollout.rollout import Rollout
from tests.stores import make_job


def test_the_files_work_as_written_and_with_their_examples_switched_on(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "Wrote campaigns/my_task.yaml" in CliRunner().invoke(app, ["init"]).output
    job = make_job(tmp_path, "campaign=my_task", "policy=my_policy", "transport=zmq")
    assert list(Rollout(job.design, real_time=True).candidates.clients) == ["my_policy+async_blend"]
    for path in tmp_path.glob("c*/**/*.yaml"):
        example = r"(?m)^# (?=(rig|candidates|cameras|actions|state):|  )"
        path.write_text(re.sub(example, "", path.read_text()))
    assert CliRunner().invoke(app, ["init"]).output.count("Kept") == 2
    runner = Rollout(make_job(tmp_path, "campaign=my_task").design, real_time=True)
    assert [link.settings.actions["units"] for link in runner.candidates.clients.values()] == [
        "degrees"
    ] * 2
