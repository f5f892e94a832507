"""`eva init`."""

import re
from pathlib import Path
from typing import Annotated, Any

import typer

from eva.core.errors import InputError
from eva.core.shipped import shipped

TEMPLATES = Path(__file__).with_name("templates")
TRANSPORT = Path("conf", "transport", "lerobot.yaml")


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
    for name in (task, policy, robot or "none"):
        if not re.fullmatch(r"\w[\w.-]*", name):
            raise InputError(f"{name!r} cannot name a file. Use letters, digits, _ and -.")
    if not robot and (port or option or python):
        raise InputError("--port, --option and --python need --robot.")
    files = {Path("campaigns", f"{task}.yaml"): _template("protocol.yaml", policy)}
    if robot:
        files |= _rig_files(robot, port, option or [], python, cameras)
        rig = f"robot={robot} transport=lerobot campaign={task}"
        advice = (
            f"Check {TRANSPORT}, then record demonstrations, or compare two checkpoints:\n"
            f"  eva-collect {rig}\n"
            f"  eva-campaign -m {rig} policy=lerobot policy.rate_hz=30 policy.path=A,B"
        )
    else:
        files[Path("conf", "policy", f"{policy}.yaml")] = _template("policy.yaml", policy)
        sweep = f"eva-campaign -m strategy=sync,async_blend campaign={task}"
        advice = (
            "Rehearse in simulation, then run on your robot:\n"
            f"  {sweep} operator=terminal\n  {sweep} policy={policy} transport=zmq"
        )
    for path, text in files.items():
        _write(path, text)
    print(f"\n{advice}")


def _template(name: str, policy: str) -> str:
    return (TEMPLATES / name).read_text(encoding="utf-8").replace("my_policy", policy)


def _write(path: Path, text: str) -> None:
    if path.exists():
        print(f"Kept {path}, which exists.")
        return
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Use another folder.") from None
    print(f"Wrote {path}.")


def _rig_files(
    robot: str, ports: list[str] | None, pairs: list[str], python: str | None, cameras: bool
) -> dict[Path, str]:
    import yaml

    from eva.transports.lerobot.discovery import discover, serial_ports

    try:
        options = {key: yaml.safe_load(value) for key, value in (p.split("=", 1) for p in pairs)}
    except (ValueError, yaml.YAMLError):
        raise InputError("--option takes KEY=VALUE, such as --option baudrate=115200.") from None
    found = discover(robot, ports or serial_ports(), options, python, cameras)
    settings: dict[str, Any] = found.transport | {"python": python}
    for key in ("port", "id", "leader", "cameras", "rest"):
        print(f"{key}: {_flow(settings.get(key) or 'none found')}")
    text = (shipped("conf") / "transport" / "lerobot.yaml").read_text(encoding="utf-8")
    lines = ["# This rig, as `eva init` found it. See docs/so101.md."]
    for line in text.splitlines()[1:]:
        key, comment = line.partition(":")[0], line.partition(" # ")[2]
        if key == "cameras" and settings[key]:
            lines.append("cameras:  # name them as your checkpoints do, and remove the others")
            lines += [f"  {name}: {_flow(each)}" for name, each in settings[key].items()]
        elif settings.get(key) or key in ("port", "id"):
            lines.append(f"{key}: {_flow(settings[key])}" + (f"  # {comment}" if comment else ""))
        else:
            lines.append(line)
    files = {TRANSPORT: "\n".join(lines) + "\n"}
    if found.robot:
        described = yaml.safe_dump(found.robot, default_flow_style=None, sort_keys=False)
        heading = "# From LeRobot's features. Fill in any ???. docs/robots.md explains the keys.\n"
        files[Path("conf", "robot", f"{robot}.yaml")] = heading + described
    return files


def _flow(value: Any) -> str:
    """As YAML on one line."""
    import yaml

    line = yaml.safe_dump([value], default_flow_style=True, sort_keys=False, width=float("inf"))
    return line.strip()[1:-1]
