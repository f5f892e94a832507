"""A whole night, end to end and in real time, over ZMQ.

    python -m benchmarks.night FOLDER [--scored 8] [--blocks 20]

A person scores some blocks, and `eva judge train` learns from them. Then a campaign runs with
nobody there, and a policy puts the cube back. Its audits are scored in Chromium. The person is
scripted from the simulator's truth, which eva never sees. It needs the classifier extra, and takes
about 35 seconds a block. Exits with code 1 unless the verdict is the truth's.
"""

import argparse
import subprocess
import sys
from pathlib import Path

import yaml
from playwright.sync_api import sync_playwright

import eva
from benchmarks.night_lab import RATE_HZ, RESET_S, lab
from benchmarks.processes import chromium, program
from eva.core.shipped import shipped
from eva.design.sweep import plan_jobs
from eva.results.outcomes import Outcome, compare_blocks
from eva.scoring.scores import score_trial, waiting
from eva.store import events

RIG = ("robot=piper_single", "robot.cameras.cam_wrist.enabled=false")
MOST_PAUSES = 3  # each is resumed at once, and counted


def run(name, *arguments):
    subprocess.run([program(name), *arguments], check=True, stdin=subprocess.DEVNULL)


def campaign_keys(folder, table, node, addresses):
    protocol = yaml.safe_load((shipped("campaigns") / "pick_place.yaml").read_text())
    del protocol["scene"]
    start = table.robot.to_native([*table.cell.ready, 1]).tolist()
    policy = {"option": "openpi", "rate_hz": RATE_HZ}
    protocol |= {"time_limit_s": 6, "endpoint": "success", "start_pose": {"arm": start}}
    protocol["candidates"] = {
        name: {"policy": policy | {"address": addresses[name]}} for name in ("sloppy", "steady")
    }
    (folder / "tray.yaml").write_text(yaml.safe_dump(protocol))
    return [
        *(f"campaign={folder / 'tray.yaml'}", f"store={folder}", "operator=none", *RIG),
        *("transport=zmq", f"transport.observation_port={node.observation_port}"),
        *(f"transport.command_port={node.command_port}", "mlflow.uri=none"),
        *("guard.max_age_s=3", "guard.max_frozen_s=3"),  # the lab shares its cores with eva
        "guard.max_stall_s=3",
        *("reset=policy", "reset.instruction=put the cube back", f"reset.time_limit_s={RESET_S}"),
        *(f"reset.policy.address={addresses['reset']}", f"reset.policy.rate_hz={RATE_HZ}"),
        *("reset.strategy.option=sync", f"reset.strategy.execute_ticks={RESET_S * RATE_HZ}"),
    ]


def true_marks(table, trial):
    return [mark for mark in table.truth[trial.seed] if mark < trial.duration_s]


def score_all(table, campaign):
    for trial in waiting(campaign, everything=True):
        marks = true_marks(table, trial)
        score_trial(campaign, trial, len(marks), "script", marks_s=marks)


def audit_in_chromium(table, campaign):
    """Watch each drawn trial at 4x, and press each milestone's key when it comes."""
    argv = [program("eva"), "score", "--web", "--by=script", f"--store={campaign.root}"]
    with subprocess.Popen(argv, stdout=subprocess.PIPE, text=True) as server:
        with sync_playwright() as playwright:
            page = playwright.chromium.launch(executable_path=chromium()).new_page()
            page.goto(server.stdout.readline().split()[-1])
            presses = []

            def press(key):
                presses.append(key)
                page.keyboard.press(key, delay=50)

            page.wait_for_selector("video")
            press("ArrowUp"), press("ArrowUp")
            while (title := page.inner_text("#title")) != "eva":
                marks = true_marks(table, campaign.ledger.trials[int(title.split()[1])])
                for count, mark in enumerate(marks, 1):
                    page.wait_for_function(
                        "t => { const v = document.querySelector('video');"
                        "return v.ended || v.currentTime >= t }",
                        arg=mark,
                    )
                    press(str(count))
                if len(marks) < 3:
                    page.wait_for_function("() => document.querySelector('video').ended")
                    page.wait_for_selector("#confirm:enabled")
                press("Enter")
                page.locator(f"#title:text-is('{title}')").wait_for(state="detached")
            press("Enter")
            server.communicate()
    return len(presses)


def attended(table, results):
    """The truth's verdict, and the fewest presses with which an operator would have reached it."""
    outcomes, presses = [], []
    for trial in (trial for trial in results.ended if trial.status != "void"):
        reached = len(true_marks(table, trial))
        task = results.plan.tasks[trial.condition]
        outcomes.append(Outcome(trial.candidate, reached == 3, reached / 3, trial.block, task=task))
        presses.append((trial.block, 3 + reached))  # start, each mark, end and confirm
    (pair,) = compare_blocks(outcomes, results.plan).pairs
    needed = [count for block, count in presses if block <= (pair.block or 1e9)]
    return pair, len(needed), sum(needed)


def main(folder, scored, blocks):
    folder.mkdir(parents=True, exist_ok=True)
    robot, judge = plan_jobs(RIG)[0].design.robot, folder / "judge.json"
    with lab(robot) as (table, node, addresses):
        keys = campaign_keys(folder, table, node, addresses)
        if not judge.exists():
            run("eva-campaign", *keys, "name=day", f"blocks={scored}", "seed=1")
            score_all(table, eva.load("day", folder).campaign)
            run("eva", "judge", "train", "day", f"--out={judge}", f"--store={folder}")
        classifier = "judge=classifier", f"judge.path={judge}"
        night = [program("eva-campaign"), *keys, "name=night", f"blocks={blocks}", *classifier]
        for pauses in range(MOST_PAUSES + 1):
            resume = eva.load("night", folder).campaign.id if pauses else "never"
            if not subprocess.run([*night, "seed=2", f"resume={resume}"]).returncode:
                break
    presses = audit_in_chromium(table, eva.load("night", folder).campaign)
    results = eva.load("night", folder)
    audited = sum(trial.status == "scored" for trial in results.ended)
    truth, trials, attended_presses = attended(table, results)
    print(f"\n{results.verdict}\n{' '.join(results.caveats)}")
    print(f"The night: {results.pairs}. The truth: {truth.winner}, at block {truth.block}.")
    print(f"Pauses: {len(results.ledger.of_kind(events.PausedRun))}.")
    print(f"Resets that failed: {len(results.ledger.of_kind(events.ResetFailed))}.")
    print(f"Auditing {audited} trials took {presses} presses.")
    print(f"Attending {trials} trials would take {attended_presses}, and as many resets by hand.")
    score_all(table, results.campaign)
    run("eva", "judge", "check", "night", *classifier, f"--store={folder}")
    return truth.winner is not None and results.pairs[0]["winner"] == truth.winner


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a second run there reuses the judge")
    parser.add_argument("--scored", type=int, default=8, help="blocks to train the judge on")
    parser.add_argument("--blocks", type=int, default=20)
    given = parser.parse_args()
    sys.exit(0 if main(given.folder.resolve(), given.scored, given.blocks) else 1)
