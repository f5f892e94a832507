import pytest

from eva.transports.gym_installs import installed_python, is_installed


@pytest.fixture(scope="session")
def python_of():
    """The python of a benchmark's own environment."""

    def find(name):
        if not is_installed(name):
            pytest.skip(f"`eva env install {name}` has not been run")
        return installed_python(name)

    return find
