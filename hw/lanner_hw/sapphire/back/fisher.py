"""The Fisher-vector block: from a frame's descriptors to one vector."""

from amaranth import Cat, Module, Mux, Signal, Value, signed
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2

from lanner_hw.lib.idioms import flow, tree_sum
from lanner_hw.lib.pipeline import Pipeline
from lanner_hw.lib.ram import Ram
from lanner_hw.sapphire.back.fisher_norm import FisherNorm
from lanner_hw.sapphire.back.fisher_sums import SUM_BITS, FisherSums
from lanner_hw.sapphire.back.ports import (
    FISHER_ELEMENT,
    HANDSHAKE,
    LOAD_WORDS,
    Flow,
    Handshake,
    fill,
    setting,
    table,
)
from lanner_hw.sapphire.back.posterior import POSTERIOR_BITS, Posterior
from lanner_spec.sapphire import formats as f
from lanner_spec.sapphire.layout import GAUSSIAN_BITS, Region, ram_depth


class Fisher(wiring.Component):
    """Eq. 7–10, with each lane working on one dimension at a time.

    A descriptor comes on `i` as W words. The lanes measure its distance from each of the K
    components (K·W cycles); then each component whose posterior is not zero has its sums updated
    (2·W cycles), and the others are skipped. On `end`, once `free` says that the SVM can take it,
    the sums are read twice (4·K·D cycles) and the vector leaves on `o`; then `end` is taken.

    `posteriors` and `sums` show those stages' values.
    """

    load: Flow
    i: stream.Interface
    end: Handshake
    free: Signal
    o: Flow
    posteriors: Flow
    sums: Flow
    busy: Signal

    def __init__(
        self, *, lanes: int, max_dimensions: int, max_components: int, max_terms: int
    ) -> None:
        self._lanes, self._dimensions = lanes, max_dimensions
        self._components, self._terms = max_components, max_terms
        super().__init__(
            {
                "load": In(LOAD_WORDS),
                "i": In(stream.Signature(lanes * f.DESCRIPTOR.bits)),
                "end": In(HANDSHAKE),
                "free": In(1),
                "o": Out(flow(payload=FISHER_ELEMENT)),
                "posteriors": Out(flow(payload=POSTERIOR_BITS)),
                "sums": Out(flow(payload=signed(max(SUM_BITS)))),
                "busy": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        lanes, words = range(self._lanes), self._terms // self._lanes
        descriptor_words = -(-self._dimensions // self._lanes)
        last_word = setting(m, self.load, "last_word", below=descriptor_words)
        last_component = setting(m, self.load, "last_component", below=self._components)
        squares = Signal(f.SQUARE.bits + ceil_log2(self._dimensions))

        width = len(self.i.payload)
        depth = ram_depth(descriptor_words, width)
        m.submodules.descriptor = descriptor = Ram(depth=depth, width=width)
        m.submodules.gaussians = gaussians = table(words, self._lanes * GAUSSIAN_BITS)
        m.submodules.posterior = posterior = Posterior(
            max_components=self._components, sum_bits=len(squares)
        )
        m.submodules.sums = sums = FisherSums(lanes=self._lanes, words=words)
        m.submodules.norm = norm = FisherNorm(max_terms=self._terms)
        wiring.connect(m, wiring.flipped(self.load), posterior.load, norm.load)
        wiring.connect(m, norm.o, wiring.flipped(self.o))

        # Every phase walks the components and their words with the same counters.
        word, component = Signal(len(last_word)), Signal(len(last_component))
        address = Signal(range(words))
        lane, row, second_scan = Signal(range(max(2, self._lanes))), Signal(), Signal()
        touched, keep = Signal(self._components), Signal(reset_less=True)
        word_end, component_end = word == last_word, component == last_component
        lane_end = lane == self._lanes - 1
        measure, update, scan = Signal(), Signal(), Signal()

        def next_word() -> None:
            m.d.sync += [word.eq(Mux(word_end, 0, word + 1)), address.eq(address + 1)]
            with m.If(word_end):
                next_component()

        def next_component() -> None:
            m.d.sync += component.eq(component + 1)
            with m.If(component_end):
                m.d.sync += [component.eq(0), address.eq(0)]

        def take_posterior() -> None:
            m.d.comb += posterior.o.ready.eq(1)
            m.next = "WEIGH"
            with m.If(component_end):
                m.next = "LOAD"

        p = Pipeline(m, "lanes", measure | update, update=update, end=word_end, address=address)
        p.stage()
        operands = {}
        for n in lanes:
            x = descriptor.rdata.word_select(n, f.DESCRIPTOR.bits)
            gaussian = gaussians.rdata.word_select(n, GAUSSIAN_BITS)
            difference = x - gaussian[: f.DESCRIPTOR.bits]
            operands[f"below{n}"] = difference[-1]
            operands[f"gap{n}"] = abs(difference)[: f.DESCRIPTOR.bits]
            operands[f"precision{n}"] = gaussian[f.DESCRIPTOR.bits :]
        p.stage(**operands)
        dropped = f.PRECISION.frac - f.SQUARE.frac
        p.stage(**{f"size{n}": _product(p[f"gap{n}"], p[f"precision{n}"], dropped) for n in lanes})

        # An update gives the sums z in one cycle and z² − 1 in the next.
        request = sums.i.payload
        m.d.comb += [request.address.eq(p["address"]), request.keep.eq(keep), request.add.eq(1)]
        mean_terms = p.valid & p["update"]
        z = [Mux(p[f"below{n}"], -p[f"size{n}"], p[f"size{n}"]) for n in lanes]
        p.stage(
            **{f"square{n}": _product(p[f"size{n}"], p[f"size{n}"], f.SQUARE.frac) for n in lanes}
        )
        variance_terms = p.valid & p["update"]
        m.d.comb += [sums.i.valid.eq(mean_terms | variance_terms), request.row.eq(variance_terms)]
        for n in lanes:
            excess = p[f"square{n}"] - f.SQUARE.one
            m.d.comb += request.terms[n].eq(Mux(variance_terms, excess, z[n]))

        d = Pipeline(m, "distance", p.valid & ~p["update"], end=p["end"])
        d.stage(part=tree_sum([p[f"square{n}"] for n in lanes]))
        restart = Signal(init=1)
        with m.If(d.valid):
            m.d.sync += [squares.eq(Mux(restart, 0, squares) + d["part"]), restart.eq(d["end"])]
        m.d.sync += posterior.i.valid.eq(d.valid & d["end"])
        m.d.comb += posterior.i.payload.eq(squares)

        run_end = lane_end & word_end
        s = Pipeline(
            m, "scan", scan, lane=lane, run_end=run_end, last=run_end & component_end & row
        )
        s.stage(address=address, row=row, keep=touched.bit_select(component, 1))
        with m.If(s.valid):
            m.d.comb += [sums.i.valid.eq(s["lane"] == 0), request.add.eq(0)]
            m.d.comb += [getattr(request, name).eq(s[name]) for name in ("address", "row", "keep")]
        s.stage()
        s.stage()
        s.stage(value=sums.o[s["lane"] if self._lanes > 1 else 0])
        m.d.comb += [
            getattr(norm.i.payload, name).eq(s[name]) for name in ("value", "run_end", "last")
        ]
        m.d.comb += [
            norm.i.valid.eq(s.valid),
            self.sums.valid.eq(s.valid & second_scan),
            self.sums.payload.eq(s["value"]),
            self.posteriors.valid.eq(posterior.o.valid & posterior.o.ready),
            self.posteriors.payload.eq(posterior.o.payload),
        ]

        with m.FSM() as fsm:
            with m.State("LOAD"):
                m.d.comb += self.i.ready.eq(1)
                with m.If(self.i.valid):
                    m.d.sync += word.eq(Mux(word_end, 0, word + 1))
                    with m.If(word_end):
                        m.next = "MEASURE"
                with m.Elif(self.end.valid):
                    m.next = "FLUSH"
            with m.State("MEASURE"):
                m.d.comb += measure.eq(1)
                next_word()
                with m.If(word_end & component_end):
                    m.next = "WEIGH"
            with m.State("WEIGH"), m.If(posterior.o.valid):
                with m.If(posterior.o.payload == 0):
                    m.d.sync += address.eq(address + last_word + 1)
                    next_component()
                    take_posterior()
                with m.Else():
                    # The divider keeps two updates further apart than the pipeline is long.
                    m.d.sync += sums.posterior.eq(posterior.o.payload)
                    m.d.sync += keep.eq(touched.bit_select(component, 1))
                    m.d.sync += touched.bit_select(component, 1).eq(1)
                    m.next = "UPDATE"
            with m.State("UPDATE"):
                m.d.comb += update.eq(1)
                m.next = "STEP"
            with m.State("STEP"):
                next_word()
                m.next = "UPDATE"
                with m.If(word_end):
                    take_posterior()
            with m.State("FLUSH"), m.If(self.free & ~p.busy & ~sums.busy):
                m.d.comb += norm.start.eq(1)
                m.next = "SCAN"
            with m.State("SCAN"):
                m.d.comb += scan.eq(1)
                m.d.sync += lane.eq(Mux(lane_end, 0, lane + 1))
                with m.If(lane_end):
                    next_word()
                with m.If(run_end & component_end):
                    m.d.sync += row.eq(~row)
                    with m.If(row):
                        m.next = "SCANNED"
            with m.State("SCANNED"):
                with m.If(norm.again):
                    m.d.sync += second_scan.eq(1)
                    m.next = "SCAN"
                with m.If(norm.o.valid & norm.o.payload.last):
                    m.next = "DONE"
            with m.State("DONE"):
                m.d.comb += self.end.ready.eq(1)
                m.d.sync += [touched.eq(0), second_scan.eq(0)]
                m.next = "LOAD"

        store = self.i.valid & self.i.ready
        m.d.comb += [
            descriptor.en.eq(store | measure | update),
            descriptor.we.eq(store),
            descriptor.addr.eq(word),
            descriptor.wdata.eq(self.i.payload),
            gaussians.en.eq(measure | update),
            gaussians.addr.eq(address),
        ]
        fill(m, self.load, Region.GAUSSIANS, gaussians)
        m.d.sync += self.busy.eq(store | ~Cat(map(fsm.ongoing, ("LOAD", "FLUSH"))).any())
        return m


def _product(a: Value, b: Value, dropped: int) -> Value:
    """a·b without its lowest bits, rounded to nearest. The half step cannot carry out of it."""
    return (a * b + (1 << dropped - 1))[dropped : len(a) + len(b)]
