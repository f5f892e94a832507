"""The robot's side of the link. Runs on Python 3.8 and imports nothing else from eva."""
