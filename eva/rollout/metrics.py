"""A trial's summary figures and quality flags, from its tables."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from eva.core.text import redact
from eva.robots.body import Body
from eva.robots.clearance import clearances
from eva.robots.description import Robot
from eva.robots.kinematics import tool_poses
from eva.runtime.loop import STALL_S, MotionEnd
from eva.stats.smoothness import path_smoothness
from eva.store.events import TrialRecord
from eva.store.tables import SCHEMAS, matrix

LOW_RATE = 0.95  # of the nominal command rate
MAX_SKEW_S = 0.1
MIN_FRAMES = 10
MUCH_CLIPPED = 0.1  # of the commands


def summarise(
    outcome: MotionEnd,
    tables: Mapping[str, pa.Table],
    nominal_hz: float,
    body: Body,
    dropped_frames: int = 0,
) -> TrialRecord:
    """A trial's record, as far as its tables tell it."""
    frames, chunks, ticks, commands = (tables[name] for name in SCHEMAS)
    times, latency = commands["time_s"].to_numpy(), chunks["latency_ms"].to_numpy()
    stepped = ticks if body.smooth.any() else ticks[:0]
    steps, seam = stepped["step_rad"].to_numpy(), stepped["seam"].to_numpy()
    periods, clipped = np.diff(times), commands["clipped"].to_pylist()
    late_s = np.diff([-1 / nominal_hz, *times, outcome.duration_s]) - 1 / nominal_hz
    metrics = {
        "frames": len(frames),
        "ticks": len(ticks),
        "chunks": len(chunks),
        "starved_ticks": int(ticks["starved"].to_numpy().sum()),
        "late_chunks": int(
            (chunks["delay_ticks"].to_numpy() > chunks["forecast_ticks"].to_numpy()).sum()
        ),
        "clipped_commands": sum(map(bool, clipped)),
        "dropped_frames": dropped_frames,
        "repeated_frames": int((np.diff(frames["time_s"].to_numpy()) == 0).sum()),
        "stalls": int((late_s > STALL_S).sum()),
        "seam_step_rad": _figure(np.max, steps[seam]),
        "inner_step_rad": _figure(np.max, steps[~seam]),
        "latency_ms": _figure(np.median, latency),
        "max_latency_ms": _figure(np.max, latency),
        "command_hz": _figure(lambda values: 1 / values.mean(), periods),
        "period_p99_ms": _figure(lambda values: 1000 * np.percentile(values, 99), periods),
        "max_skew_s": _figure(np.max, frames["skew_s"].to_numpy()),
        **(_smoothness(frames, body) | _clearance(frames, body) if isinstance(body, Robot) else {}),
    }
    # A robot does nothing in so few frames, but an environment's whole episode can be that quick.
    whole = not isinstance(body, Robot) and outcome.ending in ("finished", "timed_out")
    flags = {
        "too_short": len(frames) < MIN_FRAMES and not whole,
        "low_rate": (metrics["command_hz"] or nominal_hz) < LOW_RATE * nominal_hz,
        "dropped_frames": dropped_frames > 0,
        "skewed_frames": (metrics["max_skew_s"] or 0) > MAX_SKEW_S,
        "stalled": bool(metrics["stalls"]),
        # Policies overshoot a gripper's ends as a matter of course.
        "clipped": sum(bool({*row} - {"gripper"}) for row in clipped) > MUCH_CLIPPED * len(clipped),
    }
    undriven = outcome.ending == "motor_fault" and not len(chunks)  # so no policy is to blame
    return TrialRecord(
        ending="rig_fault" if undriven else outcome.ending,
        duration_s=outcome.duration_s,
        error=outcome.error and redact(outcome.error),
        metrics=metrics,
        flags=[flag for flag, raised in flags.items() if raised],
        assisted_s=_figure(np.min, times[commands["intervention"].to_numpy()]),
    )


def _smoothness(frames: Any, robot: Robot) -> dict[str, float | None]:
    """Of the tool that travelled furthest, as measured."""
    if len(frames) < MIN_FRAMES:
        return {}
    poses = tool_poses(robot, robot.from_native(matrix(frames["state"])))
    if not poses:
        return {}
    paths = [pose.xyz for pose in poses.values()]
    path = max(paths, key=lambda xyz: np.linalg.norm(np.diff(xyz, axis=0), axis=1).sum())
    found = path_smoothness(frames["captured_s"].to_numpy(), path)
    return {"sparc": found.sparc, "ldlj": found.log_dimensionless_jerk}


def _clearance(frames: Any, robot: Robot) -> dict[str, float]:
    """As measured, a person's driving aside. It is worked out afterwards, so no tick waits."""
    own = frames.filter(~frames["intervention"].to_numpy())
    gauge = clearances(robot) if len(own) else None
    least = gauge.least(robot.from_native(matrix(own["state"]))) if gauge else None
    return {} if least is None else {"least_clearance_m": round(least, 4)}


def _figure(reduce: Any, values: Any) -> float | None:
    return round(float(reduce(values)), 6) if len(values) else None
