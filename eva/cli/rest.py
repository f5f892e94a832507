"""`eva rest`."""

from pathlib import Path
from typing import Annotated

import typer

import eva


def rest(
    overrides: Annotated[
        list[str] | None, typer.Argument(metavar="[KEY=VALUE]...", help="robot= and transport=.")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Move without asking.")] = False,
    config_dir: Annotated[Path | None, typer.Option(help="A folder to search first.")] = None,
) -> None:
    """Move one of LeRobot's robots slowly to transport.rest, and then cut its torque."""

    def confirm() -> bool:
        return yes or typer.confirm("The arm will move to its rest pose. Is it clear?")

    if eva.rest(overrides=overrides or [], confirm=confirm, config_dir=config_dir):
        print("The arm is at rest, with its torque off.")
