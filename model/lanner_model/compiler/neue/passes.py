"""A layer as passes of the address generator, and the choice between its schedules."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from lanner_model.compiler.neue.curves import is_curved
from lanner_model.compiler.neue.tensors import column_bytes, is_packed, stored_bytes
from lanner_model.models.falcon import PIXELS, FalconModel
from lanner_model.models.layer import Layer
from lanner_model.prices.neue import Access, Prices
from lanner_spec.neue.build import PARTIAL_BYTES, NeueBuild
from lanner_spec.neue.formats import Precision
from lanner_spec.neue.weights import can_pair, is_narrow

_DENSITY = 0.5
"""The share of inputs that the choice of a schedule takes to be non-zero."""
_CYCLE_PJ = 4.0
"""What it takes a cycle to cost in leakage and control, whatever is computed."""

_LEAST_SPACING = 4
"""A window's move must stay in its register until the drain takes it."""
# Cycles between the drains of two windows. Each lets a block finish with the first.
_POOLING_PAUSE = 3  # pooling writes to the T-Buffer, and then reads
_CURVE_PAUSE = (
    8  # the activation unit reads pieces from the table, and then the drain reads neurons
)


@dataclass(frozen=True, kw_only=True)
class Pass:
    """One walk over all of a layer's outputs, with some of its inputs.

    A dense pass is a convolution whose kernel is one line that spans the whole input.
    """

    layer: Layer
    lanes: int
    """The outputs in a group. It is the same in all passes of a layer."""
    paired: bool
    """Each lane adds up two outputs, from 4-bit inputs and weights."""
    sources: tuple[str, ...]
    """Tensors that lie end to end in memory."""
    places: tuple[int, ...]
    """Where each source stands among the layer's inputs."""
    packed: bool
    """A byte holds two inputs."""
    height: int
    pitch: int
    """Bytes in a line of the input."""
    column_bytes: int
    span: int
    """Bytes in a row of the kernel."""
    kernel_rows: range
    positions: tuple[int, int]
    """Rows and columns of windows, without those that pooling drops."""
    held: int = 0
    """Weights per lane that wait in the weight FIFOs. The others are read for every window."""
    resume: bool = False
    suspend: bool = False

    @property
    def pixels(self) -> bool:
        return self.sources == (PIXELS,)

    @property
    def channelwise(self) -> bool:
        return self.layer.geometry.channelwise

    @property
    def fan_in(self) -> int:
        """The words of weights that a group takes."""
        if self.channelwise:
            return self.layer.fan_in
        places = self.span * len(self.kernel_rows)
        return places - places // PARTIAL_BYTES if self.pixels else places << self.packed

    @property
    def groups(self) -> int:
        """How many times the lanes are filled with the layer's neurons."""
        return -(-self.layer.outputs // self.lanes)

    @property
    def windows(self) -> int:
        return math.prod(self.positions)

    @property
    def residual(self) -> str | None:
        """It is added with the bias, in the first pass."""
        return None if self.resume else self.layer.residual

    @property
    def pooled(self) -> bool:
        return self.layer.pool != (1, 1)

    @property
    def half_rate(self) -> bool:
        """Whether the drain needs two cycles per output, to reach a memory."""
        return self.resume or self.suspend or self.residual is not None or is_curved(self.layer)

    @property
    def spacing(self) -> int:
        """The fewest cycles from the close of one window to that of the next."""
        drain = min(self.lanes, self.layer.outputs) << self.half_rate
        pause = max(_POOLING_PAUSE * self.pooled, _CURVE_PAUSE * is_curved(self.layer))
        return max(drain + pause * (not self.suspend), _LEAST_SPACING)

    @property
    def narrow(self) -> bool:
        return not self.paired and (not self.layer.weights.size or is_narrow(self.layer.weights))

    def half_idle(self, build: NeueBuild) -> bool:
        """Whether the upper half of the build's lanes has no outputs."""
        return min(self.lanes, self.layer.outputs) <= build.lanes // 2

    def weights(self, model: FalconModel) -> np.ndarray:
        """[fan-in, outputs], in the order in which the inputs are read."""
        layer = self.layer
        if not layer.geometry.weighted:
            return np.ones((self.fan_in, layer.outputs), layer.weights.dtype)
        if self.channelwise:
            return layer.weights.reshape(self.fan_in, layer.outputs)
        sources = [model.tensors[name] for name in layer.inputs]
        ends = np.cumsum([source.size if layer.dense else source.shape[2] for source in sources])
        parts = np.split(layer.weights, ends[:-1], axis=-2)
        own = np.concatenate([parts[place] for place in self.places], axis=-2)
        return own if layer.dense else own[self.kernel_rows].reshape(-1, layer.outputs)


def kept_sums(layer: Layer, build: NeueBuild) -> int:
    """The partial sums that the T-Buffer can hold for a layer. Pooling takes it all."""
    return build.kept_sums if layer.pool == (1, 1) else 0


def spilled(passes: list[Pass], build: NeueBuild) -> int:
    """The partial sums of a layer that do not fit the T-Buffer."""
    layer = passes[0].layer
    partials = passes[0].windows * layer.outputs if len(passes) > 1 else 0
    return max(partials - kept_sums(layer, build), 0)


def dense_passes(
    model: FalconModel, layer: Layer, build: NeueBuild, offsets: Mapping[str, int]
) -> list[Pass]:
    """One pass for each run of inputs that lie end to end. `offsets` places the features."""
    runs: list[list[int]] = []
    end = None
    for place in sorted(range(len(layer.inputs)), key=lambda n: offsets.get(layer.inputs[n], -1)):
        name = layer.inputs[place]
        if name in offsets and offsets[name] == end:
            runs[-1].append(place)
        else:
            runs.append([place])
        end = offsets[name] + model.tensors[name].size if name in offsets else None
    passes = []
    for run in runs:
        sources = tuple(layer.inputs[place] for place in run)
        size = sum(stored_bytes(model, name, build) for name in sources)
        whole = replace(_whole(model, layer, build, run[0]), sources=sources, places=tuple(run))
        passes.append(replace(whole, height=1, pitch=size, column_bytes=size, span=size))
    return _chain(passes)


def conv_passes(model: FalconModel, layer: Layer, build: NeueBuild, may_spill: bool) -> list[Pass]:
    """The schedule that costs the least energy. Each input takes a pass at least."""
    if build.serial:  # It has no weight FIFOs.
        return next(_schedules(model, layer, build))
    prices = Prices(build)
    allowed = (
        passes
        for passes in _schedules(model, layer, build)
        if may_spill or len(passes) == len(layer.inputs) or not spilled(passes, build)
    )
    return min(allowed, key=lambda passes: _guess_energy(passes, build, prices))


def _whole(model: FalconModel, layer: Layer, build: NeueBuild, place: int) -> Pass:
    """The pass that takes the whole kernel over one of the layer's inputs."""
    source = layer.inputs[place]
    height, width, _ = model.tensors[source].shape
    rows, columns, _ = model.tensors[layer.name].shape
    column, paired = column_bytes(model, source, build), _is_paired(model, layer, build)
    lanes = build.paired_lanes if paired else build.lanes
    return Pass(
        layer=layer,
        lanes=build.depthwise_lanes if layer.geometry.channelwise else lanes,
        paired=paired,
        sources=(source,),
        places=(place,),
        packed=is_packed(model, source, build),
        height=height,
        pitch=width * column,
        column_bytes=column,
        span=layer.kernel[1] * column,
        kernel_rows=range(layer.kernel[0]),
        positions=(rows * layer.pool[0], columns * layer.pool[1]),
    )


def _is_paired(model: FalconModel, layer: Layer, build: NeueBuild) -> bool:
    four_bit = all(model.tensors[name].precision is Precision.INT4 for name in layer.inputs)
    useful = not layer.geometry.channelwise and layer.outputs > build.lanes
    return four_bit and useful and not build.serial and can_pair(layer.weights)


def _schedules(model: FalconModel, layer: Layer, build: NeueBuild) -> Iterator[list[Pass]]:
    """Read the weights again for every window; hold what fits; or split the kernel to hold more."""
    wholes = [_whole(model, layer, build, place) for place in range(len(layer.inputs))]
    yield _chain(wholes)
    rows = layer.kernel[0]
    for step in [rows] if layer.geometry.channelwise else range(rows, 0, -1):
        bands = [range(rows)[first : first + step] for first in range(0, rows, step)]
        parts = [replace(whole, kernel_rows=band) for whole in wholes for band in bands]
        yield _chain([replace(p, held=min(p.fan_in, build.weight_fifo_depth)) for p in parts])


def _chain(passes: list[Pass]) -> list[Pass]:
    last = len(passes) - 1
    return [replace(p, resume=n > 0, suspend=n < last) for n, p in enumerate(passes)]


def _guess_energy(passes: list[Pass], build: NeueBuild, prices: Prices) -> float:
    """In pJ, leaving out what every schedule pays alike."""
    layer = passes[0].layer
    memory, side = prices.access("weights"), prices.access("weight_fifo")
    sides = build.weight_fifo.sides >> passes[0].half_idle(build)
    fifo = Access(sides * side.read, sides * side.write)
    energy = 0.0
    for one in passes:
        cycles = one.held + one.windows * max(_DENSITY * one.fan_in, one.spacing)
        reads = one.held * fifo.read + (one.fan_in - one.held) * memory.read
        per_group = one.held * (memory.read + fifo.write) + one.windows * _DENSITY * reads
        energy += one.groups * (per_group + cycles * _CYCLE_PJ)
    near, far = prices.access("t_buffer"), prices.access("activations")
    spills = spilled(passes, build)
    kept = passes[0].windows * layer.outputs - spills
    moves = kept * (near.read + near.write) + spills * (far.read + far.write)
    return energy + (len(passes) - 1) * moves
