"""How many blocks a design runs, where that follows from something else or nobody has said."""

from collections.abc import Collection

from eva.core.errors import InputError
from eva.design.locked import Design
from eva.stats.planning import default_budget
from eva.stats.precision import most_trials
from eva.stats.selection import CONFIRM_SHARE, default_trials, plan_rounds


def with_budget(
    design: Design, typed: Collection[str], written: Collection[str], *, free: bool
) -> Design | None:
    """With the blocks that eva chooses, or None where the protocol's own stand.

    `typed` has the keys of the command, and `written` those of the protocol's file. Trials are
    `free` where they are simulated, with nobody there.
    """
    protocol, count = design.protocol, len(design.candidates)
    if protocol.screens:
        if "blocks" in typed:
            raise InputError("goal=select counts its budget in trials. Use trials= for blocks=.")
        return _with_rounds(design)
    if protocol.precision and count > 1:
        raise InputError("precision measures one candidate. Give one, or use split_by.")
    # A file's budget was not meant for a precision that only the command asks for.
    if "blocks" in typed or ("blocks" in written and "precision" not in typed):
        return None
    if protocol.precision:
        blocks = max(most_trials(protocol.precision), len(protocol.tasks()))
        return design.with_protocol(blocks=blocks)
    if not free:
        return None
    pairs = count + protocol.reserve, protocol.alpha, protocol.baseline is not None
    return design.with_protocol(blocks=default_budget(*pairs))


def _with_rounds(design: Design) -> Design:
    protocol, baseline = design.protocol, design.protocol.baseline is not None
    if (field := len(design.candidates) - baseline) < 2:
        raise InputError(
            f"goal=select needs two candidates or more{' beside the baseline' * baseline}. "
            "Sweep them, as in -m 'policy.path=glob:run/checkpoints/*'."
        )
    trials = protocol.trials or default_trials(field)
    rounds = plan_rounds(field, trials, protocol.confirm_share or CONFIRM_SHARE, baseline=baseline)
    design = design.with_protocol(trials=trials, blocks=sum(each.blocks for each in rounds))
    return design.model_copy(update={"rounds": rounds})
