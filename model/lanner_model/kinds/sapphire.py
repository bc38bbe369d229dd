"""SAPPHIRE detectors."""

from lanner_model.compiler import sapphire as compiler
from lanner_model.cost import sapphire as cost
from lanner_model.cost import sapphire_area as area
from lanner_model.cost.runs import DetectorRun
from lanner_model.golden import sapphire as golden
from lanner_model.kinds.kind import Kind, Pixels
from lanner_model.models.sapphire import SapphireModel
from lanner_spec.sapphire.build import SapphireBuild


def _stage_errors(model: SapphireModel, images: Pixels) -> dict[str, float]:
    from lanner_model.reference.sapphire import stage_errors  # SciPy is slow to import.

    return stage_errors(model, images)


SAPPHIRE = Kind(
    model_class=SapphireModel,
    build_class=SapphireBuild,
    predict=golden.predict,
    expected=golden.expected,
    stage_names=golden.stage_names,
    stage_errors=_stage_errors,
    compile=compiler.compile_model,
    enlarge=compiler.enlarge,
    run=DetectorRun.on,
    idle_power_uw=cost.idle_power_uw,
    leakage_mw=cost.leakage_mw,
    logic_um2=area.logic_um2,
    ram_shapes=area.ram_shapes,
)
