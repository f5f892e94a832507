"""The tables that say how far a campaign can be trusted, and how to repeat it."""

import shlex
from collections.abc import Iterator, Mapping
from pathlib import PurePath

from eva.core.text import redact
from eva.design.protocol_file import dump_protocol
from eva.publish.report.formats import when
from eva.publish.report.tables import TextTable, formatted
from eva.results.entrants import weights_names
from eva.results.results import Results
from eva.results.wording import counted
from eva.scoring.second_rating import compare_raters, second_opinion
from eva.scoring.signing import public_names
from eva.store import events
from eva.store.weights import weights_ids


def audit(results: Results) -> TextTable:
    if all(second_opinion(t) is None for t in results.ended if t.status == "scored"):
        return TextTable("Second rating", [])
    found = compare_raters(results.campaign)
    row = {
        "rated": found.rated,
        "differ_on_success": found.success_conflicts / found.rated,
        "differ_on_score": len(found.conflicts),
        "kappa": found.kappa,
    }
    columns = {
        "Rated twice": "{rated}",
        "Differ on success": "{differ_on_success:.0%}",
        "Differ on score": "{differ_on_score}",
        "Cohen's kappa": "{kappa:.2f}",
    }
    note = f"With the second scores, the result {'holds' if found.verdict_holds else 'changes'}."
    note = "" if found.verdict_holds is None else note
    return formatted("Second rating", [row], columns, note, words=0)


def weights(results: Results) -> TextTable:
    ids = weights_ids(results.campaign)
    names = weights_names([results.campaign])
    data = [
        {
            "candidate": figures.name,
            "weights": ids[figures.name],
            "name": names.get(ids[figures.name]),
        }
        for figures in results.candidates
        if figures.name in ids
    ]
    columns = {"Candidate": "{candidate}", "Weights": "{weights}", "Best known as": "{name}"}
    return formatted(
        "Weights", data, columns, "The id is the same wherever they have run.", words=3
    )


def amendments(results: Results) -> TextTable:
    changes = sorted([*_design_changes(results), *_corrections(results)])
    rows = [{"When": when(at), "What": text} for at, text in changes]
    return TextTable("Amendments", rows, "" if rows else "Nothing was amended.", words=2)


def repeat(results: Results, *, shared: bool = False) -> TextTable:
    """What is `shared` does not say where the store lies on this computer."""
    campaign, protocol = results.campaign, results.design.protocol
    facts = {
        "Campaign": campaign.id,
        "Started": when(campaign.header["created"]),
        "eva": campaign.header["eva_version"],
        "Seed": str(protocol.seed),
    }
    rows = [{"Item": item, "Value": value} for item, value in facts.items()]
    if campaign.kind.scheduled and any(c.was_an_object for c in results.design.candidates.values()):
        note = (
            "Its candidates were Python objects. Call eva.evaluate with them again, and with "
            f'seed={protocol.seed} and resume="never".'
        )
        return TextTable("To repeat it", rows, note, words=2)
    rows.append({"Item": "Run as", "Value": redact(campaign.header["command"])})
    if shared:
        argument = f'campaign="${{EVA_STORE:-eva-runs}}"/{shlex.quote(campaign.id)}/protocol.yaml'
    else:
        argument = shlex.quote(f"campaign={campaign.path / 'protocol.yaml'}")
    command = f"eva-campaign {argument} resume=never" if campaign.kind.scheduled else ""
    return TextTable("To repeat it", rows, words=2, command=command)


def shared_protocol(results: Results) -> str:
    contents = results.design.as_protocol()
    for condition in contents.get("conditions", ()):
        if condition.get("picture"):  # eva made its path absolute
            condition["picture"] = PurePath(condition["picture"]).name
    return dump_protocol(contents)


def judgement(event: events.Rating, stand_ins: Mapping[str, str] | None = None) -> str:
    """One entry of a trial's history. `stand_ins` replace raters' logins."""
    match event:
        case events.Scored():
            what, reason = f"scored {event.reached}", event.reason
        case events.Voided():
            what, reason = f"voided ({event.cause})", event.reason
        case events.Audited():
            what, reason = f"rated {event.reached} in an audit", None
    details = {" by ": (stand_ins or {}).get(event.by, event.by), ": ": reason}
    return what + "".join(f"{joint}{text}" for joint, text in details.items() if text)


def _design_changes(results: Results) -> Iterator[tuple[str, str]]:
    seen = set()
    for event in results.ledger.events:
        match event:
            case events.Extended(blocks=budget, block=block):
                yield event.at, f"The budget grew to {counted(budget, 'block')} at block {block}."
            case events.Joined(candidate=name, block=block):
                yield event.at, f"{name} joined at block {block}."
            case events.Unblinded(where=where, trials=trials):
                yield event.at, f"It was unblinded in {where} after {counted(trials, 'trial')}."
            case events.Connected(candidate=name) if name in seen:
                yield event.at, f"The handshake of {name} changed."
            case events.Connected(candidate=name):
                seen.add(name)


def _corrections(results: Results) -> Iterator[tuple[str, str]]:
    """A trial's first score is no correction, and only a correction needs a reason."""
    stand_ins = public_names(results.campaign)
    for trial in results.ended:
        binding = (event for event in trial.history if not isinstance(event, events.Audited))
        for place, event in enumerate(binding):
            if place or event.reason or isinstance(event, events.Voided):
                what = judgement(event, stand_ins)
                yield event.at, f"Trial {trial.number} ({trial.candidate}) was {what}"
