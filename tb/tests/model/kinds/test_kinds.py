"""A model that outgrows a build: the least build that holds it, and the options that give it."""

import re

import pytest
from numpy.random import default_rng

from lanner_model import kinds
from lanner_spec.config import BuildChoice
from lanner_spec.errors import InputError, Misfit
from lanner_spec.neue.build import NeueBuild
from lanner_spec.sapphire.build import SapphireBuild
from lanner_tb.cores.neue.core import NEUE
from lanner_tb.cores.neue.large_trees import large_tree
from lanner_tb.cores.neue.trees import dense_model, random_images
from lanner_tb.cores.sapphire.odd_detectors import large_detector
from tests.support.system_models import system_case

TINY = {
    "neue": {"weight_kib": 1, "activation_kib": 1, "table_kib": 1, "feature_slots": 1},
    "sapphire": {"max_line": 64, "g_columns": 1, "fisher_lanes": 8, "max_terms": 256},
}
TINY["neue"]["bank_kib"] = 2  # So that more memory needs larger banks too.
TINY["system"] = {f"{core}.{key}": value for core in TINY for key, value in TINY[core].items()}


def settings_in(text):
    return dict(re.findall(r"--set ([\w.]+)=(\w+)", text))


def draw(core, seed):
    if core == "neue":
        build = NeueBuild.preset(weight_kib=400, activation_kib=64)
        return NEUE.case(build, seed, large_tree).model
    if core == "sapphire":
        return large_detector(SapphireBuild.preset(), seed, default_rng(seed))[0]
    return system_case(seed, thumbnail=(70, 70))[0]


@pytest.mark.parametrize(
    ("core", "seed"), [*(("neue", n) for n in range(7)), ("sapphire", 0), ("system", 0)]
)
def test_the_advice_works_at_the_first_try(core, seed):
    model = draw(core, seed)
    with pytest.raises(Misfit) as misfit:
        kinds.fit_build(model, BuildChoice(settings=TINY[core]))
    advised = settings_in(str(misfit.value))
    _, image = kinds.fit_build(model, BuildChoice(settings=TINY[core] | advised))
    assert {key: str(image.build.parameters[key]) for key in advised} == advised


def test_with_no_options_the_default_grows_by_what_the_model_lacks():
    model = dense_model(0, random_images(0, 4, (75, 50)), widths=(32, 10))
    name, image = kinds.fit_build(model, BuildChoice())
    assert name.startswith("default with --set weight_kib=")
    assert BuildChoice(settings=settings_in(name)).resolve("neue") == image.build
    with pytest.raises(Misfit):
        kinds.compile_model(model, image.build.changed({"weight_kib": image.build.weight_kib - 1}))


def test_a_build_is_named_with_its_changes():
    choice = BuildChoice("Paper", settings={"lanes": "8", "dsp": "false", "trace": True})
    assert choice.describe(choice.resolve("neue")) == "paper with --set lanes=8"


def test_a_system_gates_all_of_its_clocks_or_none():
    build = BuildChoice(settings={"gate_clock": False}).resolve("system")
    assert not build.neue.gate_clock and not build.sapphire.gate_clock
    with pytest.raises(InputError, match="for the whole system"):
        BuildChoice(settings={"neue.gate_clock": False}).resolve("system")
