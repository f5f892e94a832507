"""What eva adds to a bare loop, and a race with lerobot-eval on PushT.

python -m benchmarks.environment_speed overhead
python -m benchmarks.environment_speed race [EPISODES [TRANSPORT...]]

The race needs the lerobot extra and `eva env install pusht`. Run them from the repository's root.
"""

import json
import multiprocessing
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import numpy as np
import psutil

from benchmarks import bare_loops
from benchmarks.processes import program
from eva.store.store import Store
from eva.transports.gym_installs import installed_python

REACHER = [
    *("transport=gym", "transport.id=Reacher-v5", "record.video=false"),
    *("policy=function", "policy.function=benchmarks.bare_loops:rest"),
]


def kind_of(command):
    hosts = {"checkpoint:Model": "model", "environment:EnvironmentHost": "environments"}
    return next((kind for host, kind in hosts.items() if host in " ".join(command)), "main")


def watched(argv, **environment):
    """Wall seconds, CPU seconds, and the peak of the process tree's proportional memory in MB.

    Also a function that gives the CPU seconds between two times of day, by kind of process.
    """
    began, peak, cpu_s, kinds, samples = time.monotonic(), 0, {}, {}, []
    with tempfile.TemporaryFile() as output:
        run = subprocess.Popen(argv, stdout=output, stderr=output, env=os.environ | environment)
        root = psutil.Process(run.pid)
        while run.poll() is None:
            with suppress(psutil.Error):
                tree = [root, *root.children(recursive=True)]
                cpu_s |= {each.pid: sum(each.cpu_times()[:2]) for each in tree}
                samples.append((time.time(), cpu_s.copy()))
                kinds |= {each.pid: kind_of(line) for each in tree if (line := each.cmdline())}
                peak = max(peak, sum(each.memory_full_info().pss for each in tree))
            time.sleep(0.5)
        output.seek(0)
        assert run.returncode == 0, output.read().decode()[-3000:]
    figures = {"wall_s": time.monotonic() - began, "cpu_s": sum(cpu_s.values()), "mb": peak / 1e6}

    def between(start, end):
        spent, times = Counter(), [at for at, _ in samples]
        for pid in cpu_s:
            before, after = np.interp([start, end], times, [at.get(pid, 0) for _, at in samples])
            spent[kinds.get(pid, "main")] += after - before
        parts = ", ".join(f"{kind} {seconds:.1f}" for kind, seconds in spent.items())
        return f"episodes {end - start:.1f} s, {spent.total():.1f} s of CPU ({parts})"

    return {key: round(value, 1) for key, value in figures.items()}, between


def cpu_s():
    kinds = resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN
    return sum(sum(resource.getrusage(kind)[:2]) for kind in kinds)


def echo(pipe):
    while pipe.recv_bytes():
        pipe.send_bytes(bytes(200))


def crossings_ms(steps=15000):
    """The floor of a step: to a thread and to a process, and back, with no work in either."""
    ours, theirs = multiprocessing.Pipe()
    process = multiprocessing.get_context("fork").Process(target=echo, args=(theirs,))
    began = cpu_s()
    process.start()
    with ThreadPoolExecutor(1) as thread:
        for _ in range(steps):
            ours.send_bytes(thread.submit(bytes, 40).result())
            ours.recv_bytes()
    ours.send_bytes(b"")
    process.join()
    return 1000 * (cpu_s() - began) / steps


def overhead():
    """CPU time, eva's and its environment's together, from three sizes of campaign."""
    print(f"Crossing to a thread and to a process takes {crossings_ms():.2f} ms")

    from benchmarks.published import trials_of

    def added(trials, steps):
        began = cpu_s()
        trials_of({}, *REACHER, f"transport.max_steps={steps}", blocks=trials)
        spent = cpu_s() - began
        return spent - bare_loops.reacher(trials, steps)

    added(1, 1)  # imports
    base, many, long = added(10, 10), added(160, 10), added(10, 1510)
    step_ms = 1000 * (long - base) / 15000
    print(f"eva adds {step_ms:.2f} ms to a step", end=", ")
    print(f"and {1000 * (many - base) / 150 - 10 * step_ms:.1f} ms to a trial")
    for extra in (["mlflow.uri=none"], []):
        with tempfile.TemporaryDirectory() as store:
            argv = [program("eva-campaign"), *REACHER, "blocks=60", f"store={store}", *extra]
            print("60 Reacher trials", *extra, watched(argv)[0])


def save_act(folder):
    """An untrained ACT of 12 M parameters, which runs 8 actions of each call."""
    import torch
    from lerobot.configs import FeatureType, PolicyFeature
    from lerobot.policies import get_policy_class, make_policy_config, make_pre_post_processors

    torch.manual_seed(0)
    config = make_policy_config(
        "act",
        input_features={
            "observation.state": PolicyFeature(FeatureType.STATE, (2,)),
            "observation.image": PolicyFeature(FeatureType.VISUAL, (3, 96, 96)),
        },
        output_features={"action": PolicyFeature(FeatureType.ACTION, (2,))},
        device="cpu",
        chunk_size=16,
        n_action_steps=8,
        dim_model=128,
        dim_feedforward=512,
        n_encoder_layers=2,
        use_vae=False,
        pretrained_backbone_weights=None,
    )
    place = {"mean": torch.full((2,), 256.0), "std": torch.full((2,), 100.0)}
    picture = {"mean": torch.full((3, 1, 1), 0.5), "std": torch.full((3, 1, 1), 0.2)}
    statistics = {"observation.state": place, "action": place, "observation.image": picture}
    processors = make_pre_post_processors(config, dataset_stats=statistics)
    for part in (get_policy_class("act")(config), *processors):
        part.save_pretrained(folder)


def with_pusht(folder):
    """A folder for PYTHONPATH, with what eva's own Python lacks of gym-pusht's."""
    (packages,) = installed_python("pusht").parents[1].glob("lib/*/site-packages")
    folder.mkdir()
    for name in ("gym_pusht", "pymunk", "pygame", "pygame.libs"):
        (folder / name).symlink_to(packages / name)
    return str(folder)


def race(episodes=50, *transports):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        subprocess.run(
            [sys.executable, "-m", __spec__.name, "save_act", folder / "act"], check=True
        )
        theirs, between = watched(
            [
                *(program("lerobot-eval"), f"--policy.path={folder / 'act'}", "--env.type=pusht"),
                *(f"--eval.n_episodes={episodes}", f"--eval.batch_size={episodes}"),
                *("--eval.use_async_envs=false", "--seed=1000", f"--output_dir={folder / 'out'}"),
            ],
            PYTHONPATH=with_pusht(folder / "path"),
        )
        report = json.loads((folder / "out" / "eval_info.json").read_text())
        end = (folder / "out" / "eval_info.json").stat().st_mtime
        print("lerobot-eval", theirs, between(end - report["overall"]["eval_s"], end), flush=True)
        rewards = report["per_task"][0]["metrics"]["sum_rewards"]
        for transport in transports or ("pusht", "pusht_quick"):
            enter_race(folder, transport, rewards)
        floor(folder / "act", len(rewards))


def floor(checkpoint, episodes, batch=6):
    """The CPU time of the race's model and environment, each alone in a bare loop."""
    import torch

    from eva.node.hosts.checkpoint import Model

    torch.set_num_threads(1)
    model = Model()
    model.load(str(checkpoint), "cpu", "exp", 10.0)
    state, picture = np.zeros(2, np.float32), np.zeros((96, 96, 3), np.uint8)
    frame = {"observation.state": state, "observation.image": picture}
    began = time.process_time()
    for _ in range(episodes * 38 // batch):  # 300 steps, 8 to a call
        model.predict_batch([[frame]] * batch, [""] * batch)
    model_s = time.process_time() - began
    environment_s = bare_loops.call(installed_python("pusht"), "pusht_cpu_s", episodes, 10)
    print(f"floor: {model_s:.1f} s of CPU in the model, {environment_s:.1f} in the environment")


def enter_race(folder, transport, rewards):
    ours, between = watched(
        [
            *(program("eva-campaign"), "campaign=pusht", f"transport={transport}"),
            *("record.video=later", "record.first_blocks=10"),  # lerobot-eval films ten
            *("policy=lerobot", f"policy.path={folder / 'act'}"),
            *(f"blocks={len(rewards)}", f"store={folder / transport}"),
        ]
    )
    ledger = Store(folder / transport).find().ledger
    opened, finished = (
        next(datetime.fromisoformat(event.at) for event in ledger.events if event.event == kind)
        for kind in ("opened", "finished")
    )
    gap = max(
        abs(trial.metrics["total_reward"] - rewards[trial.scene_seed - 1000])
        for trial in ledger.trials.values()
    )
    print("eva", transport, ours, between(opened.timestamp(), finished.timestamp()), end="; ")
    print(f"rewards differ by at most {gap:.1g}", flush=True)


if __name__ == "__main__":
    {each.__name__: each for each in (overhead, race, save_act)}[sys.argv[1]](*sys.argv[2:])
