import pytest

from lanner.api.train_falcon import train_falcon
from tests.model.falcon.tasks import CLASSES, write_task


@pytest.fixture(scope="session")
def task(tmp_path_factory):
    return write_task(tmp_path_factory.mktemp("stripes"), CLASSES)


@pytest.fixture(scope="session")
def efficient(task):
    return train_falcon(task, task.with_name("efficient.lanner"), epochs=40, budget=6)


@pytest.fixture(scope="session")
def paper(task):
    return train_falcon(task, task.with_name("paper.lanner"), recipe="paper")
