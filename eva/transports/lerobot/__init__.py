"""LeRobot's robots, each driven by LeRobot's own class."""

from eva.transports.lerobot.transport import LeRobotTransport

__all__ = ["LeRobotTransport"]
