"""Drives the robot from a policy, under a strategy."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from eva.core.errors import UnsafeAction
from eva.core.interfaces import ActionSpace, Recorder, Strategy
from eva.core.rows import ChunkRow, TickRow
from eva.core.values import Chunk, Floats, Observation, Request, Target
from eva.runtime.guard import Guard
from eva.runtime.perturbation import Perturbation
from eva.runtime.pilot import Move, Tick
from eva.runtime.policy_client import CheckedReply, PolicyClient

_ALIGNED = 1e-3  # of a tick


@dataclass(frozen=True)
class _Asked:
    tick: Tick
    age: float  # of the observation, in ticks of motion
    anchor: float  # the observation's place in the strategy's ticks
    forecast: int | None


class Autopilot:
    """Serves one run, so nothing that it has queued can reach another."""

    def __init__(
        self,
        client: PolicyClient,
        strategy: Strategy,
        guard: Guard,
        recorder: Recorder,
        instruction: str,
        perturbation: Perturbation = Perturbation(),  # noqa: B008
    ) -> None:
        self.rate_hz = client.settings.rate_hz
        self.instruction = instruction
        self._client = client
        self._strategy = strategy
        self._guard = guard
        self._recorder = recorder
        self._perturb = perturbation.begin()
        # An observation for each of the strategy's last ticks, so that holding adds none.
        self._past: deque[Observation] = deque(maxlen=1 - min(client.info.history, default=0))
        self._chunks = 0
        self.restart()

    def restart(self) -> None:
        """Drop the queue and any request in flight. The next tick asks from where the robot is."""
        self._client.abandon()
        self._past.clear()
        self._cursor = 0  # the strategy's tick: it stands still while the robot holds
        self._moved_at: int | None = None  # the last tick, if it moved the robot
        self._missed = range(0)  # the ticks of the last stall, through which the robot held too
        self._previous: tuple[Target, Floats] | None = None  # the last target, and its joints
        self._faults: dict[int, tuple[int, UnsafeAction]] = {}  # by chunk, with the tick it is due

    def step(self, tick: Tick) -> Move:
        if not tick.instructed:
            return Move(None)
        space = self._client.space
        if self._client.info.history:
            tick.observation.keep_images()
        if not self._past:
            hold = space.from_joints(tick.command)
            self._strategy.start(space, hold, self._client.warm_delay_ticks)
            self._past.append(tick.observation)
        if self._moved_at is None:
            self._past[-1] = tick.observation
        else:
            self._cursor += 1
            self._past.append(tick.observation)
            if tick.number > self._moved_at + 1:
                self._missed = range(self._moved_at + 1, tick.number)
        self._receive(tick)
        if not self._client.busy and self._strategy.wants_chunk(self._cursor):
            self._ask(tick)
            self._receive(tick)  # with no latency, the reply is in time for this tick
        return self._emit(tick, self._strategy.target(self._cursor))

    def _ask(self, tick: Tick) -> None:
        client, observation = self._client, tick.observation
        age = 0.0
        if self._strategy.target(self._cursor) is not None:
            due_s = tick.number / self.rate_hz + tick.lead_s
            age = max(0.0, round((due_s - tick.captured_s) * self.rate_hz, 3))
            held = self._missed.stop - max(self._missed.start, tick.number - age)
            age -= max(0.0, held)
        anchor = self._cursor - age
        rows = None
        if prefix := self._strategy.prefix(round(anchor)):
            aligned = _shift(client.space, prefix.targets, anchor - round(anchor))
            rows = client.space.encode(aligned, observation.joints)
        request = Request(
            self.instruction,
            client.frame(observation),
            client.settings.timeouts.reply_s,
            tuple(
                client.frame(self._past[max(at - 1, -len(self._past))])
                for at in client.info.history
            ),
            rows,
            prefix.delay_ticks if prefix else 0,
            anchor,
        )
        client.ask(self._perturb(request), observation.joints, tick.command, self._guard)
        self._asked = _Asked(tick, age, anchor, prefix.delay_ticks if prefix else None)

    def _receive(self, tick: Tick) -> None:
        if answer := self._client.poll():
            self._chunks += 1
            asked = self._asked
            first = round(asked.anchor)
            targets = _shift(self._client.space, answer.targets, first - asked.anchor)
            delay = tick.number - asked.tick.number + round(asked.age)
            chunk = Chunk(self._chunks, first, targets, delay, self._client.execute_ticks)
            if fault := answer.fault:
                # A row that is sampled later holds a share of the next one.
                row = fault.row - 1 if first - asked.anchor >= _ALIGNED else fault.row
                self._faults[chunk.number] = first + row, fault.error
            self._strategy.merge(chunk, self._cursor)
            self._record(chunk, answer, tick)

    def _record(self, chunk: Chunk, answer: CheckedReply, tick: Tick) -> None:
        row = ChunkRow(
            chunk=chunk.number,
            captured_s=self._asked.tick.captured_s,
            requested_s=self._asked.tick.time_s,
            arrived_s=tick.time_s,
            arrival_tick=tick.number,
            first_row=self._cursor - chunk.first_tick,
            delay_ticks=chunk.delay_ticks,
            forecast_ticks=self._asked.forecast,
            latency_ms=1000 * answer.latency_s,
            guided=answer.guided,
            rows=answer.rows,
        )
        self._recorder.add(row)

    def _emit(self, tick: Tick, target: Target | None) -> Move:
        if target is None:
            self._moved_at = None
            starved = self._previous is not None
            self._recorder.add(TickRow(tick.number, tick.time_s, (), None, starved, False, 0.0))
            return Move(None)
        joints = self._joints(tick, target)
        before, joints_before = self._previous or (target, tick.command)
        step_rad = float(abs(joints - joints_before)[self._guard.body.smooth].max(initial=0))
        seam = target.chunks != before.chunks
        absolute = joints if self._client.space.from_measured else target.row
        self._recorder.add(
            TickRow(tick.number, tick.time_s, target.chunks, absolute, False, seam, step_rad)
        )
        self._moved_at, self._previous = tick.number, (target, joints)
        return Move(joints, target.chunks, driven_by="policy")

    def _joints(self, tick: Tick, target: Target) -> Floats:
        """Raises UnsafeAction if the target draws on a row that the guard has refused."""
        for number in self._faults.keys() & target.chunks:
            due, error = self._faults[number]
            if self._cursor >= due:
                raise error
        space, measured = self._client.space, tick.observation.joints
        start = measured if space.from_measured else tick.command
        joints: Floats = space.to_joints(target.row[None], start)[0]
        if space.from_measured:
            self._guard.check_jump(joints, measured, tick.command)
        return joints


def _shift(space: ActionSpace, targets: Floats, ticks: float) -> Floats:
    """The same path, sampled up to half a tick later or earlier."""
    if abs(ticks) < _ALIGNED:
        return targets
    neighbours = (np.arange(len(targets)) + (1 if ticks > 0 else -1)).clip(0, len(targets) - 1)
    weights = np.full((2, len(targets)), [[abs(ticks)], [1 - abs(ticks)]])
    return space.mix(np.stack([targets[neighbours], targets]), weights)
