"""The tables that say how far a campaign can be trusted, and how to repeat it."""

import shlex
from collections import Counter
from collections.abc import Iterator

from eva.campaign.scoring import compare_raters, second_opinion
from eva.core.text import redact
from eva.publish.results import Results
from eva.publish.sheets import Sheet
from eva.publish.wording import counted, shown, when
from eva.store.ledger import Event, Trial


def voids(results: Results) -> Sheet:
    def causes(trials: list[Trial]) -> str:
        counts = Counter(trial.void_cause or trial.ending for trial in trials).most_common()
        return ", ".join(f"{cause} ({count})" for cause, count in counts) or "-"

    if not any(figures.voids for figures in results.candidates):
        return Sheet("Voids", [], "No trial is void.")
    rows = [
        {
            "Candidate": figures.name,
            "Causes": causes(figures.voids),
            "Voids": str(len(figures.voids)),
        }
        for figures in results.candidates
    ]
    changes = [
        f"{pair.name} becomes {f'a verdict for {winner}' if winner else 'not separated'}"
        for pair, winner in results.changed_by_voids
    ]
    note = f"With each voided first attempt scored 0, {'; '.join(changes) or 'no result changes'}."
    return Sheet("Voids", rows, note * bool(results.pairs), words=2)


def audit(results: Results) -> Sheet:
    if all(second_opinion(t) is None for f in results.candidates for t in f.trials):
        return Sheet("Second rating", [])
    found = compare_raters(results.campaign)
    row = {
        "Rated twice": str(found.rated),
        "Differ on success": f"{found.success_conflicts / found.rated:.0%}",
        "Differ on score": str(len(found.conflicts)),
        "Cohen's kappa": shown(found.kappa, ".2f"),
    }
    note = f"With the second scores, the result {'holds' if found.verdict_holds else 'changes'}."
    return Sheet("Second rating", [row], note, words=0)


def amendments(results: Results) -> Sheet:
    changes = sorted([*_design_changes(results), *_corrections(results)])
    rows = [{"When": when(at), "What": text} for at, text in changes]
    return Sheet("Amendments", rows, "" if rows else "Nothing was amended.", words=2)


def repeat(results: Results) -> Sheet:
    campaign, protocol = results.campaign, results.design.protocol
    facts = {
        "Campaign": campaign.id,
        "Started": when(campaign.header["created"]),
        "eva": campaign.header["eva_version"],
        "Seed": str(protocol.seed),
        "Run as": redact(campaign.header["command"]),
    }
    rows = [{"Item": item, "Value": value} for item, value in facts.items()]
    argument = shlex.quote(f"campaign={campaign.path / 'protocol.yaml'}")
    command = f"eva-campaign {argument} resume=never" if results.scheduled else ""
    return Sheet("To repeat it", rows, words=2, command=command)


def judgement(event: Event) -> str:
    """One entry of a trial's history."""
    what = {
        "scored": f"scored {event.get('reached')}",
        "audited": f"rated {event.get('reached')} in an audit",
        "voided": f"voided ({event.get('cause')})",
    }[event["event"]]
    details = {" by ": event.get("by"), ": ": event.get("reason")}
    return what + "".join(f"{joint}{text}" for joint, text in details.items() if text)


def _design_changes(results: Results) -> Iterator[tuple[str, str]]:
    seen = set()
    for event in results.ledger.events:
        match event:
            case {"event": "extended", "blocks": budget, "block": block}:
                yield (
                    event["at"],
                    f"The budget grew to {counted(budget, 'block')} at block {block}.",
                )
            case {"event": "joined", "candidate": name, "block": block}:
                yield event["at"], f"{name} joined at block {block}."
            case {"event": "connected", "candidate": name} if name in seen:
                yield event["at"], f"The handshake of {name} changed."
            case {"event": "connected", "candidate": name}:
                seen.add(name)


def _corrections(results: Results) -> Iterator[tuple[str, str]]:
    """A trial's first score is no correction, and only a correction needs a reason."""
    for trial in results.trials:
        for place, event in enumerate(e for e in trial.history if e["event"] != "audited"):
            if place or "reason" in event or event["event"] == "voided":
                what = f"Trial {trial.number} ({trial.candidate}) was {judgement(event)}"
                yield event["at"], what
