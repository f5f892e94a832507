"""A LeRobot checkpoint, from a folder or the Hub, run on this machine."""

from eva.policies.lerobot.policy import LeRobot

__all__ = ["LeRobot"]
