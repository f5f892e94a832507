"""Other people's numbers, through eva and through a bare loop in the same run.

python -m benchmarks.published fetch WEIGHTS.npz [EPISODES]
python -m benchmarks.published metaworld [GOALS]
python -m benchmarks.published latency [GOALS]
python -m benchmarks.published libero

Each needs its `eva env install`. Run them from the repository's root.
"""

import sys
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

import numpy as np
import yaml
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

import eva
from benchmarks import bare_loops
from eva.node import wire
from eva.policies.inputs import fit
from eva.transports.gym_installs import installed_python

QUIET = {"mlflow": {"uri": "none"}, "record": {"video": False}, "stop_early": False}
STUDIED = ("pick-place-v3", "push-v3")
STRATEGIES = ("sync", "naive_async", "async_blend", "ensemble")  # the experts cannot do RTC


def trials_of(candidates, *overrides, **keys):
    """Run a campaign, and leave out the views that `eva.evaluate` would go on to make."""
    from eva.campaign.run import run_campaign
    from eva.core.display import Display
    from eva.design.overrides import as_overrides
    from eva.design.sweep import plan_jobs

    with tempfile.TemporaryDirectory() as store:
        arguments = [*overrides, *as_overrides(QUIET | keys | {"store": store})]
        for name, settings in candidates.items():
            arguments += as_overrides(settings, f"candidates.{name}.")
        (job,) = plan_jobs(arguments, multirun=True)
        end = run_campaign(job, Display())
        assert end.paused is None, end.paused
        return eva.Results(end.campaign).trials


def expert(**settings):
    return {
        "policy": "function",
        "policy.factory": "benchmarks.bare_loops:experts",
        "policy.python": str(installed_python("metaworld")),
        **settings,
    }


def fetch(weights, episodes=3000):
    agent = {"policy": "function", "policy.factory": "benchmarks.bare_loops:Tqc"}
    trials = trials_of(
        {"tqc": agent | {"policy.args.path": weights}},
        "transport=gym",
        "transport.id=gymnasium_robotics:FetchReach-v4",
        "transport.installed=gymnasium_robotics",
        blocks=int(episodes),
        first_seed=0,
    )
    returns = trials.sort_values("scene_seed")["total_reward"].to_numpy()
    python, checked = installed_python("gymnasium_robotics"), min(100, len(returns))
    bare = [episode[0] for episode in bare_loops.call(python, "fetch", weights, checked)]
    print(f"{len(returns)} episodes: mean return {returns.mean():.3f}, SD {returns.std():.3f}")
    print(f"{(returns[:checked] == bare).sum()} of the first {checked} equal a bare loop's")


def metaworld(goals=50):
    trials = trials_of({"experts": expert()}, campaign="metaworld_mt50", blocks=50 * int(goals))
    print(f"{trials['success'].sum()} of {len(trials)} succeeded", flush=True)
    wanted = {task: list(range(int(goals))) for task in trials["condition"]}
    bare = bare_loops.call(installed_python("metaworld"), "metaworld", wanted)
    same = sum(
        bare[f"{row.condition} {row.scene_seed}"] == [row.total_reward, row.success, row.frames]
        for row in trials.itertuples()
    )
    print(f"{same} equal a bare loop's in reward, success and steps")


def latency(goals=20):
    """Each expert's action stands for a chunk of 40 rows, of which 4 are run."""
    protocol = yaml.safe_load(bare_loops.PROTOCOL.read_text(encoding="utf-8"))
    protocol["conditions"] = [each for each in protocol["conditions"] if each["name"] in STUDIED]
    shared = {"policy.args.rows": 40, "policy.execute_ticks": 4}
    candidates = {
        f"{strategy} {ms}": expert(strategy=strategy, **shared, **{"policy.latency_ms": ms})
        for strategy in STRATEGIES
        for ms in (0, 50, 100, 200)
    }
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "study.yaml").write_text(yaml.safe_dump(protocol))
        blocks = len(STUDIED) * int(goals)
        trials = trials_of(candidates, campaign=f"{folder}/study.yaml", blocks=blocks)
    trials["ms"] = [int(name.split()[1]) for name in trials["candidate"]]
    print(trials.pivot_table("success", ["condition", "strategy"], "ms", aggfunc="sum"))


def libero():
    """Two candidates behind one scripted openpi server, beside LIBERO drawing for itself."""
    action, requests = [0.3, -0.2, -0.3, 0.0, 0.0, 0.1, 1.0], []

    def attend(client):
        client.send(wire.pack({}))
        with suppress(ConnectionClosed):
            for message in client:
                requests.append(wire.unpack(message))
                client.send(wire.pack({"actions": np.tile(action, (10, 1))}))

    with serve(attend, "127.0.0.1", 0, max_size=None) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"ws://127.0.0.1:{server.socket.getsockname()[1]}"
        served = {"policy": "openpi_libero", "policy.address": address}
        candidates = {name: served | {"policy.label": name} for name in "ab"}
        keys = {"blocks": 1, "time_limit_s": 0.5, "first_seed": 3, "workers": 1}
        trial = trials_of(candidates, campaign="libero_spatial", **keys).iloc[0]
    protocol = yaml.safe_load(bare_loops.PROTOCOL.with_name("libero_spatial.yaml").read_text())
    (scene,) = (c["scene"] for c in protocol["conditions"] if c["name"] == trial["condition"])
    with tempfile.TemporaryDirectory() as folder:
        arguments = *scene["kwargs"].values(), 3, [action] * 5, f"{folder}/seen.npz"
        bare_loops.call(installed_python("libero"), "libero", *arguments)
        seen = dict(np.load(f"{folder}/seen.npz"))
    for place, request in enumerate(requests[-4:]):
        step = 5 * (place % 2)
        wanted = {f"observation/{key}": values[step] for key, values in seen.items()}
        wanted = {k: fit(v, (224, 224), "pad") if v.ndim == 3 else v for k, v in wanted.items()}
        assert request.keys() == {*wanted, "prompt"} and request["prompt"] == trial["instruction"]
        gaps = {key: abs(request[key].astype(float) - wanted[key]).max() for key in wanted}
        print(f"trial {place // 2 + 1}, step {step}: largest differences {gaps}")


if __name__ == "__main__":
    {each.__name__: each for each in (fetch, metaworld, latency, libero)}[sys.argv[1]](
        *sys.argv[2:]
    )
