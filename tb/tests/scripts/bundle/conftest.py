import pytest

from lanner.api.generate import generate
from tests.support.driver import compile_driver
from tests.support.small_builds import SMALL


@pytest.fixture(scope="session")
def compiled(tmp_path_factory):
    """The folder of the compiled C driver."""
    return compile_driver(tmp_path_factory.mktemp("bundle"))


@pytest.fixture
def bundle(tmp_path):
    """Writes the bundle of a core's small build, and gives its folder."""
    return lambda core, **more: generate(core, tmp_path / core, build=SMALL[core], **more).folder
