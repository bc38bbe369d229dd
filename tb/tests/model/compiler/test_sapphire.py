"""Whatever the detector and the build, the compiler fits it, or says what would."""

import re
from itertools import pairwise

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from lanner_model.compiler.sapphire import compile_model
from lanner_model.models.mixture import Mixture
from lanner_model.models.sapphire import Normalisation, SapphireModel
from lanner_model.models.svm import Svm
from lanner_spec.errors import InputError
from lanner_spec.sapphire import layout
from lanner_spec.sapphire.build import SapphireBuild
from lanner_spec.sapphire.layout import Region
from tests.support.front_cases import random_config

choice = st.sampled_from
builds = st.builds(
    SapphireBuild,
    max_line=choice([64, 640]),
    g_rows=st.integers(1, 9),
    g_columns=st.integers(1, 9),
    point_fifo=choice([64, 512]),
    ring_cells=choice([256, 4096]),
    pooling_entries=choice([64, 1024]),
    fisher_lanes=choice([1, 2, 4]),
    svm_lanes=choice([1, 2, 4, 8]),
    max_dimensions=choice([16, 256]),
    max_components=choice([2, 64]),
    max_terms=choice([256, 4096]),
)


@st.composite
def models(draw):
    seed, components = draw(st.integers(0, 99)), draw(st.integers(1, 9))
    rng, front = np.random.default_rng(seed), random_config(seed)
    settings = Normalisation.design(front.dimensions)
    means = rng.uniform(0, 255, (components, settings.length(front)))
    mixture = Mixture.quantise(np.ones(components), means, rng.uniform(100, 900, means.shape))
    vectors = rng.normal(0, 0.1, (draw(st.integers(1, 5)), mixture.length))
    bits = draw(choice([2, 4, 8]))
    polynomial = Svm.quantise(vectors, vectors[:, 0], degree=2, beta=1, bias=0, bits=bits)
    size = draw(st.tuples(st.integers(64, 700), st.integers(64, 700)))
    linear = Svm.linear(vectors[0], 0)
    return SapphireModel(size, "object", front, settings, mixture, linear, polynomial)


def compiled_as_advised(model, build):
    try:
        return compile_model(model, build)
    except InputError as misfit:
        advice = dict(re.findall(r"(\w+) from \d+ to (\d+)", str(misfit)))
        return compile_model(model, build.changed(advice))


@given(models(), builds)
def test_one_round_of_advice_gives_an_image_that_holds_the_model(model, build):
    image = compiled_as_advised(model, build)
    spans = sorted((start, start + len(words)) for start, words in image.segments.items())
    assert all(end <= start for (_, end), (start, _) in pairwise(spans))
    assert np.array_equal(image.segments[Region.LINEAR.base].view(np.int8), model.linear.vectors[0])
    machine = model.polynomial
    beats = machine.count * layout.vector_beats(machine.length, machine.bits)
    assert len(image.external) == beats * layout.BEAT_BYTES
