"""`eva env`."""

from typing import Annotated

import typer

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
    from eva.transports.gym_installs import folder_of, install, installable, is_installed

    known = installable()
    if action == "list":
        for each in known:
            print(f"{each:<20}{folder_of(each) if is_installed(each) else 'not installed'}")
    elif action != "install":
        raise InputError(f"eva env cannot {action}. {choices(action, ['install', 'list'])}")
    elif name not in known:
        raise InputError(f"eva env install needs a benchmark's name. {choices(name or '', known)}")
    else:
        print(install(name))
