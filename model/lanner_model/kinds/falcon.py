"""FALCON trees, on NeuE."""

from lanner_model.compiler import neue as compiler
from lanner_model.cost import neue as cost
from lanner_model.cost import neue_area as area
from lanner_model.cost.runs import TreeRun
from lanner_model.golden import falcon as golden
from lanner_model.kinds.kind import Kind, Pixels
from lanner_model.models.falcon import FalconModel
from lanner_spec.neue.build import NeueBuild


def _stage_errors(model: FalconModel, images: Pixels) -> dict[str, float]:
    from lanner_model.reference.falcon import stage_errors  # SciPy is slow to import.

    return stage_errors(model, images)


FALCON = Kind(
    model_class=FalconModel,
    build_class=NeueBuild,
    predict=golden.predict,
    expected=golden.expected,
    stage_names=golden.stage_names,
    stage_errors=_stage_errors,
    compile=compiler.compile_model,
    enlarge=compiler.enlarge,
    run=TreeRun.on,
    idle_power_uw=cost.idle_power_uw,
    leakage_mw=cost.leakage_mw,
    logic_um2=area.logic_um2,
    ram_shapes=area.ram_shapes,
)
