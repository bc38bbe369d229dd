from dataclasses import replace

import numpy as np

from lanner_model.golden.falcon import run, run_layer
from lanner_model.models.falcon import PIXELS
from lanner_model.train.falcon.requantise import requantise_convolutions
from lanner_tb.cores.neue.trees import IDENTITY, Maker, random_images


def test_requantise_convolutions_are_small_and_beat_plain_rounding():
    images, unseen = (random_images(seed, 100, (8, 8)) for seed in (0, 1))
    make = Maker(0, images)
    first = make.conv(PIXELS, 3, 16)
    second = make.conv(first, 3, 16, padding=(1, 1, 1, 1), residual=first)
    make.dense(second, 3, IDENTITY)
    model = make.model([make.node()])
    narrow = requantise_convolutions(model, images)
    assert [np.abs(layer.weights).max() > 15 for layer in narrow.layers] == [True, False, True]

    tensors, layer = next(run(model, unseen)).tensors, model.layers[1]
    rounded = replace(layer, weights=np.clip(np.rint(layer.weights / 8), -15, 15).astype("i1") * 8)
    ours, plain = (
        np.mean((run_layer(each, tensors).astype(int) - tensors[second]) ** 2)
        for each in (narrow.layers[1], rounded)
    )
    assert ours < 0.6 * plain
