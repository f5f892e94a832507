"""How a judge's answers and a person's audits of them are read from a campaign's log."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from itertools import permutations

from eva.results.wording import counted, listed
from eva.stats.audits import audit_chance
from eva.stats.comparison import VOIDED, Endpoint, JudgedBlock, Result, contrast
from eva.store.ledger import Block, Ledger, Trial

SAMPLE = "The tables hold a person's scores of a random sample of the blocks, and not every trial."
DECLARED = "These scores are model-labelled, by a judge that was declared final. None was audited."


def chance_of_audit(block: Block, endpoint: Endpoint) -> float:
    """Of a whole block. It is 1 unless the judge has answered for every candidate."""
    trials = list(block.counted.values())
    if block.missing or not all(trial.as_judged() for trial in trials):
        return 1.0
    if all(trial.status == "scored" for trial in trials):  # there is nothing left to save
        return 1.0
    results = [_result(trial) for trial in trials]
    if any(trial.status == "void" for trial in block.trials):
        results.append(VOIDED)
    widest = max((contrast(a, b, endpoint) for a, b in permutations(results, 2)), default=0.0)
    return float(audit_chance(widest, block.audit_m))


def as_drawn(block: Block) -> JudgedBlock:
    """What was known at the block's draw. No later score or void changes it."""
    assert block.draw
    numbers, last = block.draw.trials, max(block.draw.trials, default=0)
    earlier = (trial for trial in block.trials if trial.number < last)
    return JudgedBlock(
        results={t.candidate: _result(t) for t in block.trials if t.number in numbers},
        voided={t.candidate for t in earlier if t.number not in numbers and t.moved},
        m=block.audit_m,
        chance=block.draw.chance,
        drawn=block.draw.drawn,
    )


def described(ledger: Ledger, trials: list[Trial], tested_blocks: int) -> list[Trial]:
    """The trials that rates and tables may come from.

    Blocks in which the judge saw a difference are drawn more often, and would skew a rate. So
    until a person has scored all, only those count that were drawn whatever the judge had said.
    """
    audited = {block.number: block for block in ledger.blocks if block.audited}
    if all(trial.status == "scored" for trial in _counted(audited.values())):
        return trials
    sample = {
        number
        for number, block in audited.items()
        if number <= tested_blocks and block.draw and block.draw.lot < 1 / block.audit_m
    }
    return [
        trial
        for trial in trials
        if trial.block not in audited
        or trial.status == "void"
        or (trial.block in sample and trial.status == "scored")
    ]


def judges_standings(ledger: Ledger) -> str:
    """Each candidate's successes as the judge saw them. Nothing tells which trials they were."""
    seen = defaultdict(list)
    for trial in _counted(block for block in ledger.blocks if block.audited):
        if judged := trial.as_judged():
            seen[trial.candidate].append(bool(judged.success))
    tallies = [f"{name} {sum(each):,} of {len(each):,}" for name, each in sorted(seen.items())]
    if not tallies:
        return ""
    return f"The judge counts these successes, model-labelled and no verdict: {listed(tallies)}."


def describe_audits(ledger: Ledger) -> str:
    """How far the judge and the person agree."""
    trials = _counted(block for block in ledger.blocks if block.audited)
    pairs = [
        (t.success, j.success) for t in trials if t.status == "scored" and (j := t.as_judged())
    ]
    if not pairs:
        return ""
    wrong = sum(person != judge for person, judge in pairs)
    failed = sum(bool(trial.judged and trial.judged.error) for trial in trials)
    unanswered = f" The judge failed on {counted(failed, 'other trial')}." if failed else ""
    return (
        f"A person audited {counted(len(pairs), 'trial')} of {len(trials):,}, and disagreed with "
        f"the judge on success in {wrong:,}.{unanswered} The test allows for the judge's errors."
    )


def _counted(blocks: Iterable[Block]) -> list[Trial]:
    return [trial for block in blocks for trial in block.counted.values()]


def _result(trial: Trial) -> Result:
    """Where the judge gave no answer, the audit is certain and any stand-in will do."""
    judged = replace(trial, void_cause=None).as_judged()
    if judged is None:
        return VOIDED
    return Result(bool(judged.success), judged.score or 0.0, judged.success_s or 0.0)
