"""A plan as the words of a memory image."""

import math
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from lanner_model.compiler.neue.curves import is_curved
from lanner_model.compiler.neue.passes import Pass, kept_sums
from lanner_model.compiler.neue.plan import Plan, make_plan
from lanner_model.compiler.neue.tensors import column_bytes, is_packed
from lanner_model.models.falcon import PIXELS, FalconModel
from lanner_model.models.layer import Layer
from lanner_spec import streams
from lanner_spec.image import MemoryImage
from lanner_spec.neue import formats, layout
from lanner_spec.neue.build import PARTIAL_BYTES, WORD_BYTES, NeueBuild
from lanner_spec.neue.features import Feature
from lanner_spec.neue.formats import Activation
from lanner_spec.neue.layout import Op
from lanner_spec.neue.weights import WEIGHT_DTYPE, paired_weights, stored_weights

_SERIAL_OUTPUT_CYCLES = 2 * formats.SHIFT.max
"""More than a serial datapath takes for any output."""


def compile_model(model: FalconModel, build: NeueBuild) -> MemoryImage:
    """Raises InputError, naming the parameter to raise, if the model does not fit the build."""
    plan = make_plan(model, build)
    starts = [0, *accumulate(plan.program_words(n) for n in range(len(model.groups)))]
    routes_at = starts[-1]
    curves = plan.curves
    first_curve = routes_at + sum(len(node.routes) for node in model.nodes)
    curves_at = list(accumulate(map(len, curves), initial=first_curve))
    program: list[int] = []
    routes: list[int] = []
    neurons: list[int] = []
    weights: list[np.ndarray] = []
    for number, steps in enumerate(plan.steps):
        for step in steps:
            for name in step.features:
                program += _feature(plan, name)
            for one in step.passes:
                program += layout.layer_pass(build).pack(
                    op=Op.PASS,
                    weights=sum(map(len, weights)),
                    neurons=plan.neuron_addresses[step.layer.name],
                    curve=curves_at[curves.index(plan.curve(step.layer))],
                    spill=step.spill - PARTIAL_BYTES * kept_sums(step.layer, build),
                    **_windows(plan, one),
                    **_lanes(plan, one),
                    **_outputs(plan, one),
                    **_residual(plan, one),
                )
                weights.append(_weight_words(plan, one))
            neurons[:0] = _neurons(step.layer, len(step.passes), build)
        program += layout.decide(build).pack(
            op=Op.DECIDE,
            routes=routes_at + len(routes),
            root=number == 0,
            has_fallback=model.fallback is not None,
            fallback=starts[model.fallback or 0],
        )
        for route in model.routes(number):
            routes += layout.route(build).pack(
                label=route.label or 0,
                sure=route.sure,
                has_label=route.label is not None,
                has_child=route.child is not None,
                child=starts[route.child or 0],
            )
    width, height = model.size
    header = layout.header(build).pack(
        width=width,
        height=height,
        frame0=plan.frames[0] // build.activation_bytes,
        frame1=plan.frames[-1] // build.activation_bytes,
        double=len(plan.frames) == 2,
        timeout=_longest_instruction(plan).bit_length(),
    )
    # A fetch is as long as the longest instruction, and should never meet an unwritten word.
    neurons_at = build.table.depth - len(neurons)
    fetched = min(routes_at + layout.layer_pass(build).words, neurons_at)
    table = program + routes + [word for curve in curves for word in curve]
    table += [0] * (fetched - len(table))
    segments = {
        layout.HEADER_AT: _load_words(np.array(header, "<u8")),
        layout.TABLE_AT: _load_words(np.array(table, "<u8")),
        layout.TABLE_AT + layout.TABLE_HALVES * neurons_at: _load_words(np.array(neurons, "<u8")),
        layout.WEIGHTS_AT: _load_words(np.concatenate(weights)),
    }
    registers = {
        "common.width": width,
        "common.height": height,
        "neue.delta": model.delta,
        "neue.divergence": int(model.divergence),
    }
    return MemoryImage(build=build, segments=segments, registers=registers)


def _longest_instruction(plan: Plan) -> int:
    """A bound on its cycles, with room for the pipeline. Nothing outside the core can stall one."""
    model = plan.model
    cycles = [Feature.parse(name).events(model.size).cycles for name in model.features]
    for one in plan.passes:
        drain = one.lanes * _SERIAL_OUTPUT_CYCLES if plan.build.serial else one.spacing
        window = 2 * (one.fan_in + len(one.kernel_rows) + drain)
        cycles.append(one.groups * (one.held + one.windows * window))
    return 2 * max(cycles) + 100


def _load_words(array: np.ndarray) -> NDArray[np.uint32]:
    return np.frombuffer(array.tobytes(), "<u4").astype(np.uint32)


def _weight_words(plan: Plan, one: Pass) -> np.ndarray:
    """[groups × fan-in, lanes]. Lanes with no neuron get zeros, and so do not switch."""
    padded = np.pad(one.weights(plan.model), ((0, 0), (0, -one.layer.outputs % one.lanes)))
    words = padded.reshape(one.fan_in, -1, one.lanes).transpose(1, 0, 2).reshape(-1, one.lanes)
    if one.paired:
        return paired_weights(*np.hsplit(words, 2))
    stored = words.astype(WEIGHT_DTYPE) if plan.build.serial else stored_weights(words)
    return np.pad(stored, ((0, 0), (0, plan.build.lanes - one.lanes)))


def _neurons(layer: Layer, passes: int, build: NeueBuild) -> list[int]:
    shifts = np.zeros_like(layer.shift) if layer.residual_shift is None else layer.residual_shift
    # The largest of signed inputs reaches the lanes in offset binary.
    offset = formats.SIGNED_VALUE.min if layer.signed and not layer.geometry.weighted else 0
    start = 0 if build.serial else formats.SUM_START
    biases = layer.bias.astype(np.int64) + offset - passes * start
    return [
        word
        for bias, multiplier, shift, residual_shift in zip(
            biases, layer.multiplier, layer.shift, shifts, strict=True
        )
        for word in layout.NEURON.pack(
            bias=bias, multiplier=multiplier, shift=shift, residual_shift=residual_shift
        )
    ]


def _feature(plan: Plan, name: str) -> list[int]:
    words = Feature.parse(name).encode(plan.model.size)
    return layout.feature(plan.build).pack(
        op=Op.FEATURE,
        stage=plan.model.tensors[name].stage or 0,
        target=plan.addresses[name],
        descriptor=sum(word << streams.WORD_BITS * n for n, word in enumerate(words)),
    )


def _windows(plan: Plan, one: Pass) -> dict[str, int]:
    """The fields that walk the input."""
    layer = one.layer
    (down, across), (pool_rows, pool_columns) = layer.stride, layer.pool
    rows, columns, _ = plan.model.tensors[layer.name].shape
    first_line = one.kernel_rows[0] - layer.padding[0]
    x_step, y_step = across * one.column_bytes, down * one.pitch
    by_column = one.channelwise and not plan.build.serial
    last_kernel_column = layer.kernel[1] - 1 if by_column else 0
    to_first_column = -last_kernel_column * one.column_bytes
    return {
        "pixels": one.pixels,
        "last_group": one.groups - 1,
        "last_column": columns - 1,
        "last_row": rows - 1,
        "last_pool_column": pool_columns - 1,
        "last_pool_row": pool_rows - 1,
        "last_kernel_row": len(one.kernel_rows) - 1,
        "last_kernel_column": last_kernel_column,
        "span": layer.kernel[1] * WORD_BYTES if by_column else one.span,
        "pitch": one.pitch,
        "x_first": -layer.padding[1] * one.column_bytes,
        "x_step": to_first_column + x_step,
        "x_back": to_first_column + (1 - pool_columns) * x_step,
        "y_first": plan.addresses.get(one.sources[0], 0) + first_line * one.pitch,
        "y_step": y_step,
        "y_back": (1 - pool_rows) * y_step,
        "height": one.height,
        "line_first": first_line,
        "line_step": down,
        "line_back": (1 - pool_rows) * down,
    }


def _lanes(plan: Plan, one: Pass) -> dict[str, int]:
    """The fields that bring inputs and weights together."""
    return {
        "signed": plan.model.tensors[one.sources[0]].signed,
        "packed": one.packed,
        "channelwise": one.channelwise,
        "maximum": not one.layer.geometry.weighted,
        "paired": one.paired,
        "narrow": one.narrow,
        "half_idle": one.half_idle(plan.build),
        "spacing": one.spacing - 1,
        "last_lane": (one.layer.outputs - 1) % one.lanes,
        "fan_in": one.fan_in,
        "held": one.held,
    }


def _outputs(plan: Plan, one: Pass) -> dict[str, int]:
    """The fields that turn sums into outputs, and store them."""
    layer, output = one.layer, plan.model.tensors[one.layer.name]
    _, highest = formats.output_limits(layer.activation, output.scores, layer.output_precision)
    return {
        "stage": output.stage or 0,
        "target": plan.addresses.get(layer.name, 0),
        "outputs": layer.outputs,
        "resume": one.resume,
        "suspend": one.suspend,
        "relu": layer.activation is Activation.RELU,
        "threshold": layer.threshold,
        "value_bits": (formats.CURVE_INPUT.max if is_curved(layer) else highest).bit_length(),
        "curved": is_curved(layer),
        "scores": output.scores,
        "packs": is_packed(plan.model, layer.name, plan.build),
        "pooled": one.pooled,
        "average": layer.pooling,
        "pool_shift": formats.pool_shift(math.prod(layer.pool)) if layer.pooling else 0,
    }


def _residual(plan: Plan, one: Pass) -> dict[str, int]:
    """Its address moves with the window, through a tensor that is not pooled."""
    name = one.residual
    tensor = plan.model.tensors[name or one.layer.name]
    width = tensor.shape[1]
    column = column_bytes(plan.model, name, plan.build) if name else 0
    pool_rows, pool_columns = one.layer.pool
    return {
        "residual": name is not None,
        "residual_pixels": name == PIXELS,
        "residual_signed": tensor.signed,
        "residual_first": plan.addresses.get(name or PIXELS, 0),
        "residual_down": (width + 1 - pool_columns) * column,
        "residual_next": (1 - (pool_rows - 1) * width) * column,
        "residual_row": (width + 1 - one.positions[1]) * column,
    }
