"""Passing the robot between eva and a node's leader arm."""

from typing import TYPE_CHECKING

from eva.core.errors import RigFault
from eva.core.values import Floats

if TYPE_CHECKING:
    from eva.transports.inbox import Status

_PATIENCE_S = 2.0
_NO_REASON = "It gives no reason. Check the leader and the node, or use teleop.source=keyboard."


class Handover:
    """What eva wants of the leader. Nothing is acknowledged, so it asks until the node agrees."""

    def __init__(self) -> None:
        # This start also stops a takeover that an earlier run left on.
        self.engaged, self._mode = False, "absolute"
        self._anchor: Floats | None = None
        self._offset: Floats | None = None
        self._unanswered_since: float | None = None

    def engage(self, mode: str, pose: Floats) -> None:
        self.engaged, self._mode, self._anchor = True, mode, pose
        self._offset = self._unanswered_since = None

    def release(self) -> None:
        self.engaged, self._unanswered_since = False, None

    def request(self) -> dict[str, str]:
        """The keys of the message that asks for it."""
        verb = "start" if self.engaged else "stop"
        if self._mode == "collect":
            return {"target": f"collect_{verb}"}
        return {"target": f"hil_{verb}", **({"mode": self._mode} if self.engaged else {})}

    def agreed(self, status: "Status", now: float) -> bool:
        """Whether the node does as asked. Raises RigFault once it has had time to."""
        following = status.leader is not None if self._mode == "collect" else status.hil_active
        if following == self.engaged:
            self._unanswered_since = None
        elif self._unanswered_since is None:
            self._unanswered_since = now
        elif now - self._unanswered_since > _PATIENCE_S:
            self._unanswered_since = None
            cause = status.hil_error or _NO_REASON
            raise RigFault(f"The node has not obeyed {self.request()['target']}. {cause}")
        return following == self.engaged

    def command(self, status: "Status") -> Floats | None:
        """Where the leader sends the robot."""
        if not self.engaged or status.leader is None:
            return None
        if self._mode != "relative" or status.leader_drives:
            return status.leader
        if self._offset is None:
            assert self._anchor is not None
            self._offset = self._anchor - status.leader
        return status.leader + self._offset
