"""How one of LeRobot's devices is named, and where its calibration lies."""

import hashlib
import json
import os
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

from pydantic import StringConstraints

from eva.core.errors import InputError
from eva.core.settings import Settings

type Name = Annotated[str, StringConstraints(pattern=r"^[^/\x00]+$")]
type Ports = str | dict[Literal["left", "right"], str]

SIDES = ("left", "right")
DEGREES_A_STEP = 360 / 4095


class Motor(Settings, extra="ignore"):
    """One entry of a calibration file, in encoder steps."""

    drive_mode: Literal[0, 1]
    homing_offset: int
    range_min: int
    range_max: int

    @property
    def reach_deg(self) -> float:
        """To either side of zero, which LeRobot puts in the middle of the range."""
        return (self.range_max - self.range_min) / 2 * DEGREES_A_STEP


class Device(Settings):
    """A robot, as LeRobot's own commands name it."""

    role: ClassVar[str] = "robots"

    type: Name
    port: Ports | None = None  # for two arms, `left` and `right`
    id: Name | None = None
    calibration_dir: Path | None = None
    options: dict[str, Any] = {}  # any other field of its config

    @property
    def folder(self) -> Path:
        """Of its calibration. LeRobot is told this, so what eva hashes is what it loads."""
        if self.calibration_dir:
            return self.calibration_dir.expanduser()
        name = self.type.removeprefix("bi_").replace("so100_", "so_").replace("so101_", "so_")
        return _calibration_home() / self.role / name

    @property
    def files(self) -> dict[str, Path]:
        """Its calibration files, by what starts the names of their motors."""
        if isinstance(self.port, dict):
            return {f"{side}_": self.folder / f"{self.id}_{side}.json" for side in SIDES}
        return {"": self.folder / f"{self.id}.json"}

    @property
    def ports(self) -> list[str]:
        if isinstance(self.port, dict):
            return list(self.port.values())
        return [self.port] if self.port else []

    def motors(self) -> dict[str, Motor]:
        """Its calibration, by feature. Some robots have none."""
        motors: dict[str, Motor] = {}
        for prefix, file in self.files.items():
            try:
                entries = json.loads(file.read_bytes()) if file.exists() else {}
                motors |= {f"{prefix}{name}.pos": Motor(**each) for name, each in entries.items()}
            except (OSError, ValueError, TypeError, AttributeError):
                raise InputError(f"{file} is no calibration. Run lerobot-calibrate.") from None
        return motors

    def identity(self) -> dict[str, str]:
        """Recalibrating shifts every angle, so trials from before and after cannot be compared."""
        motors = {name: dict(motor) for name, motor in self.motors().items()}
        digest = hashlib.sha256(json.dumps(motors, sort_keys=True).encode())
        return {"calibration": digest.hexdigest()} if motors else {}

    def config(self) -> dict[str, Any]:
        """The fields of LeRobot's config."""
        config = {"type": self.type, "id": self.id, "calibration_dir": str(self.folder)}
        fields: dict[str, Any] = {**self.options, **config}
        if isinstance(self.port, dict):
            for side, port in self.port.items():
                key = f"{side}_arm_config"
                fields[key] = {**fields.get(key, {}), "port": port}
        elif self.port:
            fields["port"] = self.port
        return fields


class LeaderDevice(Device):
    """A teleoperator, likewise."""

    role: ClassVar[str] = "teleoperators"


def _calibration_home() -> Path:
    """By LeRobot's rules, and those of the Hub's library under them."""
    given = os.environ.get
    hub = given("HF_HOME", f"{given('XDG_CACHE_HOME', '~/.cache')}/huggingface")
    home = given("HF_LEROBOT_HOME", f"{hub}/lerobot")
    return Path(given("HF_LEROBOT_CALIBRATION", f"{home}/calibration")).expanduser()
