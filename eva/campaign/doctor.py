"""A campaign's pre-flight on its own. It goes on past a fault, and sends the rig no command."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from functools import partial

from eva.campaign.preflight import (
    Finding,
    check_judge_and_reset,
    check_ranges,
    check_rig,
    check_rtc,
    check_start,
    timing,
)
from eva.campaign.starting import load_check
from eva.campaign.trial import TrialRunner
from eva.core.errors import EvaError
from eva.core.interfaces import Powering
from eva.core.text import redact
from eva.design.job import Job
from eva.runtime.policy_client import PolicyClient
from eva.store.store import Store


def examine(job: Job) -> Iterator[Finding]:
    """The store, the rig and each candidate. Raises InputError on a wrong setting."""
    job.design.check()
    load_check(job.options.start)
    runner = TrialRunner(
        job.design, real_time=job.real_time, judged=job.judged, objects=job.objects
    )
    yield from attempt("store", lambda: _store(job.store))
    with ExitStack() as stack:
        for client in runner.policies:
            stack.callback(client.close)
        rig = attempt("rig", lambda: _rig(runner, stack))
        yield from rig
        observed = not any(finding.failed for finding in rig)
        sharing: dict[PolicyClient, list[str]] = {}
        for name, client in runner.clients.items():
            sharing.setdefault(client, []).append(name)
        for client, names in sharing.items():
            yield from attempt(", ".join(names), partial(_policy, runner, client, names, observed))
        if observed:
            if runner.judge.client:
                stack.callback(runner.judge.client.close)
            yield from attempt("judge or reset", partial(check_judge_and_reset, runner))
        yield from attempt("start pose", partial(check_start, runner))
        if observed:
            yield from attempt("a checkpoint", partial(check_ranges, runner))


def attempt(subject: str, check: Callable[[], Iterable[Finding]]) -> list[Finding]:
    """What a check found, up to and with its failure."""
    findings = []
    try:
        for finding in check():
            findings.append(finding)
    except EvaError as error:
        findings.append(Finding(subject, redact(str(error)), failed=True))
    return findings


def _store(store: Store) -> Iterator[Finding]:
    # A store that does not exist yet is not made: the folder that would hold it is checked.
    nearest = next(folder for folder in (store.root, *store.root.parents) if folder.exists())
    Store(nearest).check_room()
    yield Finding("store", f"{store.root} can be written, and has room")


def _rig(runner: TrialRunner, stack: ExitStack) -> Iterator[Finding]:
    if isinstance(runner.transport, Powering):
        runner.transport.leave_unpowered()
    runner.open_rig(stack)
    yield Finding("rig", f"{runner.body.name}, through {runner.design.rig.options['transport']}")
    yield from check_rig(runner)


def _policy(
    runner: TrialRunner, client: PolicyClient, names: list[str], observed: bool
) -> Iterator[Finding]:
    subject = ", ".join(names)
    if observed:
        task = next(iter(runner.design.protocol.tasks().values()))
        runner.warm_up(client, task)
        yield from (timing(name, client, runner.strategies[name]) for name in names)
    else:
        client.connect()
        yield Finding(subject, "connected; without the rig, it cannot be asked for a chunk", True)
    for name in names:
        check_rtc(runner, name)
