"""The demo's task."""

import numpy as np

from lanner_model.data import open_data
from lanner_model.data.photographs import write_task


def test_no_test_image_is_a_training_image(tmp_path):
    write_task(tmp_path)
    train, test = (open_data(tmp_path, part).fingerprints() for part in ("train", "test"))
    assert len(test) == 160 and not np.isin(test, train).any()
