"""`policy.latency_ms=measured:CAMPAIGN`: latencies to draw from, as a stored campaign had them."""

from contextlib import suppress

import numpy as np

from eva.core.errors import InputError, StoreError
from eva.design.locked import Candidate, Design
from eva.store.store import Store

MEASURED = "measured:"
QUANTILES = 100
MOST_TRIALS = 200


def with_measured_latencies(candidate: Candidate, store: str | None) -> Candidate:
    """The design keeps the numbers, so it stays whole without the campaign that they came from."""
    wanted = candidate.policy.get("latency_ms")
    if not (isinstance(wanted, str) and wanted.startswith(MEASURED)):
        return candidate
    from eva.store.tables import read_table  # loads pyarrow

    key, _, name = wanted.removeprefix(MEASURED).partition("/")
    try:
        campaign = Store(store).find(key)
    except InputError as error:
        raise InputError(
            f"policy.latency_ms: {error} A campaign that began with its latencies keeps them, "
            "and resumes with campaign=STORE/ID/protocol.yaml."
        ) from None
    design = Design.of(campaign)
    chosen = {n: c.policy for n, c in design.candidates.items() if name in ("", n)}
    if not chosen or any(policy != next(iter(chosen.values())) for policy in chosen.values()):
        raise InputError(
            f"policy.latency_ms needs one policy of {campaign.id}. Write {MEASURED}{campaign.id}/"
            f"NAME, with one of: {', '.join(design.candidates)}."
        )
    if any(policy.get("latency_ms") is not None for policy in chosen.values()):
        raise InputError(
            f"{campaign.id} had its latency set, not measured. Give the id of one that ran with "
            "policy.latency_ms=null."
        )
    latencies: list[float] = []
    trials = [t for t in campaign.ledger.trials.values() if t.candidate in chosen and t.ending]
    for trial in trials[:MOST_TRIALS]:
        with suppress(StoreError):
            chunks = read_table(campaign.trial_path(trial.number), "chunks")
            latencies += chunks["latency_ms"].to_pylist()
    if not latencies:
        raise InputError(f"{campaign.id} recorded no latency. Name another in policy.latency_ms.")
    shares = (np.arange(QUANTILES) + 0.5) / QUANTILES
    drawn = np.quantile(latencies, shares, method="inverted_cdf").round(1).tolist()
    return candidate.model_copy(update={"policy": candidate.policy | {"latency_ms": drawn}})
