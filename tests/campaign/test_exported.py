from eva.campaign import locking
from eva.campaign.run import run_campaign
from eva.campaign.schedule import Schedule
from eva.design.exported_starts import exported_conditions, mark_exported
from eva.publish.dataset.own import refresh_dataset
from eva.store.kinds import Kind
from eva.store.store import Store
from tests.stores import StandIn, make_design, make_job, quiet, stand_in


def said(store, seed):
    display = quiet()
    run_campaign(make_job(store, "blocks=1", "record.video=false", f"seed={seed}"), display)
    return display.console.file.getvalue()


def test_a_campaign_warns_of_scenes_that_were_exported(tmp_path):
    store = tmp_path / "store"
    assert "exported dataset" not in said(store, seed=1)
    campaign = Store(store).find()
    refresh_dataset(campaign, campaign.views / "dataset", print)
    assert "exported dataset" not in said(store, seed=2)
    assert "An exported dataset holds trials from these same starts" in said(store, seed=1)


def test_starts_that_count_up_from_a_first_seed_are_known_by_their_own_seeds(tmp_path):
    blocks = 6 * len(make_design().protocol.tasks())
    campaign = stand_in(tmp_path, lambda plan: 3, first_seed=1000, blocks=blocks, seed=1)
    mark_exported((campaign, trial) for trial in campaign.ledger.trials.values())

    def known(**protocol):
        design = make_design().with_protocol(blocks=blocks, **protocol)
        return bool(exported_conditions(Store(tmp_path), design))

    assert known(first_seed=1000, seed=2) and known(first_seed=995, seed=2)
    assert not known(first_seed=1006, seed=1) and not known(first_seed=994, seed=1)


def test_on_a_robot_only_the_exported_conditions_count_whatever_the_seed(tmp_path):
    store, design = Store(tmp_path), make_design("campaign=fold_cloth", "transport=zmq")
    campaign = locking.create(store, design, "cloth", "eva-campaign", Kind.CAMPAIGN)
    trial = StandIn(campaign, design, lambda plan: 1).run(Schedule(campaign).next())
    mark_exported([(campaign, trial)])
    assert len(design.protocol.conditions) > 1
    assert exported_conditions(store, design.with_protocol(seed=5)) == [trial.condition]
    assert not exported_conditions(store, design.with_protocol(instruction="unfold it"))
