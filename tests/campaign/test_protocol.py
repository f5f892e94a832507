import pytest

from eva.core.errors import InputError
from eva.core.shipped import shipped
from eva.design.protocol_file import dump_protocol
from eva.rollout.rollout import Rollout
from tests.configs import BENCHMARKS
from tests.stores import make_job

CLEAN = """\
instruction: fold the towel in half
milestones:
  - {name: grasp, criterion: both corners are off the table}
  - {name: fold, criterion: the edges meet within 3 cm}
conditions: [flat, crumpled, turned 45 degrees]
time_limit_s: 60
blocks: 50
"""
AWKWARD = """put "it", it's ${oc.env:HOME} <script> [red] ../x ??? 折毛巾"""


@pytest.fixture
def load(tmp_path):
    def load(contents, *overrides):
        path = tmp_path / "my task.yaml"
        path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return make_job(tmp_path, f"campaign={path}", *overrides).design

    return load


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        f"---\n{CLEAN}",
    ],
)
def test_a_file_as_editors_save_it_reads_like_a_clean_one(load, saved):
    assert load(saved).protocol == load(CLEAN).protocol


def test_names_stay_as_they_were_typed(load):
    names = ["yes", "no", "007", "1.10", "1:30", "2026-01-01", "null", "平放"]
    protocol = load(CLEAN.replace("flat, crumpled, turned 45 degrees", ", ".join(names))).protocol
    assert list(protocol.tasks()) == names


def test_an_instruction_stays_text_in_a_file_and_on_the_command_line(load):
    quoted = CLEAN.replace("fold the towel in half", "'" + AWKWARD.replace("'", "''") + "'")
    assert load(quoted).protocol.instruction == AWKWARD
    assert load(CLEAN, f"instruction={AWKWARD}").protocol.instruction == AWKWARD


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("milestones:", "milestone:", "milestone is not a known key. Did you mean milestones?"),
        ("criterion: both", "critrion: both", "milestones.0.critrion.*Did you mean criterion?"),
        ("blocks: 50", "blocks: 50\nblocks: 9", "line 8: blocks is given twice"),
        ("name: fold", "name: grasp", "milestones has 'grasp' 2 times"),
        ("crumpled", "flat", "conditions has 'flat' 2 times"),
        (": 60", ": -1", "time_limit_s: Input should be greater than 0"),
        (": 60", ": 99999", "time_limit_s: Input should be less than or equal to 1800"),
        (": 60", ": .nan", "time_limit_s"),
        (": 50", ": many", "blocks: Input should be a valid integer"),
        (": 50", ": 5\nendpoint: speed", "endpoint: Input should be 'success', 'progress'"),
        (": 50", ": 5\nbaseline: nobody", "baseline is not a candidate"),
        (": 50", ": 5\nrig: {robbot: piper}", "rig.robbot is not a known key"),
        ("flat,", "{name: flat, picture: no.png},", "picture no.png cannot be opened"),
        ("instruction: fold the towel in half", "", "instruction is missing"),
        ("the towel in", "it: in", "line 1: .*quote"),
        ("  - {name: fold", "\t- {name: fold", "line 4: .*Indent with spaces"),
        (CLEAN, "", "holds no keys"),
        (CLEAN, "a: &a [*a]", "alias within itself"),
        (CLEAN, "#" * 2**21, "over 1 MB"),
    ],
    ids=lambda text: text[:30],
)
def test_a_mistake_gets_one_line_with_the_file_and_the_key(load, old, new, words):
    with pytest.raises(InputError, match=words) as error:
        load(CLEAN.replace(old, new))
    assert "my task.yaml" in str(error.value) and "\n" not in str(error.value)


def test_another_encoding_is_named(load):
    with pytest.raises(InputError, match="Save it as UTF-8"):
        load(CLEAN.replace("flat", "平放").encode("gbk"))


def test_aliases_cannot_blow_a_file_up(load):
    lines = ["a0: &a0 [x]"] + [f"a{i}: &a{i} [{f'*a{i - 1},' * 9}]" for i in range(1, 12)]
    with pytest.raises(InputError, match="fewer aliases"):
        load("\n".join(lines))


def test_a_condition_may_be_a_task_of_its_own(load):
    own = """{name: cup, instruction: lift the cup, milestones: [lift], time_limit_s: 5,
              start_pose: {right_arm: [0.5, 0, 0, 0, 0, 0, 0.07]}}"""
    design = load(CLEAN.replace("crumpled", own))
    flat, cup, _ = design.protocol.tasks().values()
    assert (flat.instruction, len(flat.milestones), flat.time_limit_s) == (CLEAN[13:35], 2, 60)
    assert (cup.instruction, len(cup.milestones), cup.time_limit_s) == ("lift the cup", 1, 5)
    assert list(Rollout(design, real_time=False).starts.pose(cup)[[0, 7, 13]]) == [0, 0.5, 1]


@pytest.mark.parametrize(
    ("pose", "words"),
    [("{arm: [0]}", "Choose from: left_arm"), ("{left_arm: [0]}", "needs 7 values"),
     ("{left_arm: [90, 0, 0, 0, 0, 0, 0]}", "left_arm.joint1 past its limit: 90 against 2.6")],
)  # fmt: skip
def test_a_wrong_start_pose_is_refused(load, pose, words):
    with pytest.raises(InputError, match=words):
        Rollout(load(f"{CLEAN}start_pose: {pose}"), real_time=False)


NAMED = f"""{CLEAN}
rig: {{robot: piper_single, guard.max_age_s: 1}}
candidates:
  1: {{strategy: sync}}
  new: {{strategy: {{option: ensemble, decay: 0.5}}, policy.label: "${{x}}"}}
"""


def test_a_protocol_may_name_its_rig_and_candidates(load):
    design = load(NAMED, "policy.latency_ms=7")
    assert (design.robot.width, design.rig.guard.max_age_s) == (7, 1)
    assert [c.options["strategy"] for c in design.candidates.values()] == ["sync", "ensemble"]
    new = design.candidates["new"]
    assert (new.strategy["decay"], new.policy["label"], new.policy["latency_ms"]) == (
        0.5,
        "${x}",
        7,
    )


def test_the_command_line_wins_over_a_protocol(load):
    design = load(NAMED, "robot=ur5e", "strategy=rtc", "time_limit_s=3")
    assert (design.robot.name, list(design.candidates)) == ("ur5e", ["demo+rtc"])
    assert {task.time_limit_s for task in design.protocol.tasks().values()} == {3}


def test_a_saved_design_repeats_itself_without_the_users_configs(load, tmp_path, monkeypatch):
    (tmp_path / "conf/policy").mkdir(parents=True)
    (tmp_path / "conf/policy/mine.yaml").write_text("defaults: [demo, _self_]\nlatency_ms: 9")
    with monkeypatch.context() as patch:
        patch.chdir(tmp_path)
        design = load(CLEAN, "policy=mine", "strategy=sync,rtc", "seed=3", f"instruction={AWKWARD}")
    assert design.candidates["rtc"].policy["latency_ms"] == 9
    assert load(dump_protocol(design.as_protocol())).dump() == design.dump()


@pytest.mark.parametrize(
    "name", sorted({path.stem for path in shipped("campaigns").glob("*.yaml")} - set(BENCHMARKS))
)
def test_every_shipped_protocol_loads(tmp_path, name):
    assert make_job(tmp_path, f"campaign={name}").design.protocol.endpoint == "progress_then_time"
