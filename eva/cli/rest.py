"""`eva rest`."""

from pathlib import Path
from typing import Annotated

import typer

from eva.core.errors import EvaError, InputError, RigFault, TrialError

RATE_HZ = 30


def rest(
    overrides: Annotated[
        list[str] | None, typer.Argument(metavar="[KEY=VALUE]...", help="robot= and transport=.")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Move without asking.")] = False,
    config_dir: Annotated[Path | None, typer.Option(help="A folder to search first.")] = None,
) -> None:
    """Move one of LeRobot's robots slowly to transport.rest, and then cut its torque."""
    import numpy as np

    from eva.campaign.trial import TrialRunner
    from eva.design.compose import Composer
    from eva.design.sweep import plan_jobs
    from eva.transports.lerobot import LeRobotTransport

    job, *_ = plan_jobs(overrides or [], multirun=False, composer=Composer(config_dir))
    runner = TrialRunner(job.design, real_time=True, manual=True)
    transport = runner.transport
    if not isinstance(transport, LeRobotTransport):
        raise InputError("eva rest needs transport=lerobot, and the robot that it drives.")
    if transport.rest is None or len(transport.rest) != runner.robot.width:
        raise InputError(
            f"transport.rest needs {runner.robot.width} values. eva init --robot reads them from "
            "an arm that lies unpowered. Until then, hold the arm as you switch it off."
        )
    # Asked first, since connecting powers a limp arm.
    if not (yes or typer.confirm("The arm will move to its rest pose. Is it clear?")):
        return
    transport.prepare_to_rest()
    state = "The arm is not at rest, and eva has cut no torque."
    try:
        with runner:
            outcome = runner.deployment.home(np.array(transport.rest), RATE_HZ, lambda: None)
            if outcome.ending != "finished":
                raise RigFault(outcome.error)
            state = "The arm is at rest, but may still be powered."
            transport.power_off()
    except TrialError as error:
        raise EvaError(f"{state} {error} Support it by hand, and switch its power off.") from None
    print("The arm is at rest, with its torque off.")
