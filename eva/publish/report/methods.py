"""A paragraph that says what was done, from the campaign's design and log."""

from collections.abc import Iterator

from eva.publish.report.formats import span
from eva.results.results import Results
from eva.results.wording import MOST_NAMES, counted, listed
from eva.stats.comparison import TIME_MARGIN
from eva.store import events

ENDPOINTS = {
    "success": "success",
    "progress": "which candidate reached more milestones",
    "progress_then_time": "which candidate reached more milestones or, if both succeeded, "
    f"finished more than {TIME_MARGIN:.0%} sooner (with no win for one that succeeded less often)",
    "mean_score": "the mean share of milestones reached",
    "total_reward": "which candidate earned the greater total reward (a trial that its policy "
    "broke off lost)",
}


def methods(results: Results) -> str:
    plan = results.plan
    sentences = [
        *(_imported(results) if not results.kind.recorded else _ran(results)),
        *_tested(results),
    ]
    if plan.precision:
        sentences.append(
            f"Trials ran until the success rate was known to {100 * plan.precision:g} points, by "
            "a 95% fixed-width sequential interval (Frey, 2010)."
        )
    elif results.has_success and plan.rounds:
        sentences.append("Success rates are given with 95% Clopper-Pearson intervals.")
    elif results.has_success:
        sentences.append("Success rates are given with 95% Wilson intervals.")
    return " ".join(sentences)


def _imported(results: Results) -> Iterator[str]:
    yield (
        f"We analysed {counted(len(results.ended), 'trial')} of {listed(results.names)}, "
        f"recorded elsewhere, with eva {results.campaign.header['eva_version']}."
    )
    if results.plan.paired:
        yield f"They were paired into {counted(results.plan.budget, 'block')} by block or seed."
        yield "A start that a candidate lacked counted as a failure against its own claim."
    else:
        yield "They were neither paired nor randomised."


def _ran(results: Results) -> Iterator[str]:
    plan, ledger = results.plan, results.ledger
    where = "in simulation" if results.campaign.simulated else "on hardware"
    tasks = listed([f"\u201c{task}\u201d" for task in results.instructions], MOST_NAMES)
    yield (
        f"We evaluated {listed(results.names)} on {tasks}, "
        f"{where} ({results.design.body.name}), "
        f"with eva {results.campaign.header['eva_version']}."
    )
    if results.kind.compared:
        yield (
            "Trials ran in blocks: each remaining candidate ran once from the same start, in a "
            f"fresh random order. Starts came from {counted(len(plan.tasks), 'condition')}, taken "
            f"in shuffled passes (seed {results.design.protocol.seed}). Of a budget of "
            f"{counted(plan.budget, 'block')}, {len(ledger.blocks):,} ran, with "
            f"{counted(len(results.ended), 'trial')} in all."
        )
    if plan.rounds:
        yield (
            f"The first {counted(plan.screen_blocks, 'block')} screened the candidates by "
            f"successive halving, on {ENDPOINTS[plan.endpoint]}. Every rate and test comes from "
            f"the {counted(plan.rounds[-1].blocks, 'block')} planned after those."
        )
    yield from _rows_run(results)
    if plan.factors:
        yield f"The conditions crossed {listed(list(plan.factors))}, whose effects are exploratory."
    if ended := sorted(results.ended, key=lambda trial: trial.time_limit_s):
        whole = [trial for trial in ended if trial.status != "void"] or ended
        least, most = (span(whole[0], trial.time_limit_s, "g") for trial in (ended[0], ended[-1]))
        limit = most if least == most else f"{least.split()[0]} to {most}"
        if results.has_success:
            yield f"A trial succeeded if it reached every milestone, unaided, within {limit}."
        else:
            yield f"A trial lasted at most {limit}, and the environment reported no success."
    yield _scoring(results)
    if voids := sum(len(figures.voids) for figures in (*results.candidates, *results.screened)):
        yield (
            f"{counted(voids, 'attempt')} became void; one that came after motion counted as a "
            "failure against its own candidate's claim."
        )
    if ledger.of_kind(events.Extended):
        yield "The budget was raised after the campaign had begun."
    if late := [event.candidate for event in ledger.of_kind(events.Joined)]:
        yield f"{listed(late)} joined after it had begun."


def _rows_run(results: Results) -> Iterator[str]:
    alike: dict[tuple[int, int], list[str]] = {}
    for name in results.names:
        if (connected := results.ledger.handshakes.get(name)) and connected.rows:
            alike.setdefault(connected.rows, []).append(name)
    shares = [f"{run} of {of} for {listed(names)}" for (run, of), names in alike.items()]
    if shares:
        yield f"The actions run for each chunk that a policy returned were {'; '.join(shares)}."


def _scoring(results: Results) -> str:
    ledger = results.ledger
    rated = sum(any(isinstance(e, events.Scored) for e in t.history) for t in results.ended)
    judge = results.design.rig.options.get("judge")
    scorers = []
    if rated:
        scorers.append(f"a person ({counted(rated, 'trial')})")
    if unrated := sum(t.status == "scored" and not t.history for t in results.ended):
        own = {"sim": "the simulator", "environment": "the environment"}
        automatic = own.get(str(judge), f"an automatic judge, {judge}")
        scorers.append(f"{automatic} ({counted(unrated, 'trial')})")
    sentence = f"Scores came from {listed(scorers)}." if scorers else "No trial has a score."
    if results.audited:
        sentence += (
            f" An automatic judge, {judge}, answered for the trials that nobody attended. Blocks "
            "were drawn at random for the person's blind audit, and the test used the judge's "
            "contrasts as corrected by those audits (prediction-powered e-values, M = 2). Rates "
            "come from the person's scores alone."
        )
    if results.ended and all(trial.attended for trial in results.ended):
        looks = len(ledger.of_kind(events.Unblinded))
        sentence += " The operator's console hid which candidate was running"
        sentence += f"; standings were looked at {counted(looks, 'time')}." if looks else "."
    return sentence


def _tested(results: Results) -> Iterator[str]:
    plan = results.plan
    if not results.contests:
        return
    each = results.selected or "each candidate"
    pairs = f"{each} with {plan.baseline}" if plan.baseline else "every pair"
    if not plan.paired:
        yield (
            f"We compared {pairs} on success by Boschloo's exact test (Fisher's for large groups; "
            "Cochran-Mantel-Haenszel where the mix of tasks differed), two-sided, with Holm's "
            f"correction at alpha {plan.alpha:g}."
        )
        return
    yield (
        f"We compared {pairs} on {ENDPOINTS.get(plan.endpoint, plan.endpoint)}, block by block, "
        "with a sequential test by betting (Waudby-Smith and Ramdas, 2024). With Bonferroni's "
        f"correction over pairs, the chance of any false verdict is at most {results.risk:g} "
        "however often the result is looked at."
    )
    if plan.margin is not None:
        yield f"The test was for non-inferiority, with a margin of {100 * plan.margin:g} points."
        yield "A candidate that never succeeded could not pass."
    if plan.stop_early and results.audited:
        yield "Audits stopped once the result was known, which tends to inflate observed gaps."
    elif plan.stop_early:
        yield "A candidate stopped once its result was known, which tends to inflate observed gaps."
    if results.comparison.stop == "futile":
        yield "The campaign stopped when a verdict within its budget had become unlikely."
