"""One `Kind` for each kind of model, and what can be done with any of them."""

from dataclasses import replace
from typing import cast

from lanner_model.cost import always_on
from lanner_model.cost.device import CoreLoad, Device
from lanner_model.cost.runs import Spent
from lanner_model.evaluate.sightings import detector_of
from lanner_model.kinds.falcon import FALCON
from lanner_model.kinds.kind import Kind
from lanner_model.kinds.sapphire import SAPPHIRE
from lanner_model.kinds.system import SYSTEM
from lanner_model.models.falcon import FalconModel
from lanner_model.models.model import Model
from lanner_model.prices import sram
from lanner_spec.bits import power_of_two
from lanner_spec.build import Build
from lanner_spec.camera import Camera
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


def fit_build(
    model: Model, choice: BuildChoice, camera: Camera | None = None
) -> tuple[str, MemoryImage]:
    """The chosen build in words, and the model compiled for it.

    With no build or parameter given, that is `default`, enlarged if the model needs it. Behind a
    `camera`, `always_on` takes the place of `default`.
    """
    free = choice == BuildChoice()
    if camera and not choice.name:
        choice = replace(choice, name="always_on")
    build = choice.resolve(kind_of(model).core)
    if camera:
        _check_camera(build, camera, model.size)
        _check_colour(model, camera)
    if free:
        build = least_build(model, build)
    return choice.describe(build), compile_model(model, build)


def _check_camera(build: Build, camera: Camera, size: tuple[int, int]) -> None:
    if not build.camera:
        raise InputError("this build has no camera input; choose --build always_on")
    camera.check_gives(size)
    if camera.window[2:] != tuple(size) and max(size) >= build.scaled_side:
        side = power_of_two(max(size) + 1)
        raise InputError(f"the scaler cannot make so long a side; add --set scaled_side={side}")


def _check_colour(model: Model, camera: Camera) -> None:
    """Figures from colour frames would not hold behind a grey camera."""
    if isinstance(model, FalconModel) or camera.format != "grey":
        return
    if detector_of(model).needs_colour:
        raise InputError(
            "the detector learnt colours, which a grey camera lacks; "
            "train it on grey frames, or with --colour grey"
        )


def core_load(
    build: Build,
    size: tuple[int, int],
    spent: Spent,
    device: Device,
    computed_share: float | None = None,
) -> CoreLoad:
    """What a core takes in `device`, with a model of `size` that has `spent` so much on a frame.

    A `computed_share` of the frames gets past the change gate, if that is on.
    """
    logic_uw, sram_uw = _leakage_uw(build)
    if not device.camera:
        kind = kind_on(build.core)
        clock_uw = kind.idle_power_uw(build) - 1000 * kind.leakage_mw(build)
        standing = {"idle clock": clock_uw, "logic leakage": logic_uw, "SRAM": sram_uw}
        busy_seconds = spent.cycles / build.clock_mhz * 1e-6
        work = {"engine": spent.energy_uj - sum(standing.values()) * busy_seconds}
        return CoreLoad.of_parts(work, standing, busy_seconds)
    inner_uw = _leakage_uw(build.inner_domain)[0] if build.inner_domain else 0
    cycles = spent.cycles + spent.start_cycles
    engine = always_on.EngineWork(
        spent.dynamic_uj, cycles, logic_uw, sram_uw, inner_uw, spent.inner_cycles
    )
    return always_on.load_of(build, size, device.camera, device.off_leakage, engine, computed_share)


def _leakage_uw(build: Build) -> tuple[float, float]:
    """Of a core's logic, and of its SRAM, with no camera input or power domains."""
    kind = kind_on(build.core)
    sram_uw = 1000 * sum(sram.bank(*shape).leakage_mw for shape in kind.ram_shapes(build))
    return 1000 * kind.leakage_mw(build) - sram_uw, sram_uw


def area_mm2(build: Build) -> float:
    """An estimate for logic and SRAM at 45 nm, before layout."""
    kind = kind_on(build.core)
    shapes = [*kind.ram_shapes(build), *always_on.ram_shapes(build).values()]
    memory = sum(sram.bank(*shape).area_mm2 for shape in shapes)
    return (kind.logic_um2(build) + always_on.added_um2(build)) * 1e-6 + memory
