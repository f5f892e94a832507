"""How often the camera check catches a change, and how often it flags a rig that has none.

python -m benchmarks.cameras [--trials 500] [--changes 90] [--dataset FOLDER] [real] [sim]

Every pair of pictures differs in its objects, light and noise. Real frames are moved by warping
them, and the simulator's cameras are really turned or slid. Times are CPU time.
"""

import argparse
import time
from collections import Counter
from itertools import combinations
from pathlib import Path

import numpy as np
import PIL.Image
import PIL.ImageFilter

from eva.stats.cameras import compare_cameras
from tests.moved_cameras import CAMERAS, RecordedRig, SimulatedRig, compressed, exposed

DATASET = Path(__file__).resolve().parents[2] / "shared/data/datasets/agilex_v21"
REUSED = 3  # each unchanged scene meets so many of the references, since making one is slow


def anywhere(rng):
    return np.exp(2j * np.pi * rng.random())


MOTIONS = {
    "shift of 5 px": lambda rng: {"shift": 5 * anywhere(rng)},
    "turn of 0.5°": lambda rng: {"roll_deg": rng.choice([-0.5, 0.5])},
    "shift of 40 px": lambda rng: {"shift": 40 * anywhere(rng)},
    "shift of 120 px": lambda rng: {"shift": 120 * anywhere(rng)},
    "turn of 8°": lambda rng: {"roll_deg": rng.choice([-8, 8])},
}
SLIDE = {"slide of 1 cm": lambda rng: {"slide_m": 0.01 * anywhere(rng)}}


def taken(rig, rng, cameras=CAMERAS, light=None, **motion):
    pictures = rig.pictures(rng, cameras, **motion)
    return {name: compressed(exposed(each, rng, light)) for name, each in pictures.items()}


def outcome(drift):
    return "+".join(drift.faults) + "!" * drift.large or ("unknown" if drift.unknown else "fine")


def unchanged(rig, references, rng, trials):
    flagged, swaps, caught, seconds = 0, 0, 0, []
    counts = {name: Counter() for name in CAMERAS}
    for trial in range(trials):
        reference = references[trial % len(references)]
        if trial % REUSED == 0:
            pictures = taken(rig, rng)
        began = time.process_time()
        found = compare_cameras(reference, pictures, familiar=CAMERAS)
        seconds.append((time.process_time() - began) / len(CAMERAS))
        flagged += any(drift.faults for drift in found.values())
        for name, drift in found.items():
            counts[name][outcome(drift)] += 1
        if trial % 10 == 0:
            a, b = list(combinations(CAMERAS, 2))[swaps % 3]
            found = compare_cameras(reference, pictures | {a: pictures[b], b: pictures[a]})
            swaps, caught = swaps + 1, caught + (found[a].shows == b or found[b].shows == a)
    print(f"  unchanged: {flagged} of {trials} trials flagged", *table(counts), sep="\n")
    print(f"  swaps: {caught} of {swaps} named")
    print(f"  a camera: median {1000 * np.median(seconds):.0f} ms, most {1000 * max(seconds):.0f}")


def changed(label, take, references, count):
    counts = {name: Counter() for name in CAMERAS}
    for n in range(count):
        name = CAMERAS[n % len(CAMERAS)]
        reference = {name: references[n // 3 % len(references)][name]}
        found = compare_cameras(reference, take(name), familiar=CAMERAS)
        counts[name][outcome(found[name])] += 1
    print(f"  {label}:", *table(counts), sep="\n", flush=True)


def table(counts):
    return [f"    {name:16} {dict(each.most_common())}" for name, each in counts.items()]


def blurred(pictures):
    lens = PIL.ImageFilter.GaussianBlur(4)
    return {name: np.asarray(PIL.Image.fromarray(p).filter(lens)) for name, p in pictures.items()}


def measure(rig, motions, flags):
    rng = np.random.default_rng(flags.seed)
    references = [taken(rig, rng, light=1) for _ in range(min(10, flags.changes // 3))]
    unchanged(rig, references, rng, flags.trials)
    for n, (label, draw) in enumerate(motions.items()):
        count = flags.changes if n < 2 else flags.changes // 6
        changed(label, lambda name, d=draw: taken(rig, rng, [name], **d(rng)), references, count)
    count = flags.changes // 6
    changed("light of 30%", lambda name: taken(rig, rng, [name], light=0.3), references, count)
    changed("blur of 4 px", lambda name: blurred(taken(rig, rng, [name])), references, count)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rigs", nargs="*", default=["real", "sim"])
    parser.add_argument("--trials", type=int, default=500)
    parser.add_argument("--changes", type=int, default=90)
    parser.add_argument("--dataset", type=Path, default=DATASET)
    parser.add_argument("--seed", type=int, default=1)
    flags = parser.parse_args()
    print("A change that is large is marked with !")
    if "real" in flags.rigs:
        print("Real frames")
        measure(RecordedRig(flags.dataset), MOTIONS, flags)
    if "sim" in flags.rigs:
        print("The simulator")
        measure(SimulatedRig(), MOTIONS | SLIDE, flags)
