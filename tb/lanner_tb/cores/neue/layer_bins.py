"""The coverage bins that one layer can reach: its kind, crossed with what it reads and does."""

import operator
from collections.abc import Iterator

from lanner_model.compiler.neue.passes import Pass
from lanner_model.models.falcon import FalconModel
from lanner_model.models.layer import Layer
from lanner_spec.neue.build import NeueBuild
from lanner_spec.neue.formats import MAX_KERNEL, Activation, Precision
from lanner_spec.neue.geometry import GEOMETRIES
from lanner_tb.regress.steps import bins_that

_WINDOWED = [geometry.name for geometry in GEOMETRIES if geometry.windowed]
_INPUTS = ("unsigned", "signed", "4-bit")

LAYER_BINS = (
    *(geometry.name for geometry in GEOMETRIES),
    *(f"{name} with {what}" for name in _WINDOWED for what in ("stride", "padding")),
    *(f"{name} of {what} values" for name in _WINDOWED for what in _INPUTS),
    *(f"activation {activation.name.lower()}" for activation in Activation),
    *(f"kernel side {side}" for side in range(1, MAX_KERNEL + 1)),
    *("joined inputs", "joined channels", "max pooling", "average pooling", "residual"),
    *("signed curve", "unsigned curve", "pooled curve", "threshold"),
    *("4-bit weights", "4-bit outputs", "4-bit weights and inputs"),
    "overlapping max pool",
)
PASS_BINS = (
    *("paired", "paired with a short last group", "packed inputs", "narrow weights"),
    *("idle upper lanes", "weights held", "weights partly held", "split kernel"),
)


def layer_bins(model: FalconModel, layer: Layer) -> Iterator[str]:
    name, sources = layer.geometry.name, [model.tensors[each] for each in layer.inputs]
    small_weights = layer.weight_precision is Precision.INT4
    small_inputs = all(source.precision is Precision.INT4 for source in sources)
    curved, pooled = layer.activation is Activation.CURVE, max(layer.pool) > 1
    yield from (name, f"activation {layer.activation.name.lower()}")
    if layer.geometry.windowed:
        overlapping = any(map(operator.gt, layer.kernel, layer.stride))
        yield from (f"kernel side {side}" for side in layer.kernel)
        yield from bins_that(
            (f"{name} with stride", max(layer.stride) > 1),
            (f"{name} with padding", any(layer.padding)),
            (f"{name} of unsigned values", not all(source.signed for source in sources)),
            (f"{name} of signed values", any(source.signed for source in sources)),
            (f"{name} of 4-bit values", small_inputs),
            ("joined channels", len(sources) > 1),
            ("overlapping max pool", not layer.geometry.weighted and overlapping),
        )
    yield from bins_that(
        (f"{layer.pooling.name.lower()} pooling", pooled),
        ("joined inputs", len(sources) > 1 and not layer.geometry.windowed),
        ("residual", layer.residual),
        ("signed curve" if layer.signed else "unsigned curve", curved),
        ("pooled curve", curved and pooled),
        ("threshold", layer.threshold),
        ("4-bit weights", small_weights),
        ("4-bit outputs", layer.output_precision is Precision.INT4),
        ("4-bit weights and inputs", small_weights and small_inputs),
    )


def pass_bins(one: Pass, build: NeueBuild) -> list[str]:
    """The modes of the datapath that the compiler chose."""
    return bins_that(
        ("paired", one.paired),
        ("paired with a short last group", one.paired and one.layer.outputs % one.lanes),
        ("packed inputs", one.packed),
        ("narrow weights", one.narrow and one.layer.geometry.weighted),
        ("idle upper lanes", one.half_idle(build)),
        ("weights held", one.held == one.fan_in),
        ("weights partly held", 0 < one.held < one.fan_in),
        ("split kernel", len(one.kernel_rows) < one.layer.kernel[0]),
    )
