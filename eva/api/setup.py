"""The calls that set a folder or a benchmark up."""

import re
from pathlib import Path
from typing import Any

from eva.core.errors import InputError
from eva.core.settings import choices
from eva.core.shipped import shipped

TEMPLATES = Path(__file__).with_name("templates")
TRANSPORT = Path("conf", "transport", "lerobot.yaml")


def init(
    task: str = "my_task",
    *,
    policy: str = "my_policy",
    robot: str | None = None,
    port: list[str] | None = None,
    cameras: bool = True,
    option: list[str] | None = None,
    python: str | None = None,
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


def list_envs() -> dict[str, Path | None]:
    """Each benchmark that can be installed, with its folder if it has been."""
    from eva.transports.gym_installs import folder_of, installable, is_installed

    return {name: folder_of(name) if is_installed(name) else None for name in installable()}


def install_env(name: str) -> Path:
    """Install a benchmark's pinned Python environment, and return the path of its python."""
    from eva.transports.gym_installs import install, installable

    if name not in (known := installable()):
        raise InputError(f"eva env install needs a benchmark's name. {choices(name, known)}")
    return Path(install(name))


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
    lines = ["# This rig, as `eva init` found it. See docs/reference/so101.md."]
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
        heading = "# From LeRobot's features. Fill in any ???. See docs/reference/robots.md.\n"
        files[Path("conf", "robot", f"{robot}.yaml")] = heading + described
    return files


def _flow(value: Any) -> str:
    """As YAML on one line."""
    import yaml

    line = yaml.safe_dump([value], default_flow_style=True, sort_keys=False, width=float("inf"))
    return line.strip()[1:-1]
