"""Opens a rig with its parts, runs the one list of checks, and records one trial at a time."""
