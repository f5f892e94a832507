"""A hand that moves and grips through separate actions, as Franka's does."""

from __future__ import annotations

import math
from typing import Any

from .layer import Ros, Topic
from .writers import TopicWriter

_RETRY_S = 0.02
_MAX_GOAL_S = 3.0  # a goal whose result has not come by then no longer holds the next one back


class Hand:
    """Grasps when the target is at most half open, and otherwise moves to it.

    A move applies no force, and a grasp closes until it meets something. The driver does not let
    one goal replace another, so the newest target waits for the running goal to end.
    """

    def __init__(self, ros: Ros, spec: dict[str, Any], width: int) -> None:
        self._move, self._grasp = (
            TopicWriter(ros, spec, width),
            TopicWriter(ros, spec["grasp"], width),
        )
        self.topic = self._move.topic
        self.due = math.inf
        self._spec, self._width = spec, width
        (self._column,) = spec["columns"]
        self._wanted = 0.0  # this and `_standing` run from 0 (closed) to 1 (open)
        self._standing = 0.0  # the last move's target, or else where the hand was found
        self._last: TopicWriter | None = None  # the one that was used last
        self._narrowing = False
        self._sent_at = -math.inf

    @property
    def failure(self) -> str | None:
        return self._last.failure if self._last else None

    @property
    def fault(self) -> str | None:
        """A failure that no object between the fingers can explain."""
        if self.failure is None or self._narrowing:
            return None
        return (
            f"{self.failure} Home the hand. If it opens less far than "
            f"{self._spec['key']}.gripper.open, lower that."
        )

    def survey(self, graph: dict[str, Topic]) -> str | None:
        problems = [self._move.survey(graph), self._grasp.survey(graph)]
        return " ".join(filter(None, problems)) or None

    def aim(self, goal: list[float], measured: list[float] | None, span_s: float) -> None:
        self._wanted, self.due = self._share(goal), -math.inf
        if measured and self._last is not self._grasp:
            self._standing = self._share(measured)

    def step(self, now: float) -> None:
        self.due = math.inf
        goal = self._last.goal if self._last else None
        if not self._changed():
            return
        if goal and not goal.ended and now - self._sent_at < _MAX_GOAL_S:
            self.due = now + _RETRY_S
        elif not self.fault:
            self._send()
            self._sent_at = now

    def _changed(self) -> bool:
        deadband = self._spec["deadband"] / abs(self._spec["open"] - self._spec["closed"])
        if self._last is self._grasp:
            return bool(self._wanted > 0.5 + deadband)
        if self._standing < self._wanted <= 0.5:
            return False  # a grasp would close a hand that is being opened
        return bool(abs(self._wanted - self._standing) > deadband)

    def _send(self) -> None:
        grasping = self._wanted <= 0.5
        moved = self._last is not self._grasp
        self._narrowing = not grasping and moved and self._wanted < self._standing
        self._standing = 0.0 if grasping else self._wanted
        closed, opened = self._spec["closed"], self._spec["open"]
        writer = self._grasp if grasping else self._move
        writer.send([closed + self._standing * (opened - closed)] * self._width)
        self._last = writer

    def _share(self, joints: list[float]) -> float:
        closed, opened = self._spec["closed"], self._spec["open"]
        return float(min(max((joints[self._column] - closed) / (opened - closed), 0), 1))
