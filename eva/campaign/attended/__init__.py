"""The flows that have a person at the robot: evaluating, debugging and collecting."""
