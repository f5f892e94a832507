import re

from typer.testing import CliRunner

from eva.campaign.trial import TrialRunner
from eva.cli.main import app
from tests.stores import make_job


def test_the_files_work_as_written_and_with_their_examples_switched_on(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "Wrote campaigns/my_task.yaml" in CliRunner().invoke(app, ["init"]).output
    job = make_job(tmp_path, "campaign=my_task", "policy=my_policy", "transport=zmq")
    assert list(TrialRunner(job.design, real_time=True).clients) == ["my_policy+async_blend"]
    for path in tmp_path.glob("c*/**/*.yaml"):
        example = r"(?m)^# (?=(rig|candidates|cameras|actions|state):|  )"
        path.write_text(re.sub(example, "", path.read_text()))
    assert CliRunner().invoke(app, ["init"]).output.count("Kept") == 2
    runner = TrialRunner(make_job(tmp_path, "campaign=my_task").design, real_time=True)
    assert [link.settings.actions["units"] for link in runner.clients.values()] == ["degrees"] * 2
