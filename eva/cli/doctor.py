"""`eva doctor`."""

from pathlib import Path
from typing import Annotated

import typer

from eva.core.errors import EvaError


def doctor(
    overrides: Annotated[
        list[str] | None, typer.Argument(metavar="[KEY=VALUE]...", help="As for eva-campaign.")
    ] = None,
    multirun: Annotated[bool, typer.Option("--multirun", "-m", help="Sweep key=a,b.")] = False,
    config_dir: Annotated[Path | None, typer.Option(help="A folder to search first.")] = None,
    config_name: Annotated[str, typer.Option(help="A file there to start from.")] = "eva",
) -> None:
    """Check a campaign's rig, servers and store. Nothing moves, and nothing is stored."""
    from eva.api.jobs import make_jobs
    from eva.api.running import examine_job
    from eva.core.display import Display
    from eva.rollout.preflight import show_checks

    display, failed = Display(), 0
    keys = {"config_dir": config_dir, "config_name": config_name}
    for job in make_jobs(None, overrides or [], keys, multirun=multirun):
        display.say(f"Checking {job.name}.")
        show_checks(results := examine_job(job, display), display)
        failed += sum(result.failed for result in results)
    if failed:
        raise EvaError(f"Checks that failed: {failed}. The table gives the cause of each.")
    display.say("Every check passed. Nothing was moved.")
