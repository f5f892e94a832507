import os
import subprocess
import time
import warnings
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil

from eva.diagnosis.rerun_extra import NO_ANALYTICS
from eva.operator.debug import debug
from eva.robots.kinematics import tool_poses
from eva.store.kinds import Kind
from tests.configs import load_robot
from tests.consoles.people import Person, job_in, through
from tests.stores import quiet
from tests.test_rerun import read_back, rr
from tests.transports.nodes import eventually


def test_a_fetched_chunk_is_streamed_before_it_is_sent_and_rerun_may_die(tmp_path, rig, creeper):
    person, robot, heard = Person(), load_robot(), tmp_path / "heard.rrd"
    home, key = rig.joints.copy(), "/world/left_arm/predicted LineStrips3D:strips"

    def streamed():
        time.sleep(0.2)
        with warnings.catch_warnings(action="ignore"), suppress(Exception):  # it is being written
            return read_back(heard)[0].get(key)

    def script():
        address = eventually(lambda: person.fact("Rerun"), 120).split()[-1]
        children = psutil.Process().children()
        (server,) = (each for each in children if "rerun_stream" in " ".join(each.cmdline()))
        assert {each.laddr.ip for each in server.net_connections()} == {"127.0.0.1"}
        program = Path(rr.__file__).parents[1] / "rerun_cli" / "rerun"
        viewer = [program, "--save", heard, "--connect", address]
        with subprocess.Popen(viewer, env=os.environ | NO_ANALYTICS) as saving:
            try:
                person.does("Step mode")
                person.does("Fetch")
                eventually(streamed, 60)
            finally:
                saving.terminate()
        assert np.allclose(rig.moves, home)
        server.kill()
        person.does("Send")
        eventually(lambda: rig.joints[1] > home[1] + 0.055)
        person.does("End")
        eventually(lambda: "has stopped" in person.fact("Rerun"))
        person.does("Quit")

    job = replace(job_in(tmp_path, "policy=creeper", *through(rig.node)), kind=Kind.DEBUG)
    person.attend(lambda: debug(job, person, quiet(), preview=False, rerun=True), script)
    planned = home + 0.002 * np.outer(np.arange(1, 31), np.eye(14)[1])
    (path,) = streamed()[0][1]
    np.testing.assert_allclose(path, tool_poses(robot, planned)["left_arm"].xyz, atol=1e-5)
