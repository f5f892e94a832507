"""The wheel, installed with freshly resolved dependencies, outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
import time
import urllib.request
from contextlib import suppress

import pytest

from benchmarks.real_time import free_ports
from tests.configs import ROOT

CART_POLE = """
import eva
results = eva.evaluate(
    {"left": lambda seen: 0, "right": lambda seen: 1},
    overrides=["transport=gym", "transport.id=CartPole-v1", "mlflow.uri=none"],
    blocks=1,
    store="elsewhere",
)
print(*sorted(results.trials.candidate))
"""


@pytest.mark.skipif(not os.environ.get("CI"), reason="downloads every dependency; set CI=true")
@pytest.mark.skipif(not shutil.which("uv"), reason="needs uv to build the wheel")
@pytest.mark.timeout(1200)
def test_the_main_job_an_environment_python_and_the_dashboard_run_from_a_wheel(tmp_path, browser):
    bin_, work = tmp_path / "env" / "bin", tmp_path / "my robot 机器人"
    work.mkdir()
    ascii_only = os.environ | {"LC_ALL": "POSIX", "PYTHONIOENCODING": "ascii"}

    def run(*argv):
        done = subprocess.run(argv, cwd=work, env=ascii_only, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    uv("build", "--out-dir", tmp_path)
    uv("venv", "--python", sys.executable, tmp_path / "env")
    uv("pip", "install", "--python", bin_ / "python", f"{next(tmp_path.glob('*.whl'))}[gym]")
    main_job = ["-m", "strategy=sync,async_blend,ensemble,rtc", "robot=piper", "blocks=2"]
    assert "not up to date" not in run(bin_ / "eva-campaign", *main_job)
    assert len(json.loads(run(bin_ / "eva", "report", "--json"))["pairs"]) == 6
    run(bin_ / "eva", "export", "dataset")
    assert json.loads((work / "dataset/meta/info.json").read_text())["total_episodes"] == 8
    run(bin_ / "eva", "init")
    assert run(bin_ / "python", "-c", CART_POLE).split() == ["left", "right"]
    (port,) = free_ports(1)
    with subprocess.Popen([bin_ / "eva", "dashboard", f"--port={port}"], cwd=work) as dashboard:
        try:
            page = browser.new_page()
            while dashboard.poll() is None and not answers(port):
                time.sleep(0.2)
            page.goto(f"http://127.0.0.1:{port}")
            page.get_by_text("piper, simulated").first.wait_for(timeout=120_000)
        finally:
            dashboard.terminate()


def uv(*arguments):
    subprocess.run(["uv", "--quiet", *arguments], cwd=ROOT, check=True)


def answers(port):
    with suppress(OSError), urllib.request.urlopen(f"http://127.0.0.1:{port}"):
        return True
    return False
