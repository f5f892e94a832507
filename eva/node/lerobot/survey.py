"""What `eva init` needs to know of this computer's hardware. It only reads, so nothing moves."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path
from typing import Any, Mapping

from lerobot.cameras.opencv import OpenCVCamera

from .devices import DeviceFault, has_servos, make_leader, make_robot, parts, robot_fields, units_of
from .servos import BUS_ERRORS, Servos


class Survey:
    """For `eva.core.hosting.Hosted`."""

    def describe(self, kind: str, options: Mapping[str, Any]) -> dict[str, Any]:
        """A robot as LeRobot makes it by default."""
        nowhere = {"port": "none"}
        needs = {**nowhere, "left_arm_config": nowhere, "right_arm_config": nowhere}
        given = {key: needs[key] for key in robot_fields(kind) & needs.keys()}
        device = make_robot({**given, **options, "type": kind}, None)
        return {
            "name": device.name,
            "features": list(device.action_features),
            "units": units_of(device),
            "folder": str(parts(device)[0].calibration_dir),
            "servos": all(map(has_servos, parts(device))),
        }

    def find(
        self, common: Mapping[str, Any], leader: bool, ports: list[str], ids: list[str]
    ) -> list[Any]:
        """Each port whose servos hold the calibration of one of the ids."""
        found = []
        for port in ports:
            for name in ids:
                settings = {**common, "port": port, "id": name}
                device = (make_leader if leader else make_robot)(settings, None)
                servos = Servos(device)
                with suppress(DeviceFault, *BUS_ERRORS):
                    servos.open()
                    limp = not any(servos.read("Torque_Enable").values())
                    steps = servos.read("Present_Position")
                    found.append({"port": port, "id": name, "steps": steps if limp else None})
                servos.close()
        return found

    def cameras(self) -> list[Any]:
        """Where each camera is that OpenCV can open. On Linux, by a name that outlasts a reboot."""
        lasting = {str(path.resolve()): str(path) for path in Path("/dev/v4l/by-path").glob("*")}
        return [lasting.get(each["id"], each["id"]) for each in OpenCVCamera.find_cameras()]
