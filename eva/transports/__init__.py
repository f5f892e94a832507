"""Links to a robot."""
