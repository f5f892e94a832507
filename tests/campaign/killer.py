"""Starts a campaign again and again, and kills it at a random moment. Forking saves start-ups."""

import os
import random
import signal
import sys
import time
from pathlib import Path

from eva.campaign.run import run_campaign
from tests.configs import FULL
from tests.stores import make_job, quiet, simulate

KILLS = 50 if FULL else 10

if __name__ == "__main__":
    job, chance, kills = make_job(*sys.argv[1:]), random.Random(0), 0
    simulate(Path(sys.argv[1]).with_name("warm-up"), *sys.argv[2:], "blocks=1")  # for its imports

    def log():
        return b"".join(campaign.log_path.read_bytes() for campaign in job.store.campaigns())

    for turn in range(KILLS):
        before = log()
        if (child := os.fork()) == 0:
            run_campaign(job, quiet())
            os._exit(0)
        while len(log()) <= len(before):
            time.sleep(0.002)
        # However slow the machine, some kills come after a trial has begun.
        while turn % 5 == 0 and b'"trial_started"' not in log()[len(before) :]:
            time.sleep(0.002)
        time.sleep(chance.uniform(0, 0.06) * (turn % 10 > 0))
        os.kill(child, signal.SIGKILL)
        kills += os.WIFSIGNALED(os.waitpid(child, 0)[1])
        assert log().startswith(before[: before.rfind(b"\n") + 1])
    print(kills, "kills")
