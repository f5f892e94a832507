"""A trial's action streams and measured state, in one space so that they can be compared."""

from typing import Any

import numpy as np

from eva.core.errors import EvaError, StoreError
from eva.core.values import Floats
from eva.results.results import Results
from eva.robots.body import space_of
from eva.robots.description import Robot
from eva.store.disk import read_json
from eva.store.ledger import REUSED, Trial
from eva.store.tables import SCHEMAS, matrix, read_table

MOST_POINTS = 20_000  # of one stream in one plot

type Line = tuple[Floats, Floats]  # times, and a row of values for each


class TrialStreams:
    """Raises StoreError if the trial's files cannot be read.

    A channel is a joint, in the robot's own units. For a policy that commands tool poses it may
    also be a coordinate of a pose, which commands and state then reach by forward kinematics.
    On a rig with no robot it is a column of the action or of the state.
    """

    def __init__(self, results: Results, trial: Trial) -> None:
        folder, self._body = results.campaign.trial_path(trial.number), results.design.body
        try:
            conventions = read_json(folder / "trial.json")
            self.fps: int = conventions["fps"]
            self.command_hz: float = conventions["command_hz"]
            self._policy_hz = conventions.get("policy_hz") or self.command_hz
            actions = conventions.get("actions") or {"kind": "robot"}
            self._space = space_of(self._body, actions, {"kind": "robot"}, self._policy_hz)
            frames, self.chunks, self.ticks, self.commands = (
                read_table(folder, name) for name in SCHEMAS
            )
            state = matrix(frames["state"]).reshape(len(frames), len(self._body.state_names))
            self._state = frames["captured_s"].to_numpy(), self._body.from_native(state)
            sent = matrix(self.commands["command"]).reshape(-1, self._body.width)
            self._sent = self.commands["time_s"].to_numpy(), self._body.from_native(sent)
            self._raw = self._decoded()
        except (EvaError, LookupError, TypeError, ValueError) as error:
            if REUSED in trial.flags:
                reused = f"Trial {trial.number} was taken from the campaign that has its recording."
                raise StoreError(reused) from None
            raise StoreError(f"Trial {trial.number} cannot be read. {error}") from error
        self.of_a_robot = isinstance(self._body, Robot)
        self._own = dict.fromkeys([*self._body.names, *self._body.state_names])
        self.channels = list(dict.fromkeys([*self._own, *self._space.names]))

    def reach(self) -> dict[str, float]:
        """How far the commands ranged in each of the policy's own channels, grippers aside."""
        sent = self._space.from_joints(self._sent[1])
        ranges = np.ptp(sent, axis=0) if len(sent) else np.zeros(sent.shape[1])
        pairs = zip(self._space.names, ranges.tolist(), strict=True)
        return {name: size for name, size in pairs if not name.endswith(".gripper")}

    def unit(self, channel: str) -> str:
        if not self.of_a_robot:
            return "the rig's units"
        if channel not in self._own:
            return "metres" if channel[-2:] in (".x", ".y", ".z") else "part of a quaternion"
        return "gripper units" if channel.endswith(".gripper") else self._body.units

    def plot(self, channel: str) -> dict[str, Any]:
        """What the player draws. Each stream is a list of lines, and a line a list of points."""
        streams = {
            "state": self._from_joints(self._state, channel, self._body.state_names),
            "commands": self._from_joints(self._sent, channel, self._body.names),
        }
        notes = []
        if channel in self._space.names:
            streams["chunks"] = [self._from_targets(line, channel) for line in self._raw]
            streams["targets"] = [self._from_targets(line, channel) for line in self._targets()]
        elif self.of_a_robot:
            notes.append("Chunks and targets are tool poses: choose a coordinate to see them.")
        strides = {
            name: 1 + sum(len(times) for times, _ in lines) // MOST_POINTS
            for name, lines in streams.items()
        }
        if max(strides.values()) > 1:
            notes.append("A long trial is thinned.")
        starved = self.ticks["starved"].to_numpy()
        clipped = [bool(limits) for limits in self.commands["clipped"].to_pylist()]
        return {
            "unit": self.unit(channel),
            "note": " ".join(notes),
            "streams": {
                name: [np.column_stack(line)[:: strides[name]].round(5).tolist() for line in lines]
                for name, lines in streams.items()
            },
            "spans": {
                "starved": _spans(self.ticks, starved, self._policy_hz),
                "guard": _spans(self.commands, clipped, self.command_hz),
                "human": _spans(self.commands, self.commands["intervention"], self.command_hz),
            },
            "arrivals": self.chunks["arrived_s"].to_pylist(),
        }

    def _decoded(self) -> list[Line]:
        """Each chunk as absolute targets. A delta counts from the frame nearest its observation."""
        (times, states), lines = self._state, []
        chunks = self.chunks.drop_columns("rows").to_pylist() if len(times) else []
        for chunk, rows in zip(chunks, self.chunks["rows"], strict=False):
            values = np.asarray(rows.values.flatten()).reshape(len(rows), -1)
            seen = states[np.abs(times - chunk["captured_s"]).argmin()]
            due_s = (
                chunk["arrived_s"] + (np.arange(len(rows)) - chunk["first_row"]) / self._policy_hz
            )
            lines.append((due_s, self._space.decode(values, seen)))
        return lines

    def _targets(self) -> list[Line]:
        """A line for each stretch of motion: there is no target while the robot holds."""
        moving = np.flatnonzero(self.ticks["target"].is_valid())
        cuts = np.flatnonzero(np.diff(moving) > 1) + 1
        times = np.split(self.ticks["time_s"].to_numpy()[moving], cuts)
        targets = matrix(self.ticks["target"]).reshape(-1, len(self._space.names))
        return list(zip(times, np.split(targets, cuts), strict=True))

    def _from_joints(self, line: Line, channel: str, names: tuple[str, ...]) -> list[Line]:
        times, joints = line
        if channel in names:
            return [(times, self._body.to_native(joints)[:, names.index(channel)])]
        if channel in self._own:  # an action that the state lacks, or the reverse
            return []
        return [self._from_targets((times, self._space.from_joints(joints)), channel)]

    def _from_targets(self, line: Line, channel: str) -> Line:
        times, values = line[0], line[1][:, self._space.names.index(channel)]
        if channel in self._body.names:
            values = self._body.to_native(values[:, None])[:, self._body.names.index(channel)]
        return times, values


def _spans(table: Any, raised: Any, rate_hz: float) -> list[list[float]]:
    """The start and end of each run of rows that have a flag raised."""
    times = table["time_s"].to_numpy()
    starts, ends = np.flatnonzero(np.diff(np.r_[0, raised, 0])).reshape(-1, 2).T
    spans: list[list[float]] = np.c_[times[starts], times[ends - 1] + 1 / rate_hz].tolist()
    return spans
