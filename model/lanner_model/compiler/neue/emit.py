"""A plan as the words of a memory image."""

from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from lanner_model.compiler.neue.passes import Pass, groups
from lanner_model.compiler.neue.plan import Plan, Step, make_plan
from lanner_model.models.falcon import PIXELS, FalconModel
from lanner_model.models.layer import Layer
from lanner_spec import streams
from lanner_spec.image import MemoryImage
from lanner_spec.neue import formats, layout
from lanner_spec.neue.build import PARTIAL_BYTES, WORD_BYTES, NeueBuild
from lanner_spec.neue.features import Feature
from lanner_spec.neue.layout import Op
from lanner_spec.neue.weights import stored_weights


def compile_model(model: FalconModel, build: NeueBuild) -> MemoryImage:
    """Raises InputError, naming the parameter to raise, if the model does not fit the build."""
    plan = make_plan(model, build)
    starts = [0, *accumulate(plan.program_words(n) for n in range(len(model.groups)))]
    routes_at = starts[-1]
    neurons_at = routes_at + sum(len(node.routes) for node in model.nodes)
    program: list[int] = []
    routes: list[int] = []
    neurons: list[int] = []
    weights: list[np.ndarray] = []
    for number, steps in enumerate(plan.steps):
        for step in steps:
            for name in step.features:
                program += _feature(plan, name)
            for one in step.passes:
                weights_at = sum(map(len, weights))
                program += _pass(plan, step, one, weights_at, neurons_at + len(neurons))
                weights.append(_weight_words(one.weights(model), build.lanes))
            neurons += _neurons(step.layer)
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
        frame0=plan.frames[0] // WORD_BYTES,
        frame1=plan.frames[-1] // WORD_BYTES,
        double=len(plan.frames) == 2,
        timeout=_longest_instruction(plan).bit_length(),
    )
    # A fetch is as long as the longest instruction, and should never meet an unwritten word.
    fetched = min(routes_at + layout.layer_pass(build).words, build.table.depth)
    table = program + routes + neurons
    table += [0] * (fetched - len(table))
    segments = {
        layout.HEADER_AT: _load_words(np.array(header, "<u8")),
        layout.TABLE_AT: _load_words(np.array(table, "<u8")),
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
    model, lanes = plan.model, plan.build.lanes
    cycles = [Feature.parse(name).events(model.size).cycles for name in model.features]
    for one in plan.passes:
        window = len(one.kernel_rows) * (one.span + 2) + 2 * lanes
        cycles.append(groups(one.layer, plan.build) * (one.held + one.windows * window))
    return 2 * max(cycles) + 100


def _load_words(array: np.ndarray) -> NDArray[np.uint32]:
    return np.frombuffer(array.tobytes(), "<u4").astype(np.uint32)


def _weight_words(weights: np.ndarray, lanes: int) -> np.ndarray:
    """[groups × fan-in, lanes]. Lanes with no neuron get zeros, and so do not switch."""
    padded = np.pad(stored_weights(weights), ((0, 0), (0, -weights.shape[1] % lanes)))
    return padded.reshape(len(weights), -1, lanes).transpose(1, 0, 2).reshape(-1, lanes)


def _neurons(layer: Layer) -> list[int]:
    shifts = np.zeros_like(layer.shift) if layer.residual_shift is None else layer.residual_shift
    return [
        word
        for bias, multiplier, shift, residual_shift in zip(
            layer.bias, layer.multiplier, layer.shift, shifts, strict=True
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


def _pass(plan: Plan, step: Step, one: Pass, weights_at: int, neurons_at: int) -> list[int]:
    build, layer, tensors = plan.build, one.layer, plan.model.tensors
    output = tensors[layer.name]
    (down, across), (pool_rows, pool_columns) = layer.stride, layer.pool
    first_line = one.kernel_rows[0] - layer.padding[0]
    x_step, y_step = across * one.column_bytes, down * one.pitch
    return layout.layer_pass(build).pack(
        op=Op.PASS,
        stage=output.stage or 0,
        target=plan.addresses.get(layer.name, 0),
        pixels=one.pixels,
        signed=tensors[one.sources[0]].signed,
        narrow=one.narrow,
        resume=one.resume,
        suspend=one.suspend,
        activation=layer.activation,
        scores=output.scores,
        pooled=layer.pool != (1, 1),
        average=layer.pooling,
        pool_shift=formats.pool_shift(pool_rows * pool_columns) if layer.pooling else 0,
        outputs=layer.outputs,
        last_group=groups(layer, build) - 1,
        last_lane=(layer.outputs - 1) % build.lanes,
        last_column=output.shape[1] - 1,
        last_row=output.shape[0] - 1,
        last_pool_column=pool_columns - 1,
        last_pool_row=pool_rows - 1,
        last_kernel_row=len(one.kernel_rows) - 1,
        span=one.span,
        pitch=one.pitch,
        x_first=-layer.padding[1] * one.column_bytes,
        x_step=x_step,
        x_back=(1 - pool_columns) * x_step,
        y_first=plan.addresses.get(one.sources[0], 0) + first_line * one.pitch,
        y_step=y_step,
        y_back=(1 - pool_rows) * y_step,
        height=one.height,
        line_first=first_line,
        line_step=down,
        line_back=(1 - pool_rows) * down,
        weights=weights_at,
        fan_in=one.fan_in,
        held=one.held,
        neurons=neurons_at,
        spill=step.spill - PARTIAL_BYTES * build.t_buffer.depth,
        **_residual(plan, one),
    )


def _residual(plan: Plan, one: Pass) -> dict[str, int]:
    """Its address moves with the window, through a tensor that is not pooled."""
    name = one.residual
    tensor = plan.model.tensors[name or one.layer.name]
    _, width, channels = tensor.shape
    column = PARTIAL_BYTES if name == PIXELS else channels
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
