"""The Fisher block's lanes: z = (x − μ)/σ and z², for a word of dimensions at a time."""

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2

from lanner_hw.lib.idioms import named, tree_sum
from lanner_hw.lib.pipeline import Pipeline
from lanner_hw.sapphire.back.fisher_sums import TERM
from lanner_hw.sapphire.back.loading import Table
from lanner_hw.sapphire.ports import LOAD_WORDS, Records, Values
from lanner_hw.sapphire.ram_grid import RamGrid
from lanner_spec.sapphire import formats as f
from lanner_spec.sapphire.banks import Banks
from lanner_spec.sapphire.build import SapphireBuild
from lanner_spec.sapphire.layout import Region

_GAUSSIAN = data.StructLayout({"mean": f.DESCRIPTOR.shape, "precision": f.PRECISION.shape})


class FisherLanes(wiring.Component):
    """Holds a descriptor and the Gaussians, and compares its `word` with theirs at `address`.

    `i` stores a word of the descriptor. With `measure`, z² is added up, and the sum comes on
    `distances` six cycles after the component's `last_word`. With `update`, which needs every
    other cycle free, `terms` gives z three cycles later, and z² − 1 in the cycle after that.
    """

    load: Records
    i: Values
    word: Signal
    address: Signal
    last_word: Signal
    measure: Signal
    update: Signal
    distances: Values
    terms: Records
    busy: Signal

    def __init__(self, build: SapphireBuild) -> None:
        self._lanes, self._banks = build.fisher_lanes, Banks.of(build)
        address_bits = ceil_log2(self._banks.gaussians.words)
        terms = {
            "terms": data.ArrayLayout(TERM.shape, self._lanes),
            "address": address_bits,
            "row": 1,
        }
        squares = f.squares_format(build.max_dimensions)
        super().__init__(
            {
                "load": In(LOAD_WORDS),
                "i": In(Values.signature(payload=self._banks.descriptor.bits)),
                "word": In(ceil_log2(self._banks.descriptor.words)),
                "address": In(address_bits),
                "last_word": In(1),
                "measure": In(1),
                "update": In(1),
                "distances": Out(Values.signature(payload=squares.shape)),
                "terms": Out(Records.signature(payload=data.StructLayout(terms))),
                "busy": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, lanes, out = Module(), range(self._lanes), self.terms.payload
        p = self._deviations(m)
        mean_terms = p.valid & p["update"]
        z = [Mux(p[f"below{n}"], -p[f"size{n}"], p[f"size{n}"]) for n in lanes]
        m.d.comb += out.address.eq(p["address"])

        dropped = 2 * f.DEVIATION.frac - f.SQUARE.frac
        p.stage(**{f"square{n}": _product(p[f"size{n}"], p[f"size{n}"], dropped) for n in lanes})
        m.d.comb += [out.row.eq(p.valid & p["update"]), self.terms.valid.eq(mean_terms | out.row)]
        for n in lanes:
            m.d.comb += out.terms[n].eq(Mux(out.row, p[f"square{n}"] - f.SQUARE.one, z[n]))
        self._add_squares(m, p)
        m.d.comb += self.busy.eq(p.busy)
        return m

    def _deviations(self, m: Module) -> Pipeline:
        """Read both RAMs, and give each lane's |z| as `size` and its sign as `below`."""
        m.submodules.descriptor = descriptor = RamGrid(self._banks.descriptor)
        m.submodules.gaussians = gaussians = Table(self._banks.gaussians, Region.GAUSSIANS)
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
        p = Pipeline(
            m, "lanes", read, update=self.update, last=self.last_word, address=self.address
        )
        p.stage()
        lanes, operands = range(self._lanes), {}
        for n in lanes:
            x = descriptor.rdata.word_select(n, f.DESCRIPTOR.bits)
            entry = named(m, f"gaussian{n}", gaussians.rdata.word_select(n, _GAUSSIAN.size))
            gaussian = data.View(_GAUSSIAN, entry)
            difference = named(m, f"difference{n}", x - gaussian.mean)
            operands[f"below{n}"] = difference[-1]
            operands[f"gap{n}"] = abs(difference)[: f.DESCRIPTOR.bits]
            operands[f"precision{n}"] = gaussian.precision
        p.stage(**operands)
        dropped = f.PRECISION.frac - f.DEVIATION.frac
        p.stage(**{f"size{n}": _product(p[f"gap{n}"], p[f"precision{n}"], dropped) for n in lanes})
        return p

    def _add_squares(self, m: Module, squares: Pipeline) -> None:
        """Sum z² over the lanes, and then over a component's words."""
        measured = named(m, "measured", squares.valid & ~squares["update"])
        p = Pipeline(m, "distance", measured, last=squares["last"])
        p.stage(part=tree_sum([squares[f"square{n}"] for n in range(self._lanes)]))
        total, restart = self.distances.payload, Signal(init=1)
        with m.If(p.valid):
            m.d.sync += [total.eq(Mux(restart, 0, total) + p["part"]), restart.eq(p["last"])]
        m.d.sync += self.distances.valid.eq(p.valid & p["last"])


def _product(a: Value, b: Value, dropped: int) -> Value:
    """a·b without its lowest bits, rounded to nearest. The half step cannot carry out of it."""
    return (a * b + (1 << dropped - 1))[dropped : len(a) + len(b)]
