"""Whether each candidate is still the set of weights that its campaign began with."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, permutations

from eva.core.display import Display
from eva.core.errors import InputError, StoreError
from eva.core.identity import FILES, Evidence, differences
from eva.core.replies import Replies
from eva.design.job import Job
from eva.node.wire import WireError
from eva.rollout.rollout import Rollout
from eva.runtime.probe import Probe
from eva.runtime.settings import PolicySettings
from eva.store import events
from eva.store.campaign import Campaign
from eva.store.disk import replacing
from eva.store.weights import PROBE, stored_evidence, stored_probe


@dataclass(frozen=True)
class Examination:
    """What pre-flight has found of the candidates' weights."""

    probe: Probe | None  # None where the rig's observations cannot be stored
    evidence: Mapping[str, Evidence]


def examine(
    rollout: Rollout, campaign: Campaign | None, names: Sequence[str], so_far: Examination
) -> Examination:
    """Put the campaign's probe, or else a new one, to some further connected candidates."""
    probe = so_far.probe if so_far.evidence else _probe(rollout, campaign)
    found = rollout.candidates.evidence(names, probe, _known(campaign) if campaign else {})
    return Examination(probe, {**so_far.evidence, **found})


def _probe(rollout: Rollout, campaign: Campaign | None) -> Probe | None:
    if campaign:
        campaign.refresh()
    observation, probe = rollout.deployment.observe(), None
    data = stored_probe(campaign) if campaign else None
    try:
        if data is None:
            task = next(iter(rollout.design.protocol.tasks().values()))
            probe = Probe.take(task.instruction, observation)
        else:
            probe = Probe.read(data, observation.images)
    except WireError:
        if campaign and data is not None:
            raise StoreError(
                f"Cannot read {campaign.path / PROBE}. Restore it from a copy, or delete it."
            ) from None
    return probe


def twins(rollout: Rollout, found: Examination, *, named: bool) -> list[str]:
    """A warning for each two candidates that name different policies and reply alike."""
    sources = {
        name: {k: v for k, v in candidate.policy.items() if k not in PolicySettings.model_fields}
        for name, candidate in rollout.design.candidates.items()
    }
    texts = []
    for (a, ours), (b, theirs) in combinations(found.evidence.items(), 2):
        # Settings that name no weights, such as a sampler's, need not show in a first reply.
        tuned = ours.pinned and ours.identity == theirs.identity and not _has_files(ours)
        apart = ours.label != theirs.label or (sources[a] != sources[b] and not tuned)
        given = rollout.candidates.objects.get(a) is not rollout.candidates.objects.get(b)
        if (apart or given) and _reply_alike(ours, theirs):
            who = f"{a} and {b}" if named else "Two candidates"
            texts.append(f"{who} give the same reply. Check that they are not one model.")
    return list(dict.fromkeys(texts))


def may_resume(
    job: Job,
    campaign: Campaign,
    found: Examination,
    display: Display,
    confirm: Callable[[str], bool] | None,
) -> bool:
    """On evidence of sameness, or on a person's word. Raises where a person must be asked."""
    known = _known(campaign)
    ran = {trial.candidate for trial in campaign.ledger.trials.values()}
    by_state = {}
    for name, before in known.items():
        sameness = found.evidence[name].against(before)
        if name in ran or sameness.state == "other":
            by_state[sameness.state] = "a candidate" if job.attended else name, sameness.reason
    named = job.options.resume != "auto"
    if "other" in by_state:
        _refuse_swapped(job, campaign, known, found.evidence)
        who, reason = by_state["other"]
        cause = f"The policy of {who} is not the one that ran in {campaign.id}: {reason}."
        if named:
            raise InputError(f"{cause} Restore its weights, or use resume=never.")
        display.warn(f"{cause} So this is a new campaign.")
        return False
    if named or not (doubt := by_state.get("doubtful") or by_state.get("unshown")):
        return True
    who, reason = doubt
    cause = f"eva cannot tell that {who} has the weights that ran in {campaign.id}: {reason}."
    if confirm:
        return confirm(f"{cause} Are all weights unchanged? No starts a new campaign.")
    raise InputError(
        f"{cause} If they are unchanged, add resume={campaign.id}. If not, add resume=never."
    )


def note_policies(campaign: Campaign, rollout: Rollout, found: Examination) -> None:
    """Store what is new, and log each candidate that goes on by a person's word alone."""
    known = _known(campaign)
    ran = {trial.candidate for trial in campaign.ledger.trials.values()}
    if found.probe and (data := found.probe.packed()) != stored_probe(campaign):
        with replacing(campaign.path / PROBE) as scratch:
            scratch.write_bytes(data)
    for name, now in found.evidence.items():
        before = known.get(name)
        if before is None or differences(before.identity, now.identity):
            client = rollout.candidates.clients[name]
            rows, caveat = client.rows_run(rollout.candidates.strategies[name]), client.info.caveat
            rtc, identity = client.info.rtc, now.identity
            campaign.log(
                events.Connected(
                    candidate=name, identity=identity, caveat=caveat, rows=rows, rtc=rtc
                )
            )
        state = now.against(before).state if before else "same"
        if state != "same" and name in ran:
            campaign.log(events.Unmatched(candidate=name))
        # The first replies stay the standard, so that small changes cannot add up unseen.
        kept = before and before.replies and before.replies.samples and state != "doubtful"
        if now.replies and not kept:
            samples, telling = now.replies.samples, now.replies.telling
            campaign.log(events.Probed(candidate=name, replies=samples, telling=telling))
    rollout.candidates.expect(stored_probe(campaign), stored_evidence(campaign))


def _known(campaign: Campaign) -> dict[str, Evidence]:
    """Replies mean nothing once the observation that they answered is lost."""
    known = stored_evidence(campaign)
    if (campaign.path / PROBE).is_file():
        return known
    return {
        name: Evidence(each.identity, each.label, each.served, each.replies and Replies())
        for name, each in known.items()
    }


def _has_files(evidence: Evidence) -> bool:
    return evidence.hashed or FILES in evidence.identity


def _reply_alike(ours: Evidence, theirs: Evidence) -> bool:
    return bool(ours.replies and theirs.replies and ours.replies.against(theirs.replies) == "alike")


def _refuse_swapped(
    job: Job, campaign: Campaign, known: Mapping[str, Evidence], now: Mapping[str, Evidence]
) -> None:
    """A new campaign would only rank them under each other's names."""

    def became(name: str, other: str) -> bool:
        unlabelled = Evidence(now[name].identity, None, now[name].served, now[name].replies)
        return unlabelled.against(known[other]).state == "same"

    changed = [name for name in known if now[name].against(known[name]).state == "other"]
    moves = [(name, other) for name, other in permutations(changed, 2) if became(name, other)]
    if moves and {name for name, _ in moves} == {other for _, other in moves}:
        who = "Some candidates" if job.attended else " and ".join(moves[0])
        raise InputError(
            f"{who} have changed places since {campaign.id} began. Give each its own server or "
            "file again, or use resume=never."
        )
