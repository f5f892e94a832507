import os
import sys
from importlib.metadata import version

import pytest
import yaml

from eva.cli import campaign
from eva.design.sweep import plan_jobs
from eva.publish.mlflow.process import WriterProcess
from tests.stores import cli


@pytest.fixture
def refusal(monkeypatch, capsys, tmp_path):
    def run(*arguments):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "argv", ["eva-campaign", *arguments])
        with pytest.raises(SystemExit) as exit_:
            campaign.main()
        output = capsys.readouterr()
        assert (exit_.value.code, output.out, output.err.count("\n")) == (2, "", 1)
        assert not (tmp_path / "eva-runs").exists() or not any((tmp_path / "eva-runs").iterdir())
        return output.err

    return run


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("strategy=rtcc", "Choose from: async_blend, ensemble, naive_async, rtc, sync."),
        ("-m robot=piper,pipper", "Did you mean piper?"),
        ("strategy=sync,rtc", "Add -m"),
        ("stratgy=sync", "Did you mean strategy?"),
        ("strategy.execute=3", "Choose from: execute_ticks, min_overlap_ticks"),
        ("policy.latency=3", "Did you mean latency_ms?"),
        ("guard.max_age=3", "Did you mean max_age_s?"),
        ("transport.port=1", "transport.port is not a known key"),
        ("blocks=0", "blocks: Input should be greater than or equal to 1"),
        ("policy.latency_ms=-5", "policy.latency_ms: Input should be greater than or equal to 0"),
        ("policy.rate_hz=fast", "policy.rate_hz: Input should be a valid number"),
        ("operator=me", "'sim', 'terminal', 'web' or 'none'"),
        (
            "endpoint=x",
            "'success', 'progress', 'progress_then_time', 'mean_score' or 'total_reward'",
        ),
        ("campaign=fold", "Choose from: aloha_transfer_cube, conveyor, fold_cloth, libero_10"),
        ("policy=openpi", "Add policy.rate_hz=..."),
        ("policy._target_=no.such.Thing", "must name an installed class"),
        ("policy.label=${nowhere}", "nowhere"),
        ("blocks=2 blocks.x=1", "blocks has no keys"),
        ("transport=zmq operator=sim", "operator=sim needs transport=sim"),
        ("transport=zmq", "Add policy=NAME campaign=NAME."),
        ("transport=ros2 campaign=conveyor policy.latency_ms=5", "Add policy=NAME."),
        ("transport=zmq policy=demo", "Add campaign=NAME."),
        (
            "transport=zmq instruction=go candidates.a.policy=demo candidates.b.strategy=sync",
            "Add policy=NAME.",
        ),
        ("robot=arx_r5 transport=zmq", "robot.confirmed=true"),
        ("-m strategy=sync,sync", "different values"),
        ("-m seed=range(1000000000)", "over 10000 values"),
        ("-m policy.latency_ms=range(30)", "Use split_by"),
        ("-m strategy=sync,rtc split_by=seed", "Choose from: strategy."),
        ("policy.image_size=[1,", "Cannot read"),
        ("resume=nothing", "holds no campaign"),
        ("hydra/launcher=submitit_slurm", "executor=slurm"),
        ("hydra.run.dir=x", "Use store=DIR."),
        ("~policy.nothing", "removes nothing"),
        ("~guard", "cannot be removed"),
        ("~strategy --cfg job", "needs a strategy"),
        ("-p nothing", "has no nothing"),
        ("sync", "Write key=value"),
        ("--fast", "unrecognized arguments: --fast"),
    ],
)
def test_a_mistake_gets_one_line_and_exit_code_2(refusal, line, words):
    assert words in refusal(*line.split())


def test_a_broken_file_of_the_users_is_named(refusal, tmp_path):
    (tmp_path / "conf/policy").mkdir(parents=True)
    (tmp_path / "conf/policy/mine.yaml").write_text("a: [1\nb: 2")
    assert "mine.yaml" in refusal("policy=mine")


@pytest.mark.parametrize("group", ["policy", "strategy", "transport"])
def test_an_empty_file_of_the_users_gets_a_way_to_start(refusal, tmp_path, group):
    (tmp_path / "conf" / group).mkdir(parents=True)
    (tmp_path / "conf" / group / "mine.yaml").touch()
    assert "with `defaults: [NAME, _self_]`" in refusal(f"{group}=mine")


def sweep(line):
    return {job.name: list(job.design.candidates) for job in plan_jobs(line.split(), multirun=True)}


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("", {"conveyor": ["demo+async_blend"]}),
        ("strategy=sync,rtc robot=piper", {"conveyor": ["sync", "rtc"]}),
        ("strategy=glob(*sync)", {"conveyor": ["naive_async", "sync"]}),
        (
            "strategy=sync,rtc control.rate_hz=30,60",
            {"conveyor": ["sync+30", "sync+60", "rtc+30", "rtc+60"]},
        ),
        (
            "strategy=sync,rtc seed=1,2",
            {"conveyor seed=1": ["sync", "rtc"], "conveyor seed=2": ["sync", "rtc"]},
        ),
        (
            "strategy=sync,rtc policy.latency_ms=0,9 split_by=policy.latency_ms name=a,b",
            {
                "a,b policy.latency_ms=0": ["sync", "rtc"],
                "a,b policy.latency_ms=9": ["sync", "rtc"],
            },
        ),
        (
            "campaign=conveyor,pick_place",
            {"conveyor": ["demo+async_blend"], "pick_place": ["demo+async_blend"]},
        ),
        (
            "policy=openpi policy.rate_hz=30 policy.address=ws://a:1,ws://u:pw@b:2/?api-key=k",
            {"conveyor": ["ws://a:1", "ws://b:2/...60a269"]},
        ),
    ],
)
def test_what_a_sweep_makes(line, expected):
    assert sweep(line) == expected


def test_a_key_goes_to_the_candidates_that_have_it():
    (job,) = plan_jobs(["strategy=sync,ensemble", "strategy.decay=1"], multirun=True)
    assert [c.strategy.get("decay") for c in job.design.candidates.values()] == [None, 1]


def test_the_users_folder_is_searched_first(tmp_path, monkeypatch):
    (tmp_path / "conf/strategy").mkdir(parents=True)
    (tmp_path / "conf/strategy/sync.yaml").write_text("defaults: [rtc, _self_]\nexecute_ticks: 3")
    monkeypatch.chdir(tmp_path)
    (job,) = plan_jobs(["strategy=sync"])
    assert job.design.candidates["demo+sync"].strategy["execute_ticks"] == 3


def test_a_secret_from_the_environment_is_used_and_never_stored(monkeypatch):
    monkeypatch.setenv("SERVER", "wss://me:hunter2@host")
    (job,) = plan_jobs(["policy=openpi", "policy.rate_hz=30", "policy.address=${oc.env:SERVER}"])
    assert "hunter2" in repr(job.design.candidates) and "hunter2" not in repr(job.design.dump())


def test_a_store_that_the_locale_cannot_name_is_refused_before_any_trial(tmp_path):
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = cli("eva-campaign", f"store={tmp_path / 'café'}", env=ascii_only)
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)
    assert "PYTHONUTF8=1" in done.stderr and not any(tmp_path.iterdir())


def test_a_sweep_makes_each_candidate_once():
    assert sweep("strategy=sync,ensemble strategy.decay=0.1,0.5,0.50") == {
        "conveyor": ["sync", "ensemble+0.1", "ensemble+0.5"]
    }
    line = "strategy=sync,ensemble,async_blend strategy.decay=range(6) "
    line += "strategy.min_overlap_ticks=range(6)"
    assert len(sweep(line)["conveyor"]) == 13


def test_a_key_for_all_cannot_make_a_protocols_candidates_the_same(refusal, tmp_path):
    candidates = "{a: {policy.horizon: 10, policy.label: a}, v1.5: {policy.horizon: 20}}"
    (tmp_path / "two.yaml").write_text(f"instruction: x\nmilestones: [y]\ncandidates: {candidates}")
    assert "candidates.v1.5.policy.horizon=" in refusal("campaign=two.yaml", "policy.horizon=30")
    assert "Did you mean v1.5?" in refusal("campaign=two.yaml", "candidates.v15.policy.horizon=30")
    (job,) = plan_jobs(
        ["campaign=two.yaml", "candidates.v1.5.policy.horizon=30", "policy.spread=0"]
    )
    policies = [candidate.policy for candidate in job.design.candidates.values()]
    assert [(policy["horizon"], policy["spread"]) for policy in policies] == [(10, 0), (30, 0)]


BOMB = "a0: &a0 [1,1,1,1,1,1,1,1,1]\n" + "".join(
    f"a{n}: &a{n} [{','.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 10)
)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (BOMB, "Use fewer aliases"),
        ("a: 1\n" * 300_000, "over 1 MB"),
        ("x: &a [*a]", "alias within itself"),
        ("defaults: [mine, _self_]", "includes itself"),
        ("- 1\n- 2", "must hold keys"),
        ("just text", "must hold keys"),
    ],
    ids=["bomb", "large", "alias", "defaults", "list", "text"],
)
def test_files_in_conf_have_a_protocols_limits(refusal, tmp_path, text, words):
    (tmp_path / "conf/policy").mkdir(parents=True)
    (tmp_path / "conf/policy/mine.yaml").write_text(text)
    assert words in refusal("policy=mine")


def test_an_experiment_without_its_header_is_told_of_it(refusal, tmp_path):
    (tmp_path / "conf/experiment").mkdir(parents=True)
    (tmp_path / "conf/experiment/few.yaml").write_text("blocks: 2")
    assert "# @package _global_" in refusal("+experiment=few")


@pytest.mark.parametrize(
    ("key", "shown"),
    [
        ("blocks", {"blocks": 3}),
        ("guard.max_jump_rad", {"guard.max_jump_rad": 0.5}),
        ("policy.latency_ms", {f"candidates.{ms}.policy.latency_ms": ms for ms in (10, 20)}),
    ],
)
def test_one_part_of_the_design_is_shown(monkeypatch, capsys, key, shown):
    line = f"eva-campaign -m policy.latency_ms=10,20 blocks=3 --cfg job -p {key}"
    monkeypatch.setattr(sys, "argv", line.split())
    campaign.main()
    assert yaml.safe_load(capsys.readouterr().out) == shown


def test_the_version_is_shown(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["eva-campaign", "--version"])
    with pytest.raises(SystemExit, match="0"):
        campaign.main()
    assert capsys.readouterr().out == f"eva {version('eva')}\n"


def test_hydras_habits(tmp_path, monkeypatch, capsys):
    (tmp_path / "mine/experiment").mkdir(parents=True)
    (tmp_path / "mine/lab.yaml").write_text("defaults: [eva, _self_]\nblocks: 7")
    (tmp_path / "mine/experiment/slow.yaml").write_text(
        "# @package _global_\ndefaults: [override /strategy: sync]\npolicy: {latency_ms: 321}"
    )
    monkeypatch.chdir(tmp_path)
    line = "-m --cfg job --config-dir mine --config-name lab +experiment=slow ~policy.spread "
    line += "robot.groups.left_arm.home.0=0.125 instruction=a,b"
    monkeypatch.setattr(sys, "argv", ["eva-campaign", *line.split()])
    campaign.main()
    output = capsys.readouterr()
    shown = yaml.safe_load(output.out)
    policy = shown["candidates"]["demo+sync"]["policy"]
    assert (shown["blocks"], policy["latency_ms"], "spread" in policy) == (7, 321, False)
    assert shown["rig"]["robot"]["groups"]["left_arm"]["home"][0] == 0.125
    assert "instruction is one text" in output.err


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("stra", ["strategy="]),
        ("strategy=sync,r", ["sync,rtc"]),
        ("campaign=pick", ["pick_place"]),
        ("strategy=ensemble strategy.d", ["strategy.decay="]),
    ],
)
def test_tab_completion(monkeypatch, capsys, line, offered):
    monkeypatch.setenv("COMP_LINE", typed := f"eva-campaign {line}")
    monkeypatch.setenv("COMP_POINT", str(len(typed)))
    monkeypatch.setattr(sys, "argv", ["eva-campaign", "-sc", "query", "--", "eva-campaign", "-m"])
    campaign.main()
    assert capsys.readouterr().out.split() == offered


@pytest.mark.parametrize(
    ("line", "early"),
    [
        ("", True),
        ("mlflow.uri=none", False),
        ("policy.latency_ms=null", False),
        ("operator=terminal", False),
        ("transport=zmq policy=demo campaign=conveyor", False),
    ],
)
def test_mlflow_loads_early_only_where_no_trial_is_timed(monkeypatch, tmp_path, line, early):
    started = []
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(WriterProcess, "start", lambda self: started.append(self))
    monkeypatch.setattr("eva.api.running.run_jobs", lambda *arguments: None)
    monkeypatch.setattr(sys, "argv", ["eva-campaign", *line.split()])
    campaign.main()
    assert bool(started) == early
