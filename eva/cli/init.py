"""`eva init`."""

import re
from pathlib import Path
from typing import Annotated

import typer

from eva.core.errors import InputError

TEMPLATES = Path(__file__).with_name("templates")


def init(
    task: Annotated[str, typer.Argument(help="The protocol's name.")] = "my_task",
    policy: Annotated[str, typer.Option(help="The policy file's name.")] = "my_policy",
) -> None:
    """Write a commented protocol and policy file into this folder, to start from."""
    for name in (task, policy):
        if not re.fullmatch(r"\w[\w.-]*", name):
            raise InputError(f"{name!r} cannot name a file. Use letters, digits, _ and -.")
    files = {
        Path("campaigns", f"{task}.yaml"): "protocol.yaml",
        Path("conf", "policy", f"{policy}.yaml"): "policy.yaml",
    }
    for path, template in files.items():
        if path.exists():
            print(f"Kept {path}, which exists.")
            continue
        text = (TEMPLATES / template).read_text(encoding="utf-8")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text.replace("my_policy", policy), encoding="utf-8")
        except OSError as error:
            raise InputError(
                f"Cannot write {path}: {error.strerror}. Use another folder."
            ) from None
        print(f"Wrote {path}.")
    print(
        "\nRehearse in simulation, then run on your robot:\n"
        f"  eva-campaign -m strategy=sync,async_blend campaign={task} operator=terminal\n"
        f"  eva-campaign -m strategy=sync,async_blend campaign={task} policy={policy} transport=zmq"
    )
