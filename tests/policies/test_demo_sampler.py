import json

import numpy as np
import pytest

from eva.policies.demo.sampler import FlowSampler, Guide, Mixture, guidance_gain, prefix_weights


@pytest.fixture(scope="module")
def oracles(shared):
    return json.loads((shared / "oracles" / "scheduling.json").read_text())


def test_prefix_weights_match_the_papers_code(oracles):
    oracle = oracles["prefix_weights"]
    for case in oracle["cases"]:
        weights = prefix_weights(case["d"], case["end"], case["H"], case["schedule"])
        assert weights == pytest.approx(case["weights"], abs=oracle["atol"]), case


def test_linear_weights_worked_on_paper():
    assert prefix_weights(2, 6, 8, "linear") == pytest.approx([1, 1, 0.8, 0.6, 0.4, 0.2, 0, 0])


def test_guidance_gain_matches_lerobot(oracles):
    oracle = oracles["guidance_gain"]
    for case in oracle["cases"]:
        gains = [guidance_gain(tau, case["beta"]) for tau in case["tau"]]
        assert gains == pytest.approx(case["gain"], abs=oracle["atol"])


def test_samples_match_the_papers_sampler_with_autodiff(oracles):
    oracle = oracles["guided_sampling"]
    horizon, noise = oracle["H"], np.array(oracle["noise"])
    mixture = Mixture(np.array(oracle["means"]), np.log(oracle["mixture_weights"]))

    def sample(steps, guide=None):
        sampler = FlowSampler(horizon, oracle["sigma"], oracle["length"], steps)
        return sampler.sample(mixture, noise, guide)

    np.testing.assert_allclose(sample(5), oracle["unguided_5_steps"], atol=oracle["atol"])
    for case in oracle["cases"]:
        weights = prefix_weights(case["d"], horizon - case["s"], horizon, case["schedule"])
        guide = Guide(np.array(oracle["prev_padded"]), weights, case["beta"])
        np.testing.assert_allclose(sample(case["steps"], guide), case["chunk"], atol=oracle["atol"])


TWO_PLANS = Mixture(np.stack([np.ones((50, 1)), -np.ones((50, 1))]), np.zeros(2))
SAMPLER = FlowSampler(50, 0.2, 10, 10)
NOISES = np.random.default_rng(0).standard_normal((100, 50, 1))


def test_an_all_zero_mask_changes_nothing():
    guide = Guide(np.ones((50, 1)), np.zeros(50), 5)
    plain = SAMPLER.sample(TWO_PLANS, NOISES[0])
    assert np.array_equal(SAMPLER.sample(TWO_PLANS, NOISES[0], guide), plain)


def test_guidance_keeps_to_the_plan_of_the_prefix():
    def share_of_first_plan(guide):
        return np.mean([SAMPLER.sample(TWO_PLANS, noise, guide).mean() > 0 for noise in NOISES])

    assert 0.35 < share_of_first_plan(None) < 0.65
    assert share_of_first_plan(Guide(np.ones((50, 1)), prefix_weights(6, 25, 50, "exp"), 5)) > 0.93
