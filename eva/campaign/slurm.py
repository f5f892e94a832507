"""Simulated blocks as Slurm job arrays. Jobs leave their trials in the shared store."""

import os
import secrets
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import batched, groupby, islice
from pathlib import Path
from typing import Any

from eva.campaign.parallel import Key, RigCopy, adopt, copy_settings, key_of, packed, pending
from eva.campaign.schedule import Schedule
from eva.core.errors import EvaError, Paused
from eva.core.text import redact
from eva.design.job import Job
from eva.rollout.plan import PlannedTrial
from eva.store.campaign import Campaign
from eva.store.disk import read_json, write_json
from eva.store.ledger import Trial

ATTEMPTS = 3
LOOK_S = 0.2  # between looks at the store
ASK_S = 3.0  # between questions to the scheduler
MAX_ARRAY = 1000  # Slurm's default limit
# These say which cluster to use and how, as opposed to describing the job that we may be inside.
_CHOSEN = ("SLURM_CONF", "SLURM_CLUSTERS", "SLURM_JWT", "SBATCH_")
_LEFT_OUT = "EVA_SECRET_SETTINGS"


class Slurm:
    """`workers` is the most jobs that run at once."""

    def __init__(self, job: Job, campaign: Campaign, schedule: Schedule) -> None:
        self._job = job
        self._campaign = campaign
        self._schedule = schedule
        self._settings = job.options.slurm
        self._sent: dict[Key, tuple[str, Path]] = {}  # the Slurm job, and the file it will write
        self._arrays: list[str] = []

    @contextmanager
    def started(self) -> Iterator["Slurm"]:
        with pending(self._campaign) as self._folder:
            try:
                yield self
            finally:
                if self._arrays:  # submitit's jobs ignore SIGTERM
                    _ask("scancel", "--signal=KILL", "--full", *self._arrays)
                    _ask("scancel", *self._arrays)

    def run(self, plan: PlannedTrial) -> Trial:
        for _ in range(ATTEMPTS):
            if key_of(plan) not in self._sent:
                self._submit()
            job_id, path = self._sent.pop(key_of(plan))
            if _wait(job_id, path):
                result = read_json(path)
                if "error" in result:
                    raise Paused(f"Slurm job {job_id} failed: {result['error']}")
                folder = path.with_name(result["folder"])
                return adopt(self._campaign, self._job.design, plan, folder, result["facts"])
            # The job is gone, and so are its later trials.
            self._sent = {key: sent for key, sent in self._sent.items() if sent[0] != job_id}
        logs = self._campaign.path / "slurm"
        raise Paused(f"A Slurm job was lost {ATTEMPTS} times. See its output in {logs}.")

    def _submit(self) -> None:
        import submitit

        settings, job = self._settings, self._job
        unsent = (plan for plan in self._schedule.upcoming() if key_of(plan) not in self._sent)
        blocks = (list(plans) for _, plans in groupby(unsent, lambda plan: plan.block))
        batches = [
            [(plan, self._folder / f"{secrets.token_hex(8)}.json") for b in batch for plan in b]
            for batch in islice(batched(blocks, settings.blocks_per_job), MAX_ARRAY)
        ]
        executor = submitit.SlurmExecutor(self._campaign.path / "slurm")
        executor.update_parameters(
            job_name="eva",
            time=settings.time_min,
            partition=settings.partition,
            array_parallelism=job.options.workers or MAX_ARRAY,
            additional_parameters=settings.sbatch,
            setup=["export OMP_NUM_THREADS=1"],
        )
        *copy, left_out = copy_settings(job, self._campaign)
        os.environ[_LEFT_OUT] = left_out.encode().hex()  # a job's arguments are kept in the store
        try:
            with _outside_any_job():
                jobs = executor.map_array(_work, [copy] * len(batches), batches)
        except submitit.core.utils.FailedJobError as error:
            raise Paused(f"Slurm refused the jobs: {error}") from None
        finally:
            os.environ.pop(_LEFT_OUT, None)
        self._arrays.append(jobs[0].job_id.split("_")[0])
        for sent, batch in zip(jobs, batches, strict=True):
            self._sent |= {key_of(plan): (sent.job_id, path) for plan, path in batch}


@contextmanager
def _outside_any_job() -> Iterator[None]:
    """A job inherits its submitter's variables, and would take that one's CPUs for its own."""
    from submitit.helpers import clean_env

    chosen = {name: value for name, value in os.environ.items() if name.startswith(_CHOSEN)}
    with clean_env():
        os.environ.update(chosen)
        yield


def _wait(job_id: str, path: Path) -> bool:
    """Whether the file came before the job left the queue."""
    asked = time.monotonic()
    while not path.exists():
        if time.monotonic() > asked + ASK_S:
            # Not submitit's `done`: without accounting, it never learns of a cancelled job.
            queue = _ask("squeue", "--me", "--array", "--noheader", "--format=%i")
            if queue.returncode == 0 and job_id not in queue.stdout.split():
                return path in path.parent.glob("*.json")  # listing defeats NFS's cache
            asked = time.monotonic()
        time.sleep(LOOK_S)
    return True


def _ask(*command: str) -> subprocess.CompletedProcess[str]:
    """Without the user's own filters, by which a waiting job could seem to be gone."""
    plain = {k: v for k, v in os.environ.items() if not k.startswith(("SQUEUE_", "SCANCEL_"))}
    return subprocess.run(command, capture_output=True, text=True, env=plain)


def _work(settings: list[Any], batch: list[tuple[PlannedTrial, Path]]) -> None:
    rig = None
    settings = [*settings, bytes.fromhex(os.environ.pop(_LEFT_OUT, "")).decode() or "[]"]
    for plan, path in batch:
        if path.exists():  # from before this job was pre-empted and queued again
            continue
        folder = path.with_name(secrets.token_hex(8))
        try:
            if rig is None:
                (rig := RigCopy()).set_up(*settings)
            write_json(path, {"folder": folder.name, "facts": rig.run(packed(plan), str(folder))})
        except EvaError as error:
            write_json(path, {"error": redact(str(error))})
            return
