"""Which strategies can keep the robot moving, found by running each against a latency on paper."""

import math
from collections import defaultdict

import numpy as np

from eva.core.interfaces import ActionSpace, Strategy
from eva.core.values import Chunk, ExecuteTicks, Floats
from eva.rollout.rollout import Rollout
from eva.store.ledger import Trial

_CHUNKS = 8  # the dry run lasts this many horizons


class Candidates:
    """Says how each warm candidate would fare with its policy's latency."""

    def __init__(self, rollout: Rollout) -> None:
        self._rollout = rollout
        loaded = rollout.candidates
        self._horizons = {
            client: client.rows_run(loaded.strategies[name])[1]
            for name, client in loaded.clients.items()
        }
        self._delays = {client: client.warm_delay_ticks for client in self._horizons}
        self.usable = list(filter(loaded.can_run, loaded.clients))
        self.verdicts = self._judge()

    def timing(self, name: str) -> str:
        client = self._rollout.candidates.clients[name]
        delay, rate_hz = self._delays[client], client.settings.rate_hz
        rows = f"{self._horizons[client]} rows at {rate_hz:g} Hz"
        return f"{rows}, up to {delay} ticks ({1000 * delay / rate_hz:.0f} ms) late"

    def by_verdict(self) -> dict[str, str]:
        """For each verdict, the candidates that have it."""
        names = defaultdict(list)
        for name, verdict in self.verdicts.items():
            names[verdict[0].upper() + verdict[1:]].append(name)
        return {verdict: ", ".join(found) for verdict, found in names.items()}

    def measure(self, trial: Trial) -> None:
        """Go by the slowest reply of a run, in place of the warm-up's."""
        client = self._rollout.candidates.clients[trial.candidate]
        if latency_ms := trial.metrics.get("max_latency_ms"):
            self._delays[client] = math.ceil(latency_ms / 1000 * client.settings.rate_hz)
            self.verdicts = self._judge()

    def _judge(self) -> dict[str, str]:
        verdicts = dict.fromkeys(self._rollout.candidates.clients, "needs RTC")
        for name in self.usable:
            client, strategy = (
                self._rollout.candidates.clients[name],
                self._rollout.candidates.strategies[name],
            )
            hold = client.space.from_joints(self._rollout.design.robot.home)
            timing = self._horizons[client], self._delays[client], client.execute_ticks
            share = waiting_share(strategy, client.space, hold, *timing)
            verdicts[name] = f"waits {max(share, 0.01):.0%}" if share else "keeps moving"
        return verdicts


def waiting_share(
    strategy: Strategy,
    space: ActionSpace,
    hold: Floats,
    horizon: int,
    delay_ticks: int,
    execute_ticks: ExecuteTicks = None,
) -> float:
    """The share of ticks, after the first chunk, on which the robot would have to hold."""
    targets = np.tile(hold, (horizon, 1))
    strategy.start(space, hold, delay_ticks)
    cursor = chunks = held = 0
    flight: tuple[int, int] | None = None  # the tick at which it arrives, and its chunk's first
    ticks = _CHUNKS * (horizon + delay_ticks)
    for tick in range(delay_ticks + ticks):
        for _ in range(2):  # as in a run: receive, ask, and receive again if there is no delay
            if flight and flight[0] <= tick:
                chunks += 1
                strategy.merge(
                    Chunk(chunks, flight[1], targets, delay_ticks, execute_ticks), cursor
                )
                flight = None
            if flight is None and strategy.wants_chunk(cursor):
                flight = tick + delay_ticks, cursor
        if strategy.target(cursor) is None:
            held += bool(chunks)
        else:
            cursor += 1
    return held / ticks
