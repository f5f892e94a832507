"""`eva doctor`."""

from itertools import chain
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
    from eva.campaign.doctor import examine
    from eva.campaign.preflight import show_findings
    from eva.core.display import Display
    from eva.design.compose import Composer
    from eva.design.sweep import plan_jobs
    from eva.publish.preflight import examine_destinations

    display, failed = Display(), 0
    composer = Composer(config_dir, config_name)
    for job in plan_jobs(overrides or [], multirun=multirun, composer=composer):
        display.say(f"Checking {job.name}.")
        findings = list(chain(examine(job), examine_destinations(job)))
        show_findings(findings, display)
        failed += sum(finding.failed for finding in findings)
    if failed:
        raise EvaError(f"Checks that failed: {failed}. The table gives the cause of each.")
    display.say("Every check passed. Nothing was moved.")
