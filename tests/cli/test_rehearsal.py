"""Real time, against `eva-serve` in other processes. No assertion depends on speed."""

import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import av
import numpy as np
import pytest

import eva
from benchmarks.real_time import free_ports
from eva.core.errors import InputError
from eva.rollout.log import recover
from eva.store.store import Store
from eva.store.tables import matrix, read_table
from tests.consoles.people import PATIENT, Rig, through
from tests.transports.nodes import serving

ONE_CAMERA = [f"robot.cameras.cam_{side}_wrist.enabled=false" for side in ("left", "right")]


@contextmanager
def running(program, *arguments):
    argv = [Path(sys.executable).with_name(program), *map(str, arguments)]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(argv, text=True, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def served_robot():
    for _ in range(5):  # the node also takes the port after the free one
        (port,) = free_ports(1)
        robot = "robot", "campaign=pick_place", *ONE_CAMERA
        with running("eva-serve", *robot, "--port", port) as node:
            if "Serving" in node.stdout.readline():
                yield (
                    node,
                    [f"transport.observation_port={port}", f"transport.command_port={port + 1}"],
                )
                return


@pytest.fixture(scope="module")
def campaign():
    (port,) = free_ports(1)
    with running("eva-serve", "policy", "--port", port) as server:
        server.stdout.readline()
        overrides = server.stdout.readline().split()  # as it tells the user to
        overrides += ["campaign=pick_place", "transport=zmq", "operator=none", "mlflow.uri=none"]
        overrides += [*PATIENT, *ONE_CAMERA]
        # On a busy machine, late chunks would make the guard end the trial that a test waits on.
        overrides += ["transport.timeout_s=60", "guard.max_clipped_s=3", "guard.max_jump_rad=6"]
        yield lambda *more: running("eva-campaign", "-m", *overrides, *more)


@pytest.fixture
def robot():
    with served_robot() as (_, ports):
        yield ports


def wait_for_video(store, process):
    """Until the running trial has written a few seconds."""
    while process.poll() is None:
        with suppress(InputError, OSError, av.FFmpegError, IndexError):
            found = Store(store).find()
            assert not [trial.error for trial in found.ledger.trials.values() if trial.ending]
            with av.open(found.trial_path(1) / "cam_high.mp4") as video:
                if sum(1 for _ in video.demux(video=0)) > 45:
                    return
        time.sleep(0.2)
    pytest.fail(process.stdout.read())


def test_a_campaign_runs_across_three_processes(campaign, robot, tmp_path):
    with campaign(
        *robot, "strategy=sync,rtc", "blocks=1", "time_limit_s=2", f"store={tmp_path}"
    ) as runner:
        output = runner.communicate()[0]
    assert runner.returncode == 0 and "Pre-flight" in output, output
    found = Store(tmp_path).find()
    for trial in found.ledger.trials.values():
        folder = found.trial_path(trial.number)
        assert (trial.ending, trial.status) == ("timed_out", "unscored")
        assert abs(matrix(read_table(folder, "frames")["state"])[-1]).max() > 0.1
        guided = read_table(folder, "chunks")["guided"].to_pylist()
        assert any(guided) == (trial.candidate == "rtc")


def test_a_rehearsal_is_simulated_and_never_goes_on_with_a_real_robot(tmp_path):
    class Switched(Rig):
        scene = np.zeros(13)  # as long as the task's true state

        def environment(self):
            return self.scene

    def run(blocks):
        keys = {"operator": "none", "time_limit_s": 0.3, "blocks": blocks, "store": tmp_path}
        overrides = [*through(node), *PATIENT, "policy=demo", "mlflow.uri=none"]
        return eva.evaluate(overrides=overrides, campaign="pick_place", **keys)

    with serving(rig := Switched()) as node:
        results = run(1).unblind("a test")
        assert results.about.endswith(", simulated") and results.trials["simulated"].all()
        assert "These results are simulated." in results.origins
        rig.scene, rig.moves = None, []
        with pytest.raises(InputError, match="began on a simulator, and this node is a real robot"):
            run(2)
        assert not rig.moves


def test_a_killed_trial_is_recovered_with_its_video(campaign, robot, tmp_path):
    with campaign(*robot, "time_limit_s=200", f"store={tmp_path}") as runner:
        wait_for_video(tmp_path, runner)
    found = Store(tmp_path).find()
    assert recover(found) == 1
    trial = found.ledger.trials[1]
    assert (trial.ending, trial.status) == ("interrupted", "void")
    with av.open(found.trial_path(1) / "cam_high.mp4") as video:
        pictures = sum(1 for _ in video.decode(video=0))
    assert pictures >= 45 and trial.metrics["frames"] >= 15 and trial.duration_s > 0.5


@pytest.mark.long
@pytest.mark.parametrize(("fault", "ending"), [("signal", "interrupted"), ("node", "rig_fault")])
def test_a_fault_pauses_the_whole_sweep(campaign, tmp_path, fault, ending):
    with served_robot() as (node, ports):
        with campaign(*ports, "seed=1,2", "time_limit_s=200", f"store={tmp_path}") as runner:
            wait_for_video(tmp_path, runner)
            (runner if fault == "signal" else node).send_signal(signal.SIGTERM)
            output = runner.communicate()[0]
    assert runner.returncode == 1 and "again to resume" in output and "Traceback" not in output
    (found,) = Store(tmp_path).campaigns()
    assert [trial.ending for trial in found.ledger.trials.values()] == [ending]
