import shutil

import numpy as np
import pytest

from eva.store.campaign import Campaign
from eva.store.video import VideoWriter
from tests.stores import simulate


@pytest.fixture(scope="package")
def filmed(tmp_path_factory):
    """Two real blocks of four candidates. Each frame shows its own number, as eight stripes."""
    overrides = ("strategy=sync,async_blend,ensemble,rtc", "blocks=2", "seed=1")
    campaign = simulate(tmp_path_factory.mktemp("store"), *overrides, "record.video=false")
    for trial in campaign.ledger.trials.values():
        bits = np.unpackbits(np.arange(trial.metrics["frames"], dtype=np.uint8)[:, None], axis=1)
        pictures = 255 * np.tile(bits.repeat(8, axis=1)[:, None, :, None], (1, 48, 1, 3))
        path = campaign.trial_path(trial.number) / "cam_high.mp4"
        video = VideoWriter(path, pictures[0], 30, "ultrafast")
        for picture in pictures:
            video.write(picture)
        video.close()
    return campaign


@pytest.fixture
def campaign(filmed, tmp_path):
    """A copy that a test may damage, in a store at `tmp_path`."""
    return Campaign(shutil.copytree(filmed.path, tmp_path / filmed.id))
