"""The MuJoCo world, its tasks and its cameras. Importing this package does not load MuJoCo."""

from eva.sim.scenes import Environment

ENVIRONMENT_NAMES: tuple[str, ...] = Environment._fields
