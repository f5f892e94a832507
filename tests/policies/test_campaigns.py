"""Whole campaigns in the simulator, against servers."""

import json
import subprocess
import sys
from pathlib import Path

from eva.policies.server import serve_policy
from eva.runtime.policy_client import make_policy
from tests.configs import load_robot, option
from tests.policies import servers

OPTIONS = "policy.timeouts.reply_s=60", "mlflow.uri=none", "record.video=false"


def run(folder, command, *words):
    program = Path(sys.executable).with_name(command)
    done = subprocess.run([program, *words], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def sql(folder, query):
    return json.loads(run(folder, "eva", "sql", query, "--store", "runs", "--format", "json"))


def test_one_campaign_compares_two_protocols(tmp_path):
    (tmp_path / "conf/policy").mkdir(parents=True)
    with servers.OpenPi() as pi, servers.Groot17() as n17:
        for name, preset, at in (("pi", "openpi_droid_position", pi), ("n17", "groot_droid", n17)):
            text = f"defaults: [{preset}, _self_]\naddress: {at.address}\n"
            (tmp_path / f"conf/policy/{name}.yaml").write_text(text)
        words = "-m policy=pi,n17 robot=franka_single blocks=1 time_limit_s=1 store=runs"
        run(tmp_path, "eva-campaign", *words.split(), *OPTIONS)
    trials = sql(tmp_path, "select campaign, candidate, ending from trials order by candidate")
    assert [(t["candidate"], t["ending"]) for t in trials] == [
        ("n17", "timed_out"),
        ("pi", "timed_out"),
    ]
    assert len({trial["campaign"] for trial in trials}) == 1
    assert min(len(pi.requests), len(n17.requests)) > 2  # more than the warm-up


def test_the_served_demo_policy_does_the_task_under_rtc(tmp_path):
    config, robot = option("policy", "demo"), load_robot()
    with serve_policy(lambda: make_policy(config, robot)[0], port=0) as address:
        words = f"policy=openpi policy.address={address} policy.rate_hz=30 policy.latency_ms=150"
        words += " strategy=rtc campaign=pick_place blocks=1 seed=1 store=runs"
        run(tmp_path, "eva-campaign", *words.split(), *OPTIONS)
    query = "select any_value(score) > 0 as scored, bool_or(guided) as guided from trials, chunks"
    assert sql(tmp_path, query) == [{"scored": True, "guided": True}]
