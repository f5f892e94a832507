"""Each page, run by Streamlit's AppTest."""

import json
import re
import sys
from unittest.mock import Mock

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from streamlit.components.v2.component_manager import BidiComponentManager
from streamlit.testing.v1 import AppTest

from dashboards.links import PAGES, script_of
from dashboards.names import abridged
from eva.campaign import locking
from eva.core.shipped import shipped
from eva.design.locked import Design
from eva.publish import housekeeping
from eva.results.imported import ImportQuestion, arrange, read_files
from eva.results.imported_campaign import keep_imported
from eva.robots.spaces import make_space
from eva.rollout.plan import PlannedTrial
from eva.store import events
from eva.store.disk import read_json, write_json
from eva.store.snapshots import Snapshot, reference_folder
from eva.store.store import Store
from eva.store.tables import SCHEMAS, read_table
from tests.environments.test_gym import BLIND, named
from tests.moved_cameras import room, warped
from tests.parts.test_declared_rigs import CART, GUIDE
from tests.stores import StandIn, make_design, simulate, stand_in

NAMES = ["sync", "async_blend", "ensemble", "rtc"]


@pytest.fixture
def visit(tmp_path, monkeypatch):
    monkeypatch.setenv("EVA_STORE", str(tmp_path))
    # Every AppTest would search all installed packages for components, and ours are inline.
    monkeypatch.setattr(BidiComponentManager, "discover_and_register_components", Mock())
    # Streamlit leaves its script as `__main__`, which any later child of multiprocessing would run.
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])

    def visit(page, **view):
        app = AppTest.from_file(shipped("dashboards") / "app.py", default_timeout=120).run()
        app.query_params.update(view)
        app.switch_page(script_of(page)).run()
        assert not app.exception
        return app

    return visit


def text(app):
    bodies = (part.proto.body for part in app.get("html") if "<style" not in part.proto.body)
    return " ".join(bodies).replace("<wbr>", "")


def player(app):
    (data,) = (c.proto.json for c in app.get("bidi_component") if "tiles" in c.proto.json)
    return json.loads(data)


def test_an_empty_store_shows_the_command_to_run(visit):
    assert "eva-campaign -m strategy=" in text(visit("results"))


def test_campaigns_are_searched_and_filtered(visit, campaign, tmp_path):
    stand_in(tmp_path, lambda plan: 1, "strategy=naive_async", blocks=1).log(
        events.Extended(blocks=2, block=2)
    )
    app = visit("campaigns")
    assert "conveyor" in text(app) and "stand-in" in text(app)
    app.text_input[0].set_value("NAIVE cube").run()
    assert "conveyor" not in text(app) and "stand-in" in text(app)
    assert "stand-in" not in text(visit("campaigns", state="over"))


def test_results_lead_with_the_verdict_and_follow_a_correction(visit, campaign):
    app = visit("results")
    assert text(app).index("No verdict") < text(app).index("<table")
    assert f"side_by_side?campaign={campaign.id}&amp;block=2" in text(app)
    assert len(app.get("vega_lite_chart")) == 10
    campaign.log(events.Voided(trial=1, cause="power loss"))
    assert "power loss" in text(app.run())


def test_the_toggle_keeps_the_blocks_where_candidates_disagreed(visit, campaign):
    for number in campaign.ledger.trials:
        campaign.log(events.Scored(trial=number, reached=0 if number == 8 else 3))
    app = visit("side_by_side")
    assert [tile["name"] for tile in player(app)["tiles"]] == NAMES
    next(each for each in app.toggle if "disagreed" in each.label).set_value(True).run()
    assert {tile["origin"] for tile in player(app)["tiles"]} == {f"trial {n}" for n in (5, 6, 7, 8)}


@pytest.mark.parametrize("joint", ["left_arm.joint2", "left_arm.gripper"])
def test_the_streams_are_in_one_unit_and_on_one_clock(visit, campaign, joint):
    sync = player(visit("side_by_side", joint=joint))["lanes"][0]
    streams = {name: [np.array(line) for line in lines] for name, lines in sync["streams"].items()}
    # Under sync, each stretch of targets is the start of one chunk.
    assert len(streams["targets"]) > 1 and sync["spans"]["starved"]
    for targets, chunk in zip(streams["targets"], streams["chunks"], strict=False):
        assert targets == pytest.approx(chunk[: len(targets)], abs=1e-4)
    (commands,), first = streams["commands"], streams["targets"][0]
    assert np.interp(first[-1, 0], *commands.T) == pytest.approx(first[-1, 1], abs=1e-3)


def test_clipped_commands_are_marked_where_they_were_sent(visit, campaign):
    folder = campaign.trial_path(1)
    table = read_table(folder, "commands").to_pydict()
    times = table["time_s"]
    table["clipped"] = [["speed"] * (row in (3, 4, 9)) for row in range(len(times))]
    pq.write_table(pa.table(table, SCHEMAS["commands"]), folder / "commands.parquet")
    (lane,) = player(visit("trial", trial="1"))["lanes"]
    expected = [[times[3], times[5]], [times[9], times[10]]]
    assert np.array(lane["spans"]["guard"]) == pytest.approx(np.array(expected), abs=1e-4)


def test_trials_of_two_campaigns_share_a_scrubber(visit, campaign, tmp_path):
    other = simulate(tmp_path, "robot=ur5e", "strategy=rtc,sync", "blocks=1", "record.video=false")
    rtc, theirs = (c.ledger.blocks[0].counted["rtc"].number for c in (campaign, other))
    app = visit("side_by_side", trials=f"{campaign.id}:{rtc},{other.id}:{theirs},{other.id}:9")
    first, second = player(app)["lanes"]
    assert first["colour"] == second["colour"]
    assert "This trial has no" in first["note"] + second["note"]
    assert "cannot be found" in text(app)


def test_damage_spoils_only_its_own_tile(visit, campaign, tmp_path):
    paths = {k: campaign.trial_path(t.number) for k, t in campaign.ledger.blocks[0].counted.items()}
    (paths["sync"] / "cam_high.mp4").unlink()
    (paths["async_blend"] / "chunks.parquet").write_text("torn")
    (paths["ensemble"] / "trial.json").write_text("[]")
    stand_in(tmp_path, lambda plan: 3, blocks=1).log_path.write_text("torn\n")
    data = player(visit("side_by_side", campaign=campaign.id))
    assert [bool(tile["source"]) for tile in data["tiles"]] == [False, True, True, True]
    assert ["streams" in lane for lane in data["lanes"]] == [True, False, False, True]
    listing = text(visit("campaigns"))
    assert "is damaged" in listing and "not separated" in listing
    assert "is damaged" in text(visit("results"))


def test_a_trial_shows_its_differences_history_and_pointers(visit, campaign):
    campaign.log(events.Scored(trial=2, reached=1, by="ana", reason="<b>slipped"))
    runs = {"uri": "http://tracker", "runs": {"trial/2": "abc123"}}
    (campaign.views / "mlflow.json").write_text(json.dumps(runs))
    app = visit("trial", trial="2")
    for words in (
        "strategy.decay",
        "scored 1 by ana: &lt;b&gt;slipped",
        "abc123 in http://tracker",
    ):
        assert words in text(app)
    assert len(app.get("vega_lite_chart")) == 2
    assert "Trial 3" in text(app.button(key="Next").click().run())


def test_history_is_labelled_unpaired(visit, campaign, tmp_path):
    assert "Unpaired" not in text(visit("history"))
    stand_in(tmp_path, lambda plan: 3, "policy.label=9000", blocks=3)
    page = text(visit("history"))
    assert "Unpaired" in page
    assert page.index(">9000<") < page.rindex("ensemble")


def test_history_marks_where_the_rig_changed(visit, tmp_path):
    for shift in (0, 0, 30):
        later = stand_in(tmp_path, lambda plan: 3, blocks=1)
        snapshot = Snapshot({"<b>top": warped(room(), shift)}, ())
        snapshot.save(reference_folder(later, snapshot.digest))
        later.log(events.CamerasReferenced(digest=snapshot.digest, source=None, from_trial=1))
        app = visit("history")
        assert ("Where the rig changed" in text(app)) == bool(shift)
        assert ("Rig changed" in app.get("vega_lite_chart")[0].proto.spec) == bool(shift)
    order = json.loads(app.get("vega_lite_chart")[0].proto.spec)["encoding"]["x"]["scale"]["domain"]
    assert order[-1].endswith(later.id)  # the mark does not bring its campaign to the front
    assert "&lt;b&gt;top has moved (shift 30 px" in text(app)


@pytest.mark.parametrize("page", PAGES)
def test_a_blind_campaign_hides_names_until_asked(visit, campaign, page):
    campaign.log(events.Opened(blind=True))
    campaign.log(events.Extended(blocks=3, block=3))
    app = visit(page, trials=f"{campaign.id}:1")
    everything = text(app) + str([box.options for box in (*app.selectbox, *app.multiselect)])
    assert "blind" in everything
    assert not any(name in everything for name in NAMES)
    if page == "results":
        assert "ensemble" in text(app.button[0].click().run())
        (look,) = campaign.refresh().of_kind(events.Unblinded)
        assert look.where == "the dashboard"
    if page == "campaigns":
        assert "0 of 1 match" in text(app.text_input[0].set_value("ensemble").run())


@pytest.mark.parametrize(("kind", "trials"), [("campaign", 0), ("debug", 1), ("collect", 2)])
def test_every_page_shows_a_campaign_that_has_no_blocks(visit, tmp_path, kind, trials):
    design = make_design("strategy=sync,async_blend")
    campaign = locking.create(Store(tmp_path), design, "bare", "eva", kind)
    plan = PlannedTrial(None, "async_blend", design.protocol.tasks()["slow belt"], 0, 0)
    for _ in range(trials):
        StandIn(campaign, design, lambda plan: 3).run(plan)
    apps = {page: visit(page) for page in PAGES}
    assert text(apps["results"]).count("trial?campaign=") == trials
    if trials:
        assert len(player(apps["side_by_side"])["tiles"]) == trials


def test_a_pose_policy_is_plotted_in_its_own_space(visit, campaign):
    pose = {"frame": "world", "rotation": "quaternion_wxyz", "units": "radians"}
    actions = {"kind": "pose", "gripper": {"closed": 0, "open": 1}, **pose}
    robot, folder = Design.of(campaign).robot, campaign.trial_path(1)
    space = make_space(robot, actions, {"kind": "robot"}, 30)
    write_json(folder / "trial.json", read_json(folder / "trial.json") | {"actions": actions})
    for name, column, to_joints in (
        ("chunks", "rows", robot.from_native),
        ("ticks", "target", np.array),
    ):
        table = read_table(folder, name).to_pydict()
        table[column] = [v and space.from_joints(to_joints(v)).tolist() for v in table[column]]
        pq.write_table(pa.table(table, SCHEMAS[name]), folder / f"{name}.parquet")

    (joint,) = player(visit("trial", joint="left_arm.joint2"))["lanes"]
    assert set(joint["streams"]) == {"state", "commands"} and "tool poses" in joint["note"]
    (height,) = player(visit("trial", joint="left_arm.z"))["lanes"]
    (commands,), (time_s, target) = (
        height["streams"]["commands"],
        height["streams"]["targets"][0][5],
    )
    assert height["unit"] == "metres"
    assert np.interp(time_s, *np.transpose(commands)) == pytest.approx(target, abs=1e-3)


def test_nobody_is_named_while_a_trial_waits_for_its_score(visit, tmp_path):
    stand_in(tmp_path, lambda plan: None, "strategy=ensemble,rtc", blocks=1)
    app = visit("trial", trial="1")
    assert "blind" in text(app)
    assert "ensemble" not in text(app) + str([box.options for box in app.selectbox])


def test_history_plots_success_against_a_tag_across_campaigns(visit, tmp_path):
    for epoch, reached in ((10, 3), (9, 0)):
        stand_in(tmp_path, lambda plan, reached=reached: reached, f"tags.epoch={epoch}", blocks=2)
    app = visit("history", tag="epoch")
    assert text(app).index("epoch=9") < text(app).index("0 of 2") < text(app).index("epoch=10")
    assert "epoch" in app.get("vega_lite_chart")[0].proto.spec
    app = visit("campaigns", **{"campaigns-page": "2"})
    page = text(app.text_input[0].set_value("epoch=9").run())
    assert "epoch=9" in page and "epoch=10" not in page and "campaigns-page" not in app.query_params


def test_history_plots_the_reward_where_nothing_can_succeed(visit, tmp_path):
    rewards = []
    for epoch, policy in enumerate(("still", "forward"), 1):
        overrides = (*BLIND, *named(policy), "transport.kwargs.key=x", f"tags.epoch={epoch}")
        campaign = simulate(tmp_path, *overrides, f"blocks={epoch}")
        rewards.append(
            np.mean([t.metrics["total_reward"] for t in campaign.ledger.trials.values()])
        )
    app = visit("history", tag="epoch")
    shown = re.findall(r'data-label="Reward">(?:<[^>]*>)*([^<]+)<', text(app))
    assert shown == [f"{reward:.4g}" for reward in rewards]
    assert "Mean reward" in app.get("vega_lite_chart")[0].proto.spec


@pytest.mark.parametrize("block", ["seed", "other"])
def test_every_page_shows_imported_trials(visit, tmp_path, block):
    rows = [f"{name},{seed},{seed % 2}" for seed in range(4) for name in ("old", "new")]
    (path := tmp_path / "trials.csv").write_text("\n".join([f"policy,{block},success", *rows]))
    keep_imported(
        Store(tmp_path), *arrange(read_files([path], (), {}, None), ImportQuestion()), "x", ""
    )
    apps = {page: visit(page) for page in PAGES}
    assert "old and new are not separated" in text(apps["results"])
    assert not any("damaged" in text(app) for app in apps.values())
    assert "side_by_side?" not in text(apps["results"])  # which would have nothing to show


def test_every_page_shows_a_rig_with_no_robot(visit, tmp_path, monkeypatch):
    for name, source in re.findall(r"```\w+\n# (\S+)\n(.*?)```", GUIDE, re.DOTALL):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(source)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    simulate(tmp_path, *CART, "policy=function", "policy.function=lab_policies:brisk", "blocks=1")
    for page in PAGES:
        assert not re.search(r"\(rad\)|cannot be read|damaged", text(visit(page)))
    assert visit("trial").selectbox[-1].options == ["speed", "x"]
    speed, x = (player(visit("trial", joint=name))["lanes"][0] for name in ("speed", "x"))
    assert not speed["streams"]["state"] and speed["streams"]["commands"][0][5][1] == 0.8
    assert not x["streams"]["commands"] and not x["note"]
    time_s, position = x["streams"]["state"][0][-1]
    assert position == pytest.approx(0.8 * time_s, abs=0.05)


def test_pruned_videos_say_so_and_the_plots_stay(visit, campaign):
    housekeeping.prune(campaign)
    data = player(visit("side_by_side"))
    assert {tile["absent"] for tile in data["tiles"]} == {"Its videos were pruned."}
    assert all("streams" in lane for lane in data["lanes"])


def test_a_link_may_give_a_name_and_never_opens_another_campaign(visit, campaign, tmp_path):
    stand_in(tmp_path, lambda plan: 3, blocks=1)
    assert "<h1>conveyor" in text(visit("results", campaign="conveyor"))
    page = text(visit("results", campaign="towels"))
    assert "holds no campaign" in page and "<h1>" not in page


@pytest.mark.parametrize(
    ("names", "short"),
    [
        (["sync", "async_blend"], ["sync", "async_blend"]),
        (
            ["pi05_droid_towels_step_010000", "pi05_droid_towels_step_030000", "rtc"],
            ["pi05…010000", "pi05…030000", "rtc"],
        ),
        (
            ["pi05_droid_lr1_towels_step_010000", "pi05_droid_lr3_towels_step_010000"],
            ["pi05…lr1…", "pi05…lr3…"],
        ),
        ([f"{'a' * 20}{n}{'z' * 20}" for n in (1, 2)], None),  # no cut would tell them apart
    ],
)
def test_abridged_names_keep_what_differs(names, short):
    assert list(abridged(names).values()) == (short or names)
