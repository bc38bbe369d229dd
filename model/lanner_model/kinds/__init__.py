"""One `Kind` for each kind of model, and what can be done with any of them."""

from typing import cast

from lanner_model.cost.device import CoreLoad
from lanner_model.kinds.falcon import FALCON
from lanner_model.kinds.kind import Kind
from lanner_model.kinds.sapphire import SAPPHIRE
from lanner_model.kinds.system import SYSTEM
from lanner_model.models.model import Model
from lanner_model.prices import sram
from lanner_spec.build import Build
from lanner_spec.config import BuildChoice
from lanner_spec.errors import InputError, Misfit
from lanner_spec.image import MemoryImage

# Each takes only its own models and builds, which is how the two functions below look them up.
KINDS = cast(tuple[Kind[Model, Build], ...], (FALCON, SAPPHIRE, SYSTEM))


def kind_of(model: Model) -> Kind[Model, Build]:
    return next(kind for kind in KINDS if isinstance(model, kind.model_class))


def kind_on(core: str) -> Kind[Model, Build]:
    """The kind of model that `core` runs."""
    return next(kind for kind in KINDS if kind.core == core)


def compile_model(model: Model, build: Build) -> MemoryImage:
    """The memory image of `model`. If it does not fit, the error gives the options that do."""
    kind = kind_of(model)
    if build.core != kind.core:
        raise InputError(f"a {model.kind} model runs on {kind.core}, not on {build.core}")
    try:
        return kind.compile(model, build)
    except Misfit:
        options = least_build(model, build).options_from(build)
        raise Misfit(f"the model does not fit this build; it fits with {options}") from None


def least_build(model: Model, like: Build) -> Build:
    """`like`, raised no further than it must be to hold `model`."""
    try:
        return kind_of(model).enlarge(model, like)
    except InputError as error:
        raise InputError(f"no build holds the model: {error}") from None


def fit_build(model: Model, choice: BuildChoice) -> tuple[str, MemoryImage]:
    """The chosen build in words, and the model compiled for it.

    With no build or parameter given, that is `default`, enlarged if the model needs it.
    """
    build = choice.resolve(kind_of(model).core)
    if choice == BuildChoice():
        build = least_build(model, build)
    return choice.describe(build), compile_model(model, build)


def core_load(build: Build, cycles: float, energy_uj: float) -> CoreLoad:
    """For frames that each take so many cycles and so much energy, at the core's own clock."""
    idle_power_uw = kind_on(build.core).idle_power_uw(build)
    return CoreLoad(energy_uj, cycles / build.clock_mhz * 1e-6, idle_power_uw)


def area_mm2(build: Build) -> float:
    """An estimate for logic and SRAM at 45 nm, before layout."""
    kind = kind_on(build.core)
    memory = sum(sram.bank(*shape).area_mm2 for shape in kind.ram_shapes(build))
    return kind.logic_um2(build) * 1e-6 + memory
