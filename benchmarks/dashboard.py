"""How long each page of the dashboard takes in Chromium, with 10,000 trials in the store.

    python -m benchmarks.dashboard [--trials 10000]

The trials lie in many campaigns, and then all in one. Their scores are random, and each has the
files of a real simulated trial. A page counts as shown when its script has ended, every chart is
drawn and every video has a frame. Exits with code 1 if a page takes 2 s once the server is warm.
"""

import argparse
import json
import random
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
from playwright.sync_api import Page, sync_playwright

from benchmarks.processes import chromium
from eva.store.campaign import Campaign
from eva.store.store import Store

TARGET_S = 2.0
REPEATS = 3
BIN = Path(sys.executable).parent
PAGES = {  # something that only this page has
    "Campaigns": "th:has-text('Verdict')",
    "Results": ".verdict",
    "Side by side": "text=Pick any trials",
    "Trial": "text=The whole config",
    "History": "text=Plot against",
    "Leaderboard": "text=Campaigns with the task",
}
SHOWN = """() => document.querySelector('[data-test-script-state="notRunning"]')
    && !document.querySelector('[data-stale="true"]')
    && !document.querySelector('[data-testid="stVegaLiteChart"]:not(:has(svg))')
    && [...document.querySelectorAll('.st-key-player *')].every(({ shadowRoot }) =>
        [...shadowRoot?.querySelectorAll('video') ?? []].every(video => video.readyState > 1))"""


def simulate(folder: Path) -> Campaign:
    """One real block, whose files and log entries every other block borrows."""
    sweep = ["-m", "strategy=sync,async_blend,ensemble,rtc", "blocks=1", "stop_early=false"]
    argv = [BIN / "eva-campaign", *sweep, "seed=1", f"store={folder}"]
    subprocess.run(argv, check=True, capture_output=True)
    return Store(folder).find()


def imitate(model: Campaign, store: Store, blocks: int, chance: random.Random) -> None:
    design = model.header["design"]
    design = design | {"protocol": design["protocol"] | {"blocks": blocks}}
    campaign = store.create(model.name, "campaign", design, model.header["command"])
    events = [json.loads(line) for line in model.log_path.read_text().splitlines()]
    with campaign.log_path.open("w") as log:
        for block in range(1, blocks + 1):
            for event in (dict(event) for event in events if {"block", "trial"} & event.keys()):
                real = event.get("trial", 0)
                number = (block - 1) * len(model.ledger.trials) + real
                if event["event"] == "block_started":
                    event |= {"block": block, "budget": blocks}
                elif event["event"] == "trial_started":
                    event |= {"block": block, "trial": number}
                    campaign.trial_path(number).symlink_to(model.trial_path(real))
                else:
                    marks_s = sorted(
                        chance.uniform(0, 1.5) for _ in range(chance.choice([1, 3, 3]))
                    )
                    event |= {"trial": number, "reached": len(marks_s), "marks_s": marks_s}
                print(json.dumps(event), file=log)
    for number in model.ledger.trials:  # the server follows no link, so the first block is a copy
        campaign.trial_path(number).unlink()
        shutil.copytree(model.trial_path(number), campaign.trial_path(number))


def wait_for(page: Page, name: str) -> None:
    page.locator(PAGES[name]).first.wait_for()
    if name in ("Side by side", "Trial"):
        page.locator("video").first.wait_for()
    page.wait_for_function(SHOWN, polling=20)


def cpu_s() -> float:
    """Of the server and the browser."""
    return sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children(recursive=True))


def measure(page: Page, store: Store) -> dict[str, list[tuple[float, float]]]:
    """The wall and CPU time of each visit to each page. The very first opens the app."""
    visits: dict[str, list[tuple[float, float]]] = {name: [] for name in PAGES}
    argv = [BIN / "eva", "dashboard", "--port", "0", "--store", store.root]
    with subprocess.Popen(argv, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = re.findall(r"http://\S+", server.stdout.readline())[0]
            for name in [*PAGES] * (1 + REPEATS):
                spent, began = cpu_s(), time.perf_counter()
                if page.url.startswith(address):
                    page.get_by_test_id("stTopNavLink").get_by_text(name, exact=True).click()
                else:
                    page.goto(address)
                wait_for(page, name)
                visits[name].append((time.perf_counter() - began, cpu_s() - spent))
        finally:
            server.terminate()
    return visits


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--trials", type=int, default=10_000)
    trials, slowest = parser.parse_args().trials, 0.0
    print("| Store | Page | First visit (s) | Warm (s) | Warm, CPU (s) |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        model = simulate(Path(folder, "model"))
        browser = playwright.chromium.launch(executable_path=chromium())
        for campaigns, blocks in ((trials // 80, 20), (1, trials // 4)):
            store, chance = Store(Path(folder, str(blocks))), random.Random(0)
            for _ in range(campaigns):
                imitate(model, store, blocks, chance)
            page = browser.new_page(viewport={"width": 1440, "height": 1000})
            page.set_default_timeout(120_000)
            for name, (first, *warm) in measure(page, store).items():
                wall_s, spent_s = map(statistics.median, zip(*warm, strict=True))
                slowest = max(slowest, wall_s)
                shape = f"{campaigns} x {4 * blocks:,} trials"
                print(f"| {shape} | {name} | {first[0]:.1f} | {wall_s:.1f} | {spent_s:.1f} |")
            page.close()
    return int(slowest >= TARGET_S)


if __name__ == "__main__":
    sys.exit(main())
