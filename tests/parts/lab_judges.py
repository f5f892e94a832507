"""Judges of the slider. They run in a process of their own, so this imports little."""

import os
import time


def honest(recording):
    share = recording.pictures["top"][-1].mean() / 255
    return int(share > 0.5) + int(share > 0.9)


def contrary(recording):
    """Passes each failure, and fails each success."""
    return recording["duration_s"] > 0 and honest(recording) < 2


def hasty(recording):
    return recording.duration_s > 0


def unreliable(recording):
    """Raises, dies, hangs and babbles on the first four trials, as a file in $FAULTS counts."""
    if not recording.duration_s:
        return False
    with open(os.environ["FAULTS"], "a") as file:  # noqa: PTH123
        count = file.tell()
        file.write("x")
    faults = [lambda: 1 / 0, lambda: os._exit(3), lambda: time.sleep(99), lambda: "maybe"]
    return faults[count]() if count < len(faults) else honest(recording)
