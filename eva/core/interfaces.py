"""The interfaces through which the runtime sees everything else."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol, runtime_checkable

from numpy.typing import NDArray

from eva.core.task import Task
from eva.core.values import (
    Chunk,
    EpisodeReport,
    Floats,
    Observation,
    PolicyInfo,
    Prefix,
    Progress,
    Reply,
    Request,
    Target,
)
from eva.node.recording import Recording

# Given to a reset on request. From a `policy` config, a `strategy` config and an instruction, it
# makes what `Mover.follow` takes. eva connects that policy in pre-flight, and closes it.
type Deploy = Callable[[Mapping[str, Any], Mapping[str, Any], str], Any]


class Transport(Protocol):
    """A link to a rig. It converts between a robot's units and eva's.

    A rig that is no real robot in real time says so in a class method, `declare(settings)`, which
    takes the constructor's own arguments as a map and returns an `eva.core.rig.Declaration`.

    One eva at a time may drive a rig. A method `devices()` may return the addresses or paths that
    tell it from others. Without one, they are taken from settings such as `host` and `port`.
    """

    def open(self) -> None:
        """Return once every stream has been heard, or raise RigFault naming what is missing."""

    def observe(self) -> Observation:
        """The newest readings, however old. Never waits. Raises RigFault on a broken link."""

    def send(self, joints: Floats) -> None:
        """Command a robot's absolute joint positions, or a rig's own actions. Never waits."""

    def close(self) -> None:
        """Release everything, leaving the robot holding. Safe to repeat, and before `open`."""


@runtime_checkable
class Powering(Protocol):
    """A transport whose `open` would switch a robot's motors on."""

    def leave_unpowered(self) -> None:
        """Have `open` only read. Call it first."""


class Simulator(Transport, Protocol):
    """The transport of a rig that brings `reset=scene` and `judge=sim`."""

    def stage(self, scene: Mapping[str, Any], seed: int) -> None:
        """Draw a protocol's `scene` from the seed. The world stands still until the next `send`.

        An empty scene is a bare table. Raises InputError on a wrong one.
        """

    def milestones(self, scene: Mapping[str, Any]) -> tuple[str, ...]:
        """The names of a scene's milestones, in order. Raises InputError as `stage` would."""

    def progress(self) -> Progress: ...


@runtime_checkable
class NamesTrueState(Protocol):
    """A simulator may say what each value of `Observation.environment` is."""

    def true_state_names(self) -> tuple[str, ...]:
        """In the scene that is staged."""


class EnvironmentTransport(Simulator, Protocol):
    """The transport of a rig that declares the `Terms` of an environment."""

    def check(self, scenes: Sequence[Mapping[str, Any]], *, pictures: bool) -> list[str]:
        """Pre-flight's warnings. Raises InputError, as when a seed repeats no start."""

    def instruction(self) -> str | None:
        """The running episode's own words, if it has any."""

    def broken_by_policy(self) -> bool:
        """After a rig fault: whether the episode's actions repeat it, and idling does not."""

    def outcome(self) -> EpisodeReport:
        """Of the episode so far."""


class Teleoperable(Transport, Protocol):
    """The transport of a rig that declares a leader arm, whose commands it observes."""

    # True when the far end applies the leader's commands itself, so that eva must send none.
    leader_drives: bool

    def engage(self, mode: str) -> None:
        """Hand the robot to the leader: `collect`, `absolute` or `relative`. Never waits."""

    def release(self) -> None:
        """Take the robot back. Never waits."""


class Policy(Protocol):
    """A source of chunks. Calls may block; they come from one thread at a time."""

    def connect(self, timeout_s: float) -> PolicyInfo:
        """Load or shake hands. After a failure or `close`, it starts afresh."""

    def reset(self, seed: int, timeout_s: float) -> bool | None:
        """Forget the last trial. If the connection has gone, reconnect and return True."""

    def infer(self, request: Request) -> Reply:
        """Raises PolicyError on an error reply and PolicyLost on none."""

    def close(self) -> None:
        """Release everything. Safe to repeat, and before `connect`."""


class BatchPolicy(Policy, Protocol):
    """One that keeps nothing from a request to the next, so that trials can share it."""

    def infer_batch(self, requests: Sequence[Request]) -> list[Reply]:
        """A reply for each. The requests come from different trials."""


class ActionSpace(Protocol):
    """Converts between a policy's rows, targets and joints.

    A target is absolute and in eva's units, but of the policy's kind: joint positions for a joint
    policy (velocities and deltas too), tool poses for a pose policy.
    """

    @property
    def names(self) -> tuple[str, ...]:
        """A target's columns."""

    @property
    def columns(self) -> tuple[str, ...]:
        """A policy row's columns."""

    @property
    def state_columns(self) -> tuple[str, ...]:
        """The columns of the policy's state."""

    @property
    def from_measured(self) -> bool:
        """Whether a target is not absolute, but a step from the joints measured on its tick."""

    def state(self, joints: Floats) -> Floats:
        """Measured joints as the policy's state vector."""

    def decode(self, rows: NDArray[Any], joints: Floats) -> Floats:
        """Finite (n, columns) rows as targets. `joints` were measured for the request."""

    def encode(self, targets: Floats, joints: Floats) -> Floats:
        """The inverse of `decode`, for an RTC prefix."""

    def mix(self, targets: Floats, weights: Floats, *, grippers: bool = False) -> Floats:
        """Average (k, n, names) targets by (k, n) weights that sum to 1 over k.

        Rotations blend as rotations. Grippers take the last row that has any weight, unless
        `grippers` is set.
        """

    def from_joints(self, joints: Floats) -> Floats:
        """The target at which these joints stand."""

    def to_joints(self, targets: Floats, start: Floats) -> Floats:
        """(n, robot.width) joints that follow the targets from `start`.

        Raises UnsafeAction on a target that cannot be reached.
        """


class Strategy(Protocol):
    """Decides when to ask, and merges what arrives.

    Its ticks count only while the robot moves: the count stands still whenever `target` returns
    None. So a chunk that was fetched while the robot held starts at its row 0.
    """

    guided: bool  # it needs a policy that can do RTC

    def start(self, space: ActionSpace, hold: Floats, delay_ticks: int) -> None:
        """Forget everything. The robot stands at `hold`; a warm request took `delay_ticks`."""

    def wants_chunk(self, tick: int) -> bool:
        """Asked on each tick on which no request is in flight."""

    def prefix(self, tick: int) -> Prefix | None:
        """What to send with a request whose observation is for `tick`."""

    def merge(self, chunk: Chunk, tick: int) -> None:
        """Take in a chunk. `tick` is the next one to be emitted."""

    def target(self, tick: int) -> Target | None:
        """The row for this tick, or None to hold. May be asked twice for one tick."""


class Judge(Protocol):
    """Scores trials, one at a time."""

    final: bool  # its milestones are the score; otherwise a person confirms or audits them

    def check(self, task: Task) -> None:
        """For each condition, before the rig opens. Raises InputError if it cannot be scored."""

    def start(self, task: Task) -> None:
        """Forget the last trial."""

    def watch(self, time_s: float, observation: Observation) -> Progress:
        """Before each command. Never waits. An exception leaves the trial for a person to score."""


class Reviewer(Protocol):
    """A judge that may take its time. Calls come from one thread, which is never the loop's."""

    final: bool  # as for a `Judge`
    live: bool  # it is shown each moment of the running trial, and not the recording
    frames: int  # how many pictures it wants from each camera

    @property
    def cameras(self) -> Sequence[str] | None:
        """Those that it needs. None takes all that were recorded."""

    def check(self, task: Task) -> None:
        """As for a `Judge`."""

    def connect(self) -> Mapping[str, Any]:
        """Load, and return as JSON what tells this judge from others. No secrets."""

    def review(self, recording: Recording) -> Any:
        """True or False for all or none, a count of milestones, or a list of their names or times.

        A recording that lasts 0 s shows a scene before its trial. It must return or raise within
        a time of its own choosing, and an exception leaves the trial for a person to score.
        """

    def close(self) -> None:
        """Release everything. Safe to repeat, and before `connect`."""


class Mover(Protocol):
    """The rig as a reset sees it. Every motion passes the guard, and a stop ends it."""

    def observe(self) -> Observation:
        """A fresh observation, or RigFault."""

    def move_to(self, joints: Floats) -> None:
        """Bring a robot slowly to a pose, and return once it is there."""

    def play(self, actions: Floats, rate_hz: float) -> None:
        """Send (n, width) actions, as `Transport.send` takes them, and then hold."""

    def follow(self, policy: Any, time_limit_s: float, seed: int) -> None:
        """Let a policy from `Deploy` drive for this long, and then hold."""


class Reset(Protocol):
    """Brings the rig to the start of a trial."""

    def check(self, task: Task) -> None:
        """For each condition, before the rig opens. Raises InputError on a wrong one."""

    def run(self, rig: Mover, task: Task, seed: int) -> None:
        """Every candidate of a block gets the same seed. Raises RigFault if it cannot be done."""


class Recorder(Protocol):
    """Takes a run's rows. Never waits on real time."""

    def add(self, row: Sequence[Any]) -> None:
        """One of the rows of `eva.core.rows`. Raises StoreError once writing has failed."""

    def add_frame(self, row: Sequence[Any], observation: Observation) -> None:
        """A `FrameRow` and the pictures that go with it."""
