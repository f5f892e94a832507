"""`eva init`."""

from typing import Annotated

import typer

import eva


def init(
    task: Annotated[str, typer.Argument(help="The protocol's name.")] = "my_task",
    policy: Annotated[str, typer.Option(help="The policy file's name.")] = "my_policy",
    robot: Annotated[
        str | None, typer.Option(help="Find this robot: so101, so101_dual, or a type of LeRobot's.")
    ] = None,
    port: Annotated[
        list[str] | None, typer.Option(help="Try this port. Default: every USB serial port.")
    ] = None,
    cameras: Annotated[bool, typer.Option(help="Look for the robot's cameras too.")] = True,
    option: Annotated[
        list[str] | None, typer.Option(metavar="KEY=VALUE", help="A field of LeRobot's config.")
    ] = None,
    python: Annotated[str | None, typer.Option(help="The Python that has LeRobot.")] = None,
) -> None:
    """Write a commented protocol and policy file into this folder, or those of a robot's rig."""
    eva.init(
        task, policy=policy, robot=robot, port=port, cameras=cameras, option=option, python=python
    )
