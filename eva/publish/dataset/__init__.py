"""Trials as a LeRobot dataset, written without torch and without decoding a video."""
