"""One block's trials, or any few from any campaigns, on one scrubber."""

import streamlit as st

from dashboards import parts
from dashboards.library import Library
from dashboards.links import bound, choose, go, pin, steps
from dashboards.names import abridged, short_title
from dashboards.player import Take, choose_channel, play
from eva.core.errors import StoreError
from eva.publish.report.formats import outcome
from eva.results.results import Results
from eva.store.ledger import Block, Trial

MOST_TRIALS = 4


def disagreed(block: Block) -> bool:
    """On success and score, or on the reward where there are no milestones."""
    scored = (trial for trial in block.counted.values() if trial.status == "scored")
    outcomes = {
        (trial.score, trial.success) if trial.milestones else trial.metrics.get("total_reward")
        for trial in scored
    }
    return len(outcomes) > 1


def switch_disagreed(begun: list[Block]) -> bool:
    """Either way the block on show stays, if it can. Otherwise the next one that qualifies."""

    def switched(only: bool) -> None:
        here = st.session_state.get("block", 0)
        numbers = [block.number for block in begun if not only or disagreed(block)]
        nearest = min(numbers, key=lambda number: (number < here, abs(number - here)), default=here)
        go("disagreed", only, ["t"], block=nearest)

    on = st.query_params.get("disagreed") == "True"
    return switches.toggle("Only where they disagreed", on, **bound("disagreed", on, switched))


def choose_block(results: Results) -> list[Trial]:
    """Each candidate's trial that counts or, failing that, its last attempt."""
    begun = [block for block in results.ledger.blocks if any(t.ending for t in block.trials)]
    only = switch_disagreed(begun)
    blocks = {str(block.number): block for block in begun if not only or disagreed(block)}
    if not blocks:
        parts.give_up("The candidates scored alike in every block.")
    with middle, st.container(horizontal=True, vertical_alignment="bottom", wrap=False):
        labels = {key: f"{key}: {block.condition}" for key, block in blocks.items()}
        key = choose("Block", "block", labels, resets=["t"])
        steps("block", list(blocks), key)
    st.session_state["block"] = int(key)
    trials = {t.candidate: t for t in blocks[key].trials if t.ending} | blocks[key].counted
    return [trials[name] for name in results.names if name in trials]


def find(library: Library, key: str) -> tuple[Results, Trial] | None:
    """The trial that `campaign:number` names."""
    campaign, _, number = key.rpartition(":")
    try:
        results = library.results(campaign)
        parts.stop_if_hidden(results)
        return results, results.ledger.trials[int(number)]
    except (StoreError, LookupError, ValueError):
        return None


def playable(results: Results) -> list[Trial]:
    return results.ended if results.kind.recorded and not results.hidden else []


def choose_trials(library: Library, results: Results) -> list[tuple[Results, Trial]]:
    """Those in the address, to which any of this campaign's can be added."""
    ended = playable(results)
    here = {f"{results.campaign.id}:{t.number}": (results, t) for t in ended}
    asked = st.query_params.get("trials", ",".join(list(here)[-2:]))
    pin("trials", asked)
    keys = [key for key in dict.fromkeys(asked.split(",")) if key != "none"][:MOST_TRIALS]
    chosen = {key: found for key in keys if (found := find(library, key))}
    if len(chosen) < len(keys):
        parts.show("notice", text="This link names a trial that cannot be found in this store.")
    for owner, _ in chosen.values():
        parts.stop_if_imported(owner)
    if results.hidden or not results.kind.recorded:
        why = "blind" if results.hidden else "imported"
        parts.show("note", text=f"{results.campaign.name} is {why}, so it has no trials to add.")
    offered = chosen | here
    short = abridged(trial.candidate for _, trial in offered.values())
    # Streamlit knows an option by its label alone. So each has its campaign's id.
    labels = {
        key: f"{short[trial.candidate]}, trial {trial.number} of "
        f"{short_title(owner.campaign)}: {outcome(trial)}"
        for key, (owner, trial) in offered.items()
    }

    def picked(keys: list[str]) -> None:
        go("trials", ",".join(keys) or "none", ["t"])

    st.multiselect(
        f"Up to {MOST_TRIALS} trials. Change the campaign to add some of another",
        labels,
        list(chosen),
        format_func=labels.__getitem__,
        max_selections=MOST_TRIALS,
        select_all=False,
        **bound("trials", list(chosen), picked, labels),
    )
    return list(chosen.values())


def switch_mode(results: Results) -> bool:
    """Whether the viewer picks trials freely. Turning it on starts from the block on show."""

    def switched(free: bool) -> None:
        shown = st.session_state.get("shown", [])[:MOST_TRIALS]
        go("trials", (",".join(shown) or "none") if free else None)

    blocked = any(trial.block for trial in playable(results))
    on = "trials" in st.query_params or not blocked
    changes = bound("free", on, switched)
    return switches.toggle("Pick any trials", on, disabled=not blocked, **changes)


library = Library.current()
left, middle, cameras, joints, right = st.columns(
    [3, 3, 1.7, 1.9, 2.6], vertical_alignment="bottom"
)
switches = right.container(gap=None)
with left:
    first = st.query_params.get("trials", "").split(",")[0].rpartition(":")[0]
    if first in library.ids and "campaign" not in st.query_params:
        st.session_state["campaign"] = first  # in place of the newest, which the link does not name
    chosen = parts.choose_campaign(library)
results = parts.read(library, chosen)
if "trials" not in st.query_params:  # otherwise this campaign only offers more of them
    parts.stop_if_hidden(results)
    parts.stop_if_imported(results)
    if not results.ended:
        parts.give_up("No trial of this campaign has ended yet.")
if switch_mode(results):
    shown = choose_trials(library, results)
else:
    shown = [(results, trial) for trial in choose_block(results)]
st.session_state["shown"] = [f"{owner.campaign.id}:{trial.number}" for owner, trial in shown]

if shown:
    owners = dict.fromkeys(owner for owner, _ in shown)
    takes = [
        Take(
            owner,
            trial,
            library.colours(owner)[trial.candidate],
            f"{short_title(owner.campaign)}, " if len(owners) > 1 else "",
        )
        for owner, trial in shown
    ]
    names = {name: name for take in takes for name in take.cameras}
    with cameras:
        camera = choose("Camera", "camera", names) if names else ""
    with joints:
        channel = choose_channel(takes)
    play([take.tile(camera) for take in takes], [take.lane(channel) for take in takes])
    parts.show("note", text=" ".join(dict.fromkeys(c for owner in owners for c in owner.origins)))
