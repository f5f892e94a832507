"""The demo policy: it does the simulator's tasks on any robot, with no weights to download."""

from eva.policies.demo.policy import DemoPolicy

__all__ = ["DemoPolicy"]
