import numpy as np
import pytest

from tests.model.importer.networks import tints


@pytest.fixture(scope="package")
def redder(tmp_path_factory):
    images, labels = tints(0, 200)
    path = tmp_path_factory.mktemp("data") / "redder.npz"
    np.savez(path, images=images, labels=np.array(["green", "red"])[labels])
    return path
