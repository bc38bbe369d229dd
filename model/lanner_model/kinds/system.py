"""A detector and a tree, on the core that joins SAPPHIRE and NeuE."""

from lanner_model.compiler import system as compiler
from lanner_model.cost import system as cost
from lanner_model.cost import system_area as area
from lanner_model.cost.runs import SystemRun
from lanner_model.golden import system as golden
from lanner_model.kinds.kind import Kind, Pixels
from lanner_model.models.system import SystemModel
from lanner_spec.system import SystemBuild


def _stage_errors(model: SystemModel, images: Pixels) -> dict[str, float]:
    from lanner_model.reference.system import stage_errors  # SciPy is slow to import.

    return stage_errors(model, images)


SYSTEM = Kind(
    model_class=SystemModel,
    build_class=SystemBuild,
    predict=golden.predict,
    expected=golden.expected,
    stage_names=golden.stage_names,
    stage_errors=_stage_errors,
    compile=compiler.compile_model,
    enlarge=compiler.enlarge,
    run=SystemRun.on,
    idle_power_uw=cost.idle_power_uw,
    leakage_mw=cost.leakage_mw,
    logic_um2=area.logic_um2,
    ram_shapes=area.ram_shapes,
)
