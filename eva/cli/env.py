"""`eva env`."""

from typing import Annotated

import typer

import eva
from eva.core.errors import InputError


def env(
    action: Annotated[str, typer.Argument(metavar="install|list")],
    name: Annotated[
        str | None, typer.Argument(help="a benchmark, as `eva env list` names it")
    ] = None,
) -> None:
    """Install a benchmark's pinned Python environment, or list them.

    `install` prints the path of its python.
    """
    from eva.core.settings import choices

    if action == "list":
        for each, folder in eva.list_envs().items():
            print(f"{each:<20}{folder or 'not installed'}")
    elif action == "install":
        print(eva.install_env(name or ""))
    else:
        raise InputError(f"eva env cannot {action}. {choices(action, ['install', 'list'])}")
