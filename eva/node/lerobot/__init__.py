"""A node for LeRobot's robots, leader arms and cameras. It runs under LeRobot's own Python."""
