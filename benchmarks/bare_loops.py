"""Other people's agents, and loops that run them with no eva in between.

It runs under each benchmark's own Python, which has no eva:

    PYTHON -m benchmarks.bare_loops NAME '[JSON arguments]'
"""

import json
import os
import re
import sys
import time
import warnings
import zlib
from functools import partial
from pathlib import Path

import numpy as np

PROTOCOL = Path(__file__).parents[1] / "campaigns" / "metaworld_mt50.yaml"
KEPT = []  # ManiSkill compiles its shaders anew once no environment is left


def play(env, act, seed, until_success=False):
    """One episode's total reward, success and steps."""
    observation, _ = env.reset(seed=seed)
    total, succeeded, steps, over = 0.0, False, 0, False
    while not over:
        observation, reward, terminated, truncated, info = env.step(act(observation, steps))
        total, steps = total + float(reward), steps + 1
        succeeded = succeeded or bool(info.get("is_success", info.get("success", False)))
        over = terminated or truncated or (until_success and succeeded)
    return [total, succeeded, steps]


class Tqc:
    """RL Baselines3 Zoo's agent for FetchReach, from a file of its weights."""

    def __init__(self, path):
        self.weights = dict(np.load(path))

    def reset(self):
        self.steps = 0

    def __call__(self, observation):
        self.steps += 1
        return self.act(observation["raw"], self.steps - 1)

    def act(self, raw, step):
        w = self.weights
        keys = ("achieved_goal", "desired_goal", "observation")
        x = np.concatenate([*(raw[key] for key in keys), [1 - step / 50]])
        x = np.clip((x - w["mean"]) / w["std"], -w["clip"], w["clip"])
        for layer in "01":
            x = np.maximum(w[f"w{layer}"] @ x + w[f"b{layer}"], 0)
        return np.tanh(w["w2"] @ x + w["b2"]).astype(np.float32)


def fetch(path, episodes):
    import gymnasium

    env, agent = gymnasium.make("gymnasium_robotics:FetchReach-v4"), Tqc(path)
    return [play(env, agent.act, seed) for seed in range(episodes)]


def experts(rows=1):
    """Meta-World's scripted experts as one policy, which repeats its action for some rows."""
    from metaworld.policies import ENV_POLICY_MAP

    warnings.simplefilter("ignore")  # they warn of each action that the environment clips
    pairs = re.findall(r"name: (\S+)\n +instruction: (.+)", PROTOCOL.read_text(encoding="utf-8"))
    by_instruction = {instruction: ENV_POLICY_MAP[task]() for task, instruction in pairs}

    def act(observation):
        action = by_instruction[observation["instruction"]].get_action(observation["raw"])
        return np.tile(action, (rows, 1))

    return act


def metaworld(goals_by_task):
    import metaworld
    from metaworld.policies import ENV_POLICY_MAP

    warnings.simplefilter("ignore")
    results = {}
    for task, goals in goals_by_task.items():
        benchmark, expert = metaworld.MT1(task, seed=42), ENV_POLICY_MAP[task]()
        env = benchmark.train_classes[task]()
        for goal in goals:
            env.set_task(benchmark.train_tasks[goal])
            episode = play(env, lambda seen, _, e=expert: e.get_action(seen), None, True)
            results[f"{task} {goal}"] = episode
    return results


def circling(raw, step):
    """For PushT: it sweeps round the middle, and so moves the block."""
    radius = 40 + raw["pixels"][::8, ::8].std()
    return np.float32([256 + radius * np.cos(step / 5), 256 + radius * np.sin(step / 5)])


class Circling:
    """The same, as a function for eva."""

    def reset(self):
        self.steps = 0

    def __call__(self, observation):
        self.steps += 1
        return circling({"pixels": observation["images"]["image"]}, self.steps - 1)


def pusht(seeds, steps):
    import gymnasium

    name = "gym_pusht:gym_pusht/PushT-v0"
    env = gymnasium.make(name, obs_type="pixels_agent_pos", max_episode_steps=steps)
    return [play(env, circling, seed) for seed in seeds]


def rest(observation):
    return [0.0, 0.0]


def reacher(episodes, steps):
    """The CPU seconds of some episodes."""
    import gymnasium

    env = gymnasium.make("Reacher-v5", max_episode_steps=steps, disable_env_checker=True)
    began = time.process_time()
    for seed in range(episodes):
        play(env, lambda *_: np.zeros(2, np.float32), seed)
    return time.process_time() - began


def pusht_cpu_s(episodes, filmed):
    """The CPU seconds of stepping, and of drawing each eighth step and all of the filmed ones."""
    import gymnasium

    name = "eva.node.hosts.environment_pusht:eva/PushT-v0"
    env = gymnasium.make(name, obs_type="pixels_agent_pos", disable_env_checker=True)

    def act(film, observation, step):
        if film or step % 8 == 0:
            env.render()
        return np.full(2, 256, np.float32)

    began = time.process_time()
    for seed in range(episodes):
        play(env, partial(act, seed < filmed), seed)
    return time.process_time() - began


def libero(suite, task, seed, actions, path):
    """What openpi's example sees before each action, drawn by LIBERO itself, into a .npz."""
    import pickle
    import zipfile

    os.environ["MUJOCO_GL"] = "egl"
    os.environ["LIBERO_CONFIG_PATH"] = str(Path(sys.prefix, "libero-config"))
    from libero.libero import get_libero_path
    from libero.libero.envs import OffScreenRenderEnv
    from robosuite.utils.transform_utils import quat2axisangle

    problem = Path(get_libero_path("bddl_files"), suite, f"{task}.bddl")
    stored = zipfile.ZipFile(Path(get_libero_path("init_states"), suite, f"{task}.pruned_init"))
    env = OffScreenRenderEnv(bddl_file_name=str(problem), camera_heights=256, camera_widths=256)
    env.seed(seed)
    env.reset()
    env.set_init_state(pickle.loads(stored.read("archive/data.pkl"))[seed])
    seen = [env.step(action)[0] for action in [[0.0] * 6 + [-1.0]] * 10 + actions][9:]
    np.savez(
        path,
        image=[each["agentview_image"][::-1, ::-1] for each in seen],
        wrist_image=[each["robot0_eye_in_hand_image"][::-1, ::-1] for each in seen],
        state=[
            [
                *each["robot0_eef_pos"],
                *quat2axisangle(each["robot0_eef_quat"]),
                *each["robot0_gripper_qpos"],
            ]
            for each in seen
        ],
    )


def lifting(raw, step):
    """For robosuite's Lift: over the cube, down, close and up."""
    offset = raw["cube_pos"] - raw["robot0_eef_pos"] + [0, 0, 0.08 * (step < 15)]
    move = [0, 0, 1] if step >= 38 else np.clip(20 * offset, -1, 1)
    return np.array([*move, 0, 0, 0, 1 if step >= 30 else -1])


def waving(width, raw, step):
    """Any error in the observation changes every later action."""
    return np.float32(0.6 * np.sin(step / 7 + np.arange(width) + np.ravel(raw)[:width]))


class Scripted:
    """The agent of a simulator, as a function for eva. It notes each third step's pictures."""

    def __init__(self, simulator):
        self.act, self.pictures = AGENTS[simulator], []

    def reset(self):
        self.steps = 0

    def __call__(self, observation):
        if self.steps == 2:
            self.pictures.append(digests(observation["images"].values()))
        self.steps += 1
        return self.act(observation["raw"], self.steps - 1)


def digests(pictures):
    return [zlib.crc32(np.asarray(picture).tobytes()) for picture in pictures]


def robosuite(task, seed, steps):
    """An episode, and the third step's pictures as robosuite itself takes them."""
    os.environ["MUJOCO_GL"] = "egl"
    import robosuite

    cameras = ["agentview", "robot0_eye_in_hand"]
    sizes = {"camera_names": cameras, "camera_heights": 84, "camera_widths": 84}
    env = robosuite.make(task, robots="Panda", seed=seed, reward_shaping=True, **sizes)
    raw, total = env.reset(), 0.0
    for step in range(steps):
        if step == 2:
            pictures = digests(raw[f"{camera}_image"][::-1] for camera in cameras)
            for camera in cameras:
                env.modify_observable(f"{camera}_image", "enabled", False)
        raw, reward, _, _ = env.step(AGENTS["robosuite"](raw, step))
        total += float(reward)
        if succeeded := bool(env._check_success()):
            break
    env.close()
    return [total, succeeded, step + 1], pictures


def maniskill(task, seed, steps):
    import gymnasium

    name, settings = f"mani_skill.envs:{task}", {"control_mode": "pd_joint_delta_pos"}
    seen = gymnasium.make(name, obs_mode="state+rgb", **settings)
    KEPT.append(seen)
    raw, _ = seen.reset(seed=seed)
    for step in range(2):
        raw, *_ = seen.step(AGENTS["maniskill"](raw["state"].numpy(), step))
    env = gymnasium.make(name, max_episode_steps=steps, **settings)
    episode = play(env, lambda raw, step: AGENTS["maniskill"](raw.numpy(), step), seed)
    return episode, digests(raw["sensor_data"]["base_camera"]["rgb"])


def so101_nexus(task, seed, steps):
    os.environ["MUJOCO_GL"] = "egl"
    import gymnasium
    from so101_nexus.envhub import make_env

    seen = make_env(env_id=task, obs_type="pixels_agent_pos")[task][0]
    raw, _ = seen.reset(seed=seed)
    for step in range(2):
        raw, *_ = seen.step(AGENTS["so101_nexus"](raw["agent_pos"], step)[None])
    seen.close()
    episode = play(gymnasium.make(task, max_episode_steps=steps), AGENTS["so101_nexus"], seed)
    return episode, digests(raw["pixels"][camera][0] for camera in ("wrist", "overhead"))


def several(simulator, starts, steps):
    return [globals()[simulator](task, seed, steps) for task, seed in starts]


AGENTS = {
    "maniskill": partial(waving, 8),
    "so101_nexus": partial(waving, 6),
    "robosuite": lambda raw, step: (
        lifting(raw, step) if "cube_pos" in raw else waving(7, raw["robot0_joint_pos"], step)
    ).astype(float),
}


def call(python, name, *arguments):
    """Run one of these loops under another Python."""
    import subprocess

    command = [str(python), "-m", "benchmarks.bare_loops", name, json.dumps(arguments)]
    output = subprocess.check_output(command, cwd=PROTOCOL.parents[1], text=True)
    return json.loads(output.partition("RESULT ")[2].splitlines()[0])


if __name__ == "__main__":
    print("RESULT", json.dumps(globals()[sys.argv[1]](*json.loads(sys.argv[2]))))
