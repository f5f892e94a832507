"""A person's work at the robot: evaluating, debugging and collecting."""
