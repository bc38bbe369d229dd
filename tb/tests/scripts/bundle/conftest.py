import pytest

from lanner.api.generate import generate
from tests.support.small_builds import SMALL


@pytest.fixture
def bundle(tmp_path):
    """Writes the bundle of a core's small build, and gives its folder."""
    return lambda core, **more: generate(core, tmp_path / core, build=SMALL[core], **more).folder
