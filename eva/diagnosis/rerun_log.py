"""A run's rows as Rerun's entities, for a file or a live stream. It needs the rerun extra."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import rerun as rr
import rerun.blueprint as rrb
from scipy.spatial.transform import Rotation

from eva.core.errors import UnsafeAction
from eva.core.rows import ChunkRow, CommandRow, FrameRow, TickRow
from eva.core.values import Floats, Image
from eva.diagnosis.tool_paths import PredictedPaths, carrier_poses, driven_paths
from eva.robots.body import Body
from eva.robots.capsules import PlacedCapsule, place_capsules
from eva.robots.description import Robot

TIMELINE = "time"
PLOTS = {
    "chunks": "Raw chunks",
    "targets": "Merged targets",
    "commands": "Commands",
    "state": "State",
}
GREY, BLUE, ORANGE = (170, 170, 180, 110), (60, 160, 255), (255, 150, 30)
KEPT_FRAMES = 900  # of a live run's path, which is sent anew as it grows


class RerunLog:
    """One recording. Connect its `stream` to a file or a server, and then call `lay_out`."""

    def __init__(self, body: Body) -> None:
        self.stream = rr.RecordingStream("eva")
        self._body = body
        self._robot = body if isinstance(body, Robot) and body.arms else None
        self._links: dict[str, list[PlacedCapsule]] = {}  # those that move as one
        for capsule in place_capsules(self._robot) if self._robot else ():
            carrier = capsule.steps[-1].joint.child if capsule.steps else "base"
            path = rr.new_entity_path(["world", capsule.arms[0], "links", carrier])
            self._links.setdefault(path, []).append(capsule)

    def lay_out(self, name: str, cameras: Sequence[str]) -> None:
        scene = [rrb.Spatial3DView(origin="world", name="Robot")] if self._robot else []
        pictures = [rrb.Spatial2DView(origin=_camera(camera), name=camera) for camera in cameras]
        plots = [
            rrb.TimeSeriesView(origin=key, name=title, plot_legend=rrb.PlotLegend(visible=False))
            for key, title in PLOTS.items()
        ]
        side = rrb.Vertical(*pictures, rrb.TextLogView(origin="events", name="Events"))
        top = rrb.Horizontal(*scene, side, column_shares=[2, 1] if scene else None)
        layout = rrb.Vertical(top, rrb.Horizontal(*plots), row_shares=[3, 1])
        panels = rrb.SelectionPanel(state="collapsed"), rrb.TimePanel(state="collapsed")
        self.stream.send_blueprint(rrb.Blueprint(layout, *panels), make_active=False)
        self.stream.send_recording_name(name)
        self.stream.log("world", rr.ViewCoordinates.RIGHT_HAND_Z_UP, static=True)
        for path, capsules in self._links.items():
            self.stream.log(path, _shapes(capsules), static=True)

    def begin(self, conventions: Mapping[str, Any], start_s: float = 0.0) -> None:
        """A run, whose times count from `start_s`. `conventions` are those of its trial.json."""
        self._start_s, self._rate_hz = start_s, conventions.get("policy_hz", 0)
        self._frames: list[FrameRow] = []
        self._instruction = ""
        self._predicted = None
        if self._robot and self._rate_hz:
            self._predicted = PredictedPaths(self._robot, conventions["actions"], self._rate_hz)
        for arm in self._robot.arms if self._robot else ():
            self._log(["world", arm, "predicted"], 0, rr.Clear(recursive=False))
        self._log(
            "chunks", 0, rr.SeriesPoints(names=conventions.get("chunk_columns"), marker_sizes=1)
        )
        self._log("targets", 0, rr.SeriesLines(names=conventions.get("target_columns")))
        self._log("commands", 0, rr.SeriesLines(names=self._body.names))
        self._log("state", 0, rr.SeriesLines(names=self._body.state_names))

    def add(self, rows: Sequence[Any]) -> None:
        """Any of a run's rows, each kind in order."""
        frames = [row for row in rows if isinstance(row, FrameRow)]
        self._frames = self._frames[-KEPT_FRAMES:] + frames
        if frames:
            self._add_frames(frames)
        ticks = [row for row in rows if isinstance(row, TickRow) and row.target is not None]
        commands = [row for row in rows if isinstance(row, CommandRow)]
        self._series("targets", [row.time_s for row in ticks], [row.target for row in ticks])
        self._series("commands", [r.time_s for r in commands], [r.command for r in commands])
        for row in rows:
            if isinstance(row, ChunkRow):
                self._add_chunk(row)

    def say(self, time_s: float, text: str) -> None:
        self._log("events", time_s, rr.TextLog(text))

    def picture(self, camera: str, time_s: float, picture: Image) -> None:
        self._log(_camera(camera), time_s, rr.Image(picture).compress())

    def video(self, camera: str, path: Path, times_s: Sequence[float]) -> None:
        """As it was encoded, with each frame at the time when it was really taken."""
        asset = rr.AssetVideo(path=path)
        stamps = asset.read_frame_timestamps_nanos()[: len(times_s)]
        self.stream.log(_camera(camera), asset, static=True)
        frames = rr.VideoFrameReference.columns_nanos(stamps)
        self._columns(_camera(camera), times_s[: len(stamps)], frames)

    def _add_frames(self, frames: Sequence[FrameRow]) -> None:
        times_s = [frame.time_s for frame in frames]
        self._series("state", times_s, [frame.state for frame in frames])
        for frame in frames:
            if frame.instruction != self._instruction:
                self._instruction = frame.instruction
                self.say(frame.time_s, f"Instruction: {frame.instruction}")
        if not self._robot:
            return
        joints = self._robot.from_native([frame.state for frame in self._frames])
        for path, (capsule, *_) in self._links.items():
            poses = carrier_poses(capsule, joints[-len(frames) :])
            xyzw = Rotation.from_matrix(poses[:, :3, :3]).as_quat()
            moves = rr.Transform3D.columns(translation=poses[:, :3, 3], quaternion=xyzw)
            self._columns(path, times_s, moves)
        self._paths("driven", times_s[0], driven_paths(self._robot, joints), BLUE)

    def _add_chunk(self, chunk: ChunkRow) -> None:
        rows = np.asarray(chunk.rows)
        ticks = np.arange(len(rows)) - chunk.first_row
        self._series("chunks", chunk.arrived_s + ticks / self._rate_hz, rows)
        if self._robot and self._predicted and self._frames:
            seen = min(self._frames, key=lambda frame: abs(frame.captured_s - chunk.captured_s))
            paths = {arm: np.empty((0, 3)) for arm in self._robot.arms}
            with suppress(UnsafeAction):  # the last chunk's path must not stand for this one
                paths = self._predicted.of(rows, self._robot.from_native(seen.state))
            self._paths("predicted", chunk.arrived_s, paths, ORANGE)

    def _paths(self, kind: str, time_s: float, paths: Mapping[str, Floats], colour: Any) -> None:
        for arm, points in paths.items():
            line = rr.LineStrips3D([points], colors=colour, radii=0.002)
            self._log(["world", arm, kind], time_s, line)

    def _series(self, path: str, times_s: Any, values: Any) -> None:
        if len(values) and len(values[0]):
            self._columns(path, times_s, rr.Scalars.columns(scalars=np.asarray(values, float)))

    def _columns(self, path: str, times_s: Any, columns: Any) -> None:
        times = rr.TimeColumn(TIMELINE, duration=self._start_s + np.asarray(times_s))
        self.stream.send_columns(path, [times], columns)

    def _log(self, path: str | list[str], time_s: float, what: Any) -> None:
        self.stream.set_time(TIMELINE, duration=self._start_s + time_s)
        self.stream.log(path, what)


def _camera(name: str) -> str:
    return str(rr.new_entity_path(["cameras", name]))


def _shapes(capsules: Sequence[PlacedCapsule]) -> Any:
    """Rerun's capsules start at their origin, and lie along z."""
    starts, ends = np.array([capsule.ends for capsule in capsules]).swapaxes(0, 1)
    axes = [axis if axis.any() else (0, 0, 1) for axis in ends - starts]
    return rr.Capsules3D(
        lengths=np.linalg.norm(ends - starts, axis=1),
        radii=[capsule.radius for capsule in capsules],
        translations=starts,
        quaternions=[Rotation.align_vectors(axis, (0, 0, 1))[0].as_quat() for axis in axes],
        colors=GREY,
        fill_mode="solid",
    )
