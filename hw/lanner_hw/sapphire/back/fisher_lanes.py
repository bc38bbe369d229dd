"""The Fisher block's lanes: z = (x − μ)/σ and z², for a word of dimensions at a time."""

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2

from lanner_hw.lib.idioms import held, named, square, tree_sum
from lanner_hw.lib.pipeline import Pipeline
from lanner_hw.sapphire.back.fisher_sums import terms_layout
from lanner_hw.sapphire.back.loading import Table
from lanner_hw.sapphire.back.posterior import part_layout
from lanner_hw.sapphire.ports import LOAD_WORDS, Records, Values
from lanner_hw.sapphire.ram_grid import RamGrid
from lanner_spec.sapphire import formats as f
from lanner_spec.sapphire.banks import Banks
from lanner_spec.sapphire.build import SapphireBuild
from lanner_spec.sapphire.layout import GAUSSIAN_BITS, Region

_GAUSSIAN = data.StructLayout({"mean": f.DESCRIPTOR.shape, "precision": f.PRECISION.shape})
_DROPPED_FROM_DEVIATION = f.PRECISION.frac - f.DEVIATION.frac
_DROPPED_FROM_SQUARE = 2 * f.DEVIATION.frac - f.SQUARE.frac


class FisherLanes(wiring.Component):
    """Holds a descriptor and the Gaussians, and compares its `word` with theirs at `address`.

    `i` stores a word of the descriptor. With `measure`, the word's Σ z² comes on `parts`. With
    `update`, its z and z² are in `terms` after `latency` cycles, and its address is on `updates`
    in the cycle before that. One word per cycle.
    """

    load: Records
    i: Values
    word: Signal
    address: Signal
    last_word: Signal
    measure: Signal
    update: Signal
    parts: Records
    updates: Values
    terms: data.View
    busy: Signal

    def __init__(self, build: SapphireBuild) -> None:
        self._lanes, self._banks = build.fisher_lanes, Banks.of(build)
        self._deep = build.deep_pipelines
        self.latency = 3 + 2 * self._deep
        address_bits = ceil_log2(build.max_terms // self._lanes)
        super().__init__(
            {
                "load": In(LOAD_WORDS),
                "i": In(Values.signature(payload=self._banks.descriptor.bits)),
                "word": In(ceil_log2(self._banks.descriptor.words)),
                "address": In(address_bits),
                "last_word": In(1),
                "measure": In(1),
                "update": In(1),
                "parts": Out(Records.signature(payload=part_layout(self._lanes))),
                "updates": Out(Values.signature(payload=address_bits)),
                "terms": Out(terms_layout(self._lanes)),
                "busy": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, lanes = Module(), range(self._lanes)
        # Addresses have a pipeline of their own, which stands still while the lanes measure.
        updates = Pipeline(m, "updates", self.update, address=self.address)
        for _ in range(self.latency - 1):
            updates.stage()
        m.d.comb += [
            self.updates.valid.eq(updates.valid),
            self.updates.payload.eq(updates["address"]),
        ]

        p = self._deviations(m)
        for n in lanes:
            z = Mux(p[f"below{n}"], -p[f"size{n}"], p[f"size{n}"])
            m.d.comb += self.terms[n].deviation.eq(held(m, f"deviation{n}", z, updates.valid))
        sizes = [p[f"size{n}"] for n in lanes]
        # An FPGA has multipliers to spare.
        squares = [size * size if self._deep else square(size) for size in sizes]
        p.stage(**{f"square{n}": _round(squares[n], _DROPPED_FROM_SQUARE) for n in lanes})
        m.d.comb += [self.terms[n].square.eq(p[f"square{n}"]) for n in lanes]

        p.stage_if(self._deep, part=tree_sum([p[f"square{n}"] for n in lanes]))
        m.d.comb += [
            self.parts.valid.eq(p.valid & p["measure"]),
            self.parts.payload.squares.eq(p["part"]),
            self.parts.payload.last.eq(p["last"]),
            self.busy.eq(p.busy),
        ]
        return m

    def _deviations(self, m: Module) -> Pipeline:
        """Read both RAMs, and give each lane's |z| as `size` and its sign as `below`."""
        m.submodules.descriptor = descriptor = RamGrid(self._banks.descriptor)
        m.submodules.gaussians = gaussians = Table(
            self._banks.gaussians, Region.GAUSSIANS, entry_bits=self._lanes * GAUSSIAN_BITS
        )
        wiring.connect(m, wiring.flipped(self.load), gaussians.load)
        read = named(m, "read", self.measure | self.update)
        m.d.comb += [
            descriptor.en.eq(self.i.valid | read),
            descriptor.we.eq(self.i.valid),
            descriptor.addr.eq(self.word),
            descriptor.wdata.eq(self.i.payload),
            gaussians.en.eq(read),
            gaussians.addr.eq(self.address),
        ]
        p = Pipeline(m, "lanes", read, measure=self.measure, last=self.last_word)
        p.stage()
        values: Value = descriptor.rdata
        entries: Value = gaussians.rdata
        if self._deep:  # A block RAM's output comes too late for any arithmetic.
            p.stage(values=values, entries=entries)
            values, entries = p["values"], p["entries"]
        lanes, operands = range(self._lanes), {}
        for n in lanes:
            x = values.word_select(n, f.DESCRIPTOR.bits)
            entry = named(m, f"gaussian{n}", entries.word_select(n, _GAUSSIAN.size))
            gaussian = data.View(_GAUSSIAN, entry)
            difference = named(m, f"difference{n}", x - gaussian.mean)
            operands[f"below{n}"] = difference[-1]
            operands[f"gap{n}"] = abs(difference)[: f.DESCRIPTOR.bits]
            operands[f"precision{n}"] = gaussian.precision
        p.stage_if(self._deep, **operands)
        sizes = [p[f"gap{n}"] * p[f"precision{n}"] for n in lanes]
        p.stage(**{f"size{n}": _round(sizes[n], _DROPPED_FROM_DEVIATION) for n in lanes})
        return p


def _round(product: Value, dropped: int) -> Value:
    """Without its lowest bits, rounded to nearest. The half step cannot carry out of a product."""
    return (product + (1 << dropped - 1))[dropped : len(product)]
