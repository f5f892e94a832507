"""The check to make before a robot moves: what each candidate would do in a recorded episode."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import groupby
from pathlib import Path
from typing import Any, Protocol, cast

import numpy as np
from rich.table import Column, Table
from rich.text import Text

from eva.core.display import Display
from eva.core.errors import PolicyError, UnsafeAction
from eva.core.interfaces import Transport
from eva.core.rows import ChunkRow
from eva.core.text import redact
from eva.core.values import Floats
from eva.design.job import Job
from eva.diagnosis.advice import OPEN_LOOP, save_chunks
from eva.diagnosis.chunk_replay import RecordedChunks
from eva.robots.description import Robot
from eva.rollout.preflight import Preflight, show_checks
from eva.rollout.rollout import Rollout
from eva.runtime.autopilot import Autopilot
from eva.runtime.loop import Unrecorded
from eva.runtime.pilot import Tick
from eva.runtime.robot_guard import RobotGuard
from eva.store.disk import replacing, write_json

MAX_HOLD_S = 60  # a strategy that holds for this long will not move again
DIGITS = 9  # far above the rounding of a blend, and far below any robot's resolution


class RecordedRig(Transport, Protocol):
    """A transport that shows one frame of an episode. Vectors are (frames, robot.width)."""

    frame: int
    fps: float
    instructions: list[str]  # each frame's
    recorded_states: Floats
    recorded_actions: Floats


@dataclass(frozen=True)
class Trace:
    """What one candidate asked for, before the guard would clip it."""

    frames: list[int]
    joints: Floats  # (len(frames), robot.width)
    refusals: list[str]  # what would have ended a trial
    ended: str | None  # why it stopped before the episode's end
    chunks: RecordedChunks


class _Chunks(Unrecorded):
    """A recorder that keeps the chunks alone."""

    def __init__(self) -> None:
        self.rows: list[ChunkRow] = []

    def add(self, row: Sequence[Any]) -> None:
        if isinstance(row, ChunkRow):
            self.rows.append(row)


class _Observer(RobotGuard):
    """Notes what the guard would refuse. The recording goes its own way, so nothing is at risk."""

    def __init__(self, guard: RobotGuard) -> None:
        super().__init__(guard.robot, guard.settings)
        self._guard = guard
        self.refusals: list[str] = []

    def check_chunk(
        self, actions: Floats, measured: Floats, commanded: Floats, rate_hz: float
    ) -> None:
        try:
            self._guard.check_chunk(actions, measured, commanded, rate_hz)
        except UnsafeAction as error:
            if not np.isfinite(actions).all():
                raise
            self.refusals.append(str(error))

    def check_jump(self, first: Floats, measured: Floats, commanded: Floats) -> None:
        try:
            super().check_jump(first, measured, commanded)
        except UnsafeAction as error:
            self.refusals.append(str(error))


def check_open_loop(job: Job, display: Display) -> Path:
    """Report each candidate's error for each joint, and return the folder of the results."""
    preflight, robot = Preflight(job), job.design.robot
    with preflight.opened() as rollout:
        show_checks(preflight.results, display)
        recording = cast(RecordedRig, rollout.transport)
        traces = {name: _follow(rollout, recording, name) for name in job.design.candidates}
    results = {
        "command": job.command,
        "transport": job.design.dump()["rig"]["transport"],
        "instruction": ", then ".join(text for text, _ in groupby(recording.instructions)),
        "frames": len(recording.recorded_actions),
        "units": robot.units,
        "standing_still": _errors(robot, recording.recorded_states, recording.recorded_actions),
        "candidates": {
            name: {
                "identity": dict(rollout.candidates.clients[name].info.identity),
                "ticks": len(trace.frames),
                "errors": _errors(robot, trace.joints, recording.recorded_actions[trace.frames]),
                "refusals": trace.refusals,
                "ended": trace.ended,
            }
            for name, trace in traces.items()
        },
    }
    folder = (
        job.store.root / OPEN_LOOP / f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"
    )
    write_json(folder / "errors.json", results)
    runs = {
        name: (trace.chunks, rollout.candidates.clients[name].info.rtc)
        for name, trace in traces.items()
    }
    save_chunks(folder, job.design, job.command, runs)
    _plot(folder / "actions.png", robot, recording, traces)
    _show(results, display)
    display.say(f"errors.json and actions.png are in {folder}")
    return folder


def _follow(rollout: Rollout, recording: RecordedRig, name: str) -> Trace:
    """The recording advances only while the candidate moves, just as a robot would."""
    client, guard, clock = (
        rollout.candidates.clients[name],
        _Observer(rollout.robot_guard),
        rollout.clock,
    )
    client.reset(rollout.design.protocol.seed or 0)
    chunks = _Chunks()
    strategy, change = rollout.candidates.strategies[name], rollout.candidates.perturbations[name]
    pilot = Autopilot(client, strategy, guard, chunks, recording.instructions[0], change)
    moved: list[int] = []
    states: dict[float, Floats] = {}  # by the time of each tick
    frames: list[int] = []
    joints, ended = [], None
    start, number, moved_s = clock.now(), 0, 0.0
    actions = recording.recorded_actions
    while (frame := round(len(frames) * recording.fps / pilot.rate_hz)) < len(actions):
        recording.frame, time_s = frame, number / pilot.rate_hz
        pilot.instruction = recording.instructions[frame]
        clock.sleep_until(start + time_s)
        command = actions[frame - 1] if frame else recording.recorded_states[0]
        states[time_s] = recording.recorded_states[frame]
        try:
            move = pilot.step(Tick(number, time_s, time_s, recording.observe(), command))
            if time_s > moved_s + MAX_HOLD_S:
                raise PolicyError(f"It held for {MAX_HOLD_S} s.")
        except (UnsafeAction, PolicyError) as error:
            ended = redact(f"frame {frame}: {error}")
            break
        if move.action is not None:
            frames.append(frame)
            moved.append(number)
            joints.append(move.action)
            moved_s = time_s
        number += 1
    asked = [states[row.requested_s] for row in chunks.rows]
    replies = RecordedChunks.of(chunks.rows, moved, asked, client.space)
    return Trace(frames, np.reshape(joints, (-1, actions.shape[1])), guard.refusals, ended, replies)


def _errors(robot: Robot, joints: Floats, recorded: Floats) -> dict[str, dict[str, float]]:
    """For each joint, in the robot's own units."""
    if not len(joints):
        return {}
    errors = robot.to_native(joints) - robot.to_native(recorded)
    return {
        name: {
            "rms": round(float(np.sqrt(np.mean(error**2))), DIGITS),
            "mean": round(float(error.mean()), DIGITS),
            "max": round(float(abs(error).max()), DIGITS),
        }
        for name, error in zip(robot.names, errors.T, strict=True)
    }


def _show(results: dict[str, Any], display: Display) -> None:
    candidates = results["candidates"]
    columns = [*(c["errors"] for c in candidates.values()), results["standing_still"]]
    table = Table(Column("RMS error", no_wrap=True), box=None, pad_edge=False)
    for name in (*candidates, "standing still"):
        table.add_column(Text(name), justify="right", overflow="fold")
    for joint in results["standing_still"]:
        cells = (f"{errors[joint]['rms']:.4f}" if errors else "-" for errors in columns)
        table.add_row(Text(joint), *cells)
    display.say(f"Against {results['frames']} recorded frames of: {results['instruction']}")
    display.console.print(table)
    display.say(f"Joints are in {results['units']}, and grippers in the robot's own units.")
    for name, candidate in candidates.items():
        if refusals := candidate["refusals"]:
            display.warn(f"{name}: the guard objected {len(refusals)} times. First: {refusals[0]}")
        if candidate["ended"]:
            display.warn(f"{name} stopped at {candidate['ended']}")


def _plot(path: Path, robot: Robot, recording: RecordedRig, traces: dict[str, Trace]) -> None:
    """A panel for each joint, in a column for each group."""
    from matplotlib.figure import Figure

    spans = list(robot.spans.values())
    rows = max(span.stop - span.start for span in spans)
    figure = Figure((2 + 5 * len(spans), 1 + 1.4 * rows), layout="constrained")
    grid = figure.add_gridspec(rows, len(spans))
    recorded = robot.to_native(recording.recorded_actions)
    for column, span in enumerate(spans):
        for joint in range(span.start, span.stop):
            axes = figure.add_subplot(grid[joint - span.start, column])
            axes.set_title(robot.names[joint], loc="left", fontsize=9, parse_math=False)
            axes.plot(np.arange(len(recorded)) / recording.fps, recorded[:, joint], "0.75", lw=4)
            for trace in traces.values():
                times_s = np.divide(trace.frames, recording.fps)
                axes.plot(times_s, robot.to_native(trace.joints)[:, joint], lw=1)
        axes.set_xlabel("seconds into the episode")
    legend = figure.legend(axes.lines, ["recorded", *traces], loc="outside upper center", ncols=3)
    for text in legend.get_texts():
        text.set_parse_math(False)
    with replacing(path) as scratch:
        figure.savefig(scratch, format="png")
