"""What can be found wrong with a destination before the first trial."""

from collections.abc import Iterator
from typing import Any

from eva.core.errors import InputError
from eva.core.text import redact
from eva.design.job import Job
from eva.design.locked import Design
from eva.publish.destinations import check_mlflow_uri
from eva.publish.mlflow.process import writer_process
from eva.robots.body import recorded_as
from eva.robots.description import Robot
from eva.rollout.preflight import Check, CheckResult


def check_destinations(job: Job) -> None:
    """Before the first trial, so that a wrong name or a missing login costs no robot time.

    Only in a scheduled campaign do the candidates give the recording rate.
    """
    check_mlflow_uri(job.options.mlflow.uri)
    if job.options.hub.repo_id:
        from eva.publish.hub.upload import check_destination  # loads huggingface_hub

        rate = {"fps": _one_rate(job.design)} if job.kind.scheduled else {}
        check_destination(job.options.hub, _conventions(job.design) | rate)


def destination_checks(job: Job) -> Iterator[Check]:
    """For the doctor, which also asks an MLflow server. One that is down stops no campaign."""
    check_mlflow_uri(uri := job.options.mlflow.uri)
    if uri and uri.startswith("http"):  # to open a database, MLflow would make its tables
        yield "MLflow", lambda: _examine_mlflow(uri)
    if job.options.hub.repo_id:
        yield "Hub", lambda: _examine_hub(job)


def _examine_mlflow(uri: str) -> Iterator[CheckResult]:
    writer_process().ask({"action": "ping", "uri": uri}, None)
    yield CheckResult("MLflow", f"{redact(uri)} answers")


def _examine_hub(job: Job) -> Iterator[CheckResult]:
    check_destinations(job)
    yield CheckResult("Hub", f"{job.options.hub.repo_id} can take these trials")


def _conventions(design: Design) -> dict[str, Any]:
    body = design.body
    known: dict[str, Any] = {
        **recorded_as(body),
        "units": body.units,
        "cameras": body.camera_names if design.rig.record.video else (),
    }
    if not isinstance(body, Robot):
        return known | {"state_names": body.state_names}
    return known | {"grippers": {name: g.gripper for name, g in body.groups.items() if g.gripper}}


def _one_rate(design: Design) -> float:
    first, *others = sorted({design.fps(name) for name in design.candidates})
    if others:
        raise InputError(
            f"The candidates are recorded at {first} and {others[0]} fps, and a repository has one "
            "rate. Leave hub.repo_id out, and push each later with eva push --candidate NAME."
        )
    return first
