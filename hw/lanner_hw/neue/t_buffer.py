"""The T-Buffer, which keeps partial sums from one pass of a layer to the next."""

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import data, stream
from amaranth.lib.wiring import In, Out

from lanner_hw.lib.idioms import delayed, named, until_taken
from lanner_hw.lib.pipeline import Pipeline
from lanner_hw.neue.banks import Banks
from lanner_hw.neue.block import Block
from lanner_hw.neue.shapes import (
    HALF_BITS,
    PARTIAL_BITS,
    READ_LATENCY,
    Read,
    Values,
    pass_shape,
    write_shape,
)
from lanner_spec.neue.build import NeueBuild
from lanner_spec.neue.formats import ACCUMULATOR


class TBuffer(Block):
    """Stores the sums of `i` in order, and gives them back in order in the next pass.

    The first `lanes` × `t_buffer_depth` stay here. The rest spill to the activation memory, on
    `spill`, and come back through `recall` and `half`. `partial` is valid three cycles after
    `resume`. Sums and `resume` each come at most every other cycle, and a sum stays on `i` for two,
    so a write can always wait for a read. `spilled` counts.
    """

    start: Signal
    layer: data.View
    i: Values
    resume: Signal
    partial: Signal
    spill: stream.Interface
    recall: Read
    half: Signal
    spilled: Signal

    def __init__(self, build: NeueBuild) -> None:
        self._build = build
        super().__init__(
            {
                "start": In(1),
                "layer": In(pass_shape(build)),
                "i": In(Values.signature(value=ACCUMULATOR.shape)),
                "resume": In(1),
                "partial": Out(ACCUMULATOR.shape),
                "spill": Out(stream.Signature(write_shape(build))),
                "recall": Out(Read.signature(address=build.address_bits)),
                "half": In(PARTIAL_BITS),
                "spilled": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.store = store = Banks(self._build.t_buffer)
        stored = Signal()
        read_at, read_spills = self._pointer(m, "read", self.resume)
        write_at, write_spills = self._pointer(m, "write", stored)

        reads = Pipeline(m, "reads", self.resume & ~read_spills, at=read_at[: len(store.addr)])
        for _ in range(READ_LATENCY):
            reads.stage()
        was_kept = delayed(m, "was_kept", reads.valid)[-1]
        can_write = named(m, "can_write", Mux(write_spills, self.spill.ready, ~reads.valid))
        offered = until_taken(m, "waiting", self.i.valid, can_write)
        # Other layers' sums must not stir the memories' inputs.
        total = named(m, "total", Mux(self.layer.suspend, self.i.value, 0))
        m.d.sync += self.spilled.eq(stored & write_spills)
        m.d.comb += [
            stored.eq(offered & can_write),
            store.en.eq(reads.valid | offered & ~write_spills),
            store.we.eq(~reads.valid),
            store.addr.eq(Mux(reads.valid, reads["at"], write_at)),
            store.wdata.eq(total),
            self.partial.eq(Mux(was_kept, store.rdata, self.half)),
            self.recall.valid.eq(self.resume & read_spills),
            self.recall.address.eq(self.layer.spill + read_at.shift_left(HALF_BITS)),
            self.spill.valid.eq(offered & write_spills),
            self.spill.payload.address.eq(self.layer.spill + write_at.shift_left(HALF_BITS)),
            self.spill.payload.data.eq(total),
            self.spill.payload.half.eq(1),
            self.spill.payload.flush.eq(1),
        ]
        reading = self.resume | reads.busy | was_kept
        m.d.comb += self.active.eq(self.start | reading | offered | self.spilled)
        return m

    def _pointer(self, m: Module, name: str, step: Value) -> tuple[Signal, Signal]:
        """The number of the next sum, and whether it lies past the buffer's end."""
        build = self._build
        bits = max(build.address_bits - HALF_BITS, build.t_buffer.address_bits)
        at, spills = Signal(bits, name=f"{name}_at"), Signal(name=f"{name}_spills")
        with m.If(self.start):
            m.d.sync += [at.eq(0), spills.eq(0)]
        with m.Elif(step):
            m.d.sync += [at.eq(at + 1), spills.eq(spills | (at == build.t_buffer.depth - 1))]
        return at, spills
