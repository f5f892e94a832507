import pytest

from tests.transports.ros.world import World


@pytest.fixture(params=[1, 2], ids=["ros1", "ros2"])
def version(request):
    return request.param


@pytest.fixture
def world(version, tmp_path):
    with World(version, tmp_path) as world:
        yield world.start()
