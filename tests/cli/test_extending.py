import os
import re

from eva.store.store import Store
from tests.configs import ROOT
from tests.stores import cli


def test_the_guides_policy_and_strategy_work_from_a_package_of_their_own(tmp_path):
    guide = (ROOT / "docs" / "extending.md").read_text(encoding="utf-8")
    for name, text in re.findall(r"```\w+\n# (\S+)\n(.*?)```", guide, re.DOTALL):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    command = re.search(r"eva-campaign .*", guide)[0].split()
    quick = ["record.video=false", "mlflow.uri=none", "time_limit_s=1", "store=runs"]
    done = cli(*command, *quick, cwd=tmp_path, env=os.environ | {"PYTHONPATH": "."})
    assert done.returncode == 0, done.stderr
    steps = {
        trial.candidate: trial.metrics["seam_step_rad"]
        for trial in Store(tmp_path / "runs").find().ledger.trials.values()
    }
    assert 0 < steps["low_pass"] < steps["naive_async"]
