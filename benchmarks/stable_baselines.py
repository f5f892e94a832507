"""Train Stable-Baselines3's PPO, and score it through eva and through its own `evaluate_policy`.

python -m benchmarks.stable_baselines [TRAINING_STEPS] [EPISODES]
"""

import sys
import tempfile
import time

import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecNormalize

import eva

TASK = "Pendulum-v1"


def own_returns(model, env, seeds):
    returns = []
    for seed in seeds:
        env.seed(int(seed))
        returns += evaluate_policy(model, env, 1, return_episode_rewards=True)[0]
    return returns


def main(steps=40_000, episodes=20):
    torch.set_num_threads(1)
    env, began = VecNormalize(make_vec_env(TASK, 4, seed=0)), time.process_time()
    model = PPO("MlpPolicy", env, 1e-3, 1024, gamma=0.9, use_sde=True, sde_sample_freq=4, seed=0)
    model.learn(steps)
    print(f"trained for {time.process_time() - began:.0f} s of CPU")
    with tempfile.TemporaryDirectory() as store:
        overrides = [f"transport.id={TASK}", "record.video=false", "mlflow.uri=none"]
        trials = eva.evaluate(
            {"ppo": model}, transport="gym", blocks=episodes, store=store, overrides=overrides
        ).trials
    frozen = VecNormalize(make_vec_env(TASK), training=False)
    frozen.obs_rms = env.obs_rms
    theirs = own_returns(model, frozen, trials["scene_seed"])
    print(f"eva: {trials['total_reward'].mean():.4f}; evaluate_policy: {np.mean(theirs):.4f}")
    print(f"largest difference in {len(trials)}: {abs(trials['total_reward'] - theirs).max():.2g}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
