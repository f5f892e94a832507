"""How often the leaderboard's intervals cover, and how long it takes."""

import tempfile
import time

import numpy as np

import eva
from eva.results.imported import ImportQuestion, arrange
from eva.results.imported_campaign import keep_imported
from eva.results.sheets import Record
from eva.stats.leaderboard import rate
from eva.store.store import Store

SKILLS = dict(zip("abcdef", (1.0, 0.6, 0.2, -0.2, -0.6, -1.0), strict=True))  # log-odds
CAMPAIGNS = ("abc", "bd", "ce", "ad", "ef", "def")
RUNS = 1000


def draw_blocks(random: np.random.Generator, size: int, easy: float) -> list[dict[str, bool]]:
    """Starts differ in difficulty. The last campaign, of the three weakest, is `easy`."""
    blocks = []
    for names in CAMPAIGNS:
        for ease in random.normal(easy if names == CAMPAIGNS[-1] else -0.5, 1, size):
            blocks.append({n: bool(random.logistic() < SKILLS[n] + ease) for n in names})
    return blocks


def coverage(size: int, easy: float, runs: int = RUNS) -> tuple[list[float], float]:
    """For each candidate, the share of intervals that hold its rating. Then that of the places."""
    random = np.random.default_rng(0)
    held, placed = np.zeros((runs, len(SKILLS))), []
    for run in range(runs):
        (group,) = rate(draw_blocks(random, size, easy))
        for each in group:
            place = list(SKILLS).index(each.name)
            held[run, place] = each.low <= SKILLS[each.name] <= each.high
            placed.append(each.best_rank <= place + 1 <= each.worst_rank)
    return held.mean(axis=0).tolist(), float(np.mean(placed))


def seconds(campaigns: int = 125, blocks: int = 40) -> float:
    """Of CPU time, from a store of pairs among 30 candidates to the report's JSON."""
    random = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        for number in range(campaigns):
            names = [f"policy-{n}" for n in random.choice(30, 2, replace=False)]
            records = [
                Record("", name, bool(random.random() < 0.5), str(block))
                for block in range(blocks)
                for name in names
            ]
            keep_imported(Store(folder), *arrange(records, ImportQuestion()), f"n{number}", "")
        began = time.process_time()
        eva.compare("*", store=folder).report(format="json")
        return time.process_time() - began


def main() -> None:
    for size, easy in ((10, -0.5), (10, 3), (40, -0.5), (40, 3)):
        held, placed = coverage(size, easy)
        print(
            f"{size} blocks, ease {easy}: {min(held):.1%} to {max(held):.1%}; places {placed:.1%}"
        )
    print(f"125 campaigns, 10,000 trials: {seconds():.2f} s")


if __name__ == "__main__":
    main()
