"""A layer as passes of the address generator, and the choice between its schedules."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from lanner_model.models.falcon import PIXELS, FalconModel
from lanner_model.models.layer import Layer
from lanner_model.prices.neue import Prices
from lanner_spec.neue.build import PARTIAL_BYTES, NeueBuild
from lanner_spec.neue.weights import is_narrow

_DENSITY = 0.5
"""The share of inputs that the choice of a schedule takes to be non-zero."""
_CYCLE_PJ = 4.0
"""What it takes a cycle to cost in leakage and control, whatever is computed."""


@dataclass(frozen=True, kw_only=True)
class Pass:
    """One walk over all of a layer's outputs, with some of its inputs.

    A dense pass is a convolution whose kernel is one line that spans the whole input.
    """

    layer: Layer
    sources: tuple[str, ...]
    """Tensors that lie end to end in memory."""
    places: tuple[int, ...] = (0,)
    """Where each source stands among the layer's inputs."""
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
    def fan_in(self) -> int:
        places = self.span * len(self.kernel_rows)
        return places - places // PARTIAL_BYTES if self.pixels else places

    @property
    def windows(self) -> int:
        return math.prod(self.positions)

    @property
    def residual(self) -> str | None:
        """It is added with the bias, in the first pass."""
        return None if self.resume else self.layer.residual

    @property
    def half_rate(self) -> bool:
        """Whether the activation unit needs two cycles per output, to reach memory."""
        return self.resume or self.suspend or self.residual is not None

    @property
    def narrow(self) -> bool:
        return is_narrow(self.layer.weights)

    def weights(self, model: FalconModel) -> np.ndarray:
        """[fan-in, outputs], in the order in which the inputs are read."""
        layer = self.layer
        if not layer.dense:
            return layer.weights[self.kernel_rows].reshape(-1, layer.outputs)
        ends = np.cumsum([model.tensors[name].size for name in layer.inputs])
        parts = np.split(layer.weights, ends[:-1])
        return np.concatenate([parts[place] for place in self.places])


def stored_bytes(model: FalconModel, name: str) -> int:
    """A pixel takes four bytes, so that one read gives the feature unit all its channels."""
    size = model.tensors[name].size
    return size // 3 * PARTIAL_BYTES if name == PIXELS else size


def groups(layer: Layer, build: NeueBuild) -> int:
    """How many times the lanes are filled with this layer's neurons."""
    return -(-layer.outputs // build.lanes)


def spilled(passes: list[Pass], build: NeueBuild) -> int:
    """The partial sums of a layer that do not fit the T-Buffer."""
    partials = passes[0].windows * passes[0].layer.outputs if len(passes) > 1 else 0
    return max(partials - build.t_buffer.depth, 0)


def dense_passes(model: FalconModel, layer: Layer, offsets: Mapping[str, int]) -> list[Pass]:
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
        size = sum(stored_bytes(model, name) for name in sources)
        passes.append(
            Pass(
                layer=layer,
                sources=sources,
                places=tuple(run),
                kernel_rows=range(1),
                positions=(1, 1),
                height=1,
                pitch=size,
                column_bytes=size,
                span=size,
            )
        )
    return _chain(passes)


def conv_passes(model: FalconModel, layer: Layer, build: NeueBuild, may_spill: bool) -> list[Pass]:
    """The schedule that costs the least energy."""
    prices = Prices(build)
    allowed = (s for s in _schedules(model, layer, build) if may_spill or not spilled(s, build))
    return min(allowed, key=lambda passes: _guess_energy(passes, build, prices))


def _schedules(model: FalconModel, layer: Layer, build: NeueBuild) -> Iterator[list[Pass]]:
    """Read the weights again for every window; hold what fits; or split the kernel to hold more."""
    (source,) = layer.inputs
    height, width, _ = model.tensors[source].shape
    column = stored_bytes(model, source) // (height * width)
    rows, columns, _ = model.tensors[layer.name].shape
    kernel_rows, kernel_columns = layer.weights.shape[:2]
    whole = Pass(
        layer=layer,
        sources=(source,),
        height=height,
        pitch=width * column,
        column_bytes=column,
        span=kernel_columns * column,
        kernel_rows=range(kernel_rows),
        positions=(rows * layer.pool[0], columns * layer.pool[1]),
    )
    yield [whole]
    for step in range(kernel_rows, 0, -1):
        starts = range(0, kernel_rows, step)
        parts = [replace(whole, kernel_rows=whole.kernel_rows[n : n + step]) for n in starts]
        yield _chain([replace(p, held=min(p.fan_in, build.weight_fifo_depth)) for p in parts])


def _chain(passes: list[Pass]) -> list[Pass]:
    last = len(passes) - 1
    return [replace(p, resume=n > 0, suspend=n < last) for n, p in enumerate(passes)]


def _guess_energy(passes: list[Pass], build: NeueBuild, prices: Prices) -> float:
    """In pJ, leaving out what every schedule pays alike."""
    layer = passes[0].layer
    memory, fifo = prices.access("weights"), prices.access("weight_fifo")
    energy = 0.0
    for one in passes:
        cycles = one.held + one.windows * max(_DENSITY * one.fan_in, build.lanes << one.half_rate)
        reads = one.held * fifo.read + (one.fan_in - one.held) * memory.read
        per_group = one.held * (memory.read + fifo.write) + one.windows * _DENSITY * reads
        energy += groups(layer, build) * (per_group + cycles * _CYCLE_PJ)
    near, far = prices.access("t_buffer"), prices.access("activations")
    spills = spilled(passes, build)
    kept = passes[0].windows * layer.outputs - spills
    moves = kept * (near.read + near.write) + spills * (far.read + far.write)
    return energy + (len(passes) - 1) * moves
