"""Other libraries' models, given to eva as objects."""

import numpy as np
import pytest

from eva.api.jobs import make_jobs
from eva.campaign.run import run_campaign
from eva.core.errors import InputError
from eva.store.tables import read_table
from tests.stores import quiet

PENDULUM = ("transport=gym", "transport.id=Pendulum-v1", "transport.max_steps=20")


def job_of(store, candidates, *overrides):
    keys = {"store": store, "blocks": 2, "first_seed": 5, "record": {"video": False}}
    return make_jobs(candidates, overrides, keys)[0]


def trials_of(*arguments):
    campaign = run_campaign(job_of(*arguments), quiet()).campaign
    return campaign, list(campaign.ledger.trials.values())


@pytest.fixture
def sb3():
    return pytest.importorskip("stable_baselines3", reason="the peers group is not installed")


def trained(sb3, task, *, scaled):
    env = sb3.common.env_util.make_vec_env(task, seed=0, env_kwargs={"max_episode_steps": 20})
    env = sb3.common.vec_env.VecNormalize(env) if scaled else env
    model = sb3.PPO("MlpPolicy", env, 1e-2, 64, n_epochs=2, seed=0, device="cpu").learn(128)
    env.training = False
    return model, env


@pytest.mark.parametrize(("task", "scaled"), [("Pendulum-v1", True), ("CartPole-v1", False)])
def test_a_model_gets_the_returns_of_its_own_evaluate_policy(sb3, tmp_path, task, scaled):
    model, env = trained(sb3, task, scaled=scaled)
    from benchmarks.stable_baselines import own_returns

    given = model if scaled else model.policy  # which can also be called, for another purpose
    _, trials = trials_of(tmp_path, {"a": given}, *PENDULUM, f"transport.id={task}")
    ours = [trial.metrics["total_reward"] for trial in trials]
    assert ours == pytest.approx(own_returns(model, env, [5, 6]), abs=1e-5)


def test_a_model_is_known_by_its_weights_and_refused_without_its_statistics(sb3, tmp_path):
    model, env = trained(sb3, "Pendulum-v1", scaled=True)

    def identity(model):
        return job_of(tmp_path, {"a": model}, "policy.rate_hz=30").objects["a"].identity

    model.save(tmp_path / "model")
    with pytest.raises(InputError, match="a was trained under VecNormalize"):
        identity(sb3.PPO.load(tmp_path / "model"))
    before = identity(model)
    assert identity(sb3.PPO.load(tmp_path / "model", env)) == before
    env.obs_rms.mean += 1
    assert len({before, identity(model), identity(model.learn(64))}) == 3


def test_a_recurrent_models_memory_lasts_for_one_trial(tmp_path):
    pytest.importorskip("gymnasium", reason="the gym extra is not installed")

    class Counting:
        def predict(self, observation, state=None, episode_start=None, deterministic=False):
            assert deterministic and episode_start[0] == (state is None)
            return np.array([(state or 0) / 16]), (state or 0) + 1

    model = Counting()
    candidates = {"a": model, "b": {"policy": model, "policy.execute_ticks": 1, "tags.copy": 1}}
    objects = job_of(tmp_path, candidates, *PENDULUM).objects
    assert objects["a"] is objects["b"]
    campaign, trials = trials_of(tmp_path, {"a": model}, *PENDULUM)
    for trial in trials:
        actions = read_table(campaign.trial_path(trial.number), "frames")["action"].to_pylist()
        assert actions == [[step / 16] for step in range(20)]


def test_a_lerobot_policy_gives_the_chunks_that_lerobot_gives(tmp_path):
    pytest.importorskip("lerobot", reason="the lerobot extra is not installed")
    import torch
    from lerobot.configs import FeatureType, PolicyFeature
    from lerobot.policies import get_policy_class, make_policy_config, make_pre_post_processors

    pytest.importorskip("gymnasium", reason="the gym extra is not installed")
    torch.manual_seed(0)
    key, sizes = "observation.environment_state", {"dim_model": 16, "dim_feedforward": 16}
    config = make_policy_config(
        "act",
        input_features={key: PolicyFeature(FeatureType.ENV, (3,))},
        output_features={"action": PolicyFeature(FeatureType.ACTION, (1,))},
        **{"chunk_size": 10, "n_action_steps": 10, "device": "cpu", "use_vae": False, **sizes},
    )
    statistics = {"action": {"mean": torch.tensor([0.7]), "std": torch.tensor([0.1])}}
    pre, post = make_pre_post_processors(config, dataset_stats=statistics)
    policy, seen = get_policy_class("act")(config), (*PENDULUM, "transport.environment_state=':'")
    for part in (policy, (policy, post, pre)):
        with pytest.raises(InputError, match=r"Give \(policy, preprocessor, postprocessor\)"):
            job_of(tmp_path, {"a": part}, *seen)

    campaign, trials = trials_of(tmp_path, {"a": (policy, pre, post)}, *seen, "workers=1")
    assert policy.training and len(trials) == 2
    folder = campaign.trial_path(trials[-1].number)
    first = torch.tensor(read_table(folder, "frames")["environment_state"][:1].to_pylist())
    with torch.no_grad():
        batch = pre({key: first, "observation.state": first})
        theirs = post(policy.eval().predict_action_chunk(batch))[0]
    np.testing.assert_allclose(read_table(folder, "chunks")["rows"][0].as_py(), theirs, atol=1e-6)
