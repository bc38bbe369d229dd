"""The T-Buffer, which keeps partial sums from pass to pass, or pooling's running values."""

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import data, stream
from amaranth.lib.wiring import In, Out

from lanner_hw.lib.banks import Banks
from lanner_hw.lib.idioms import delayed, held, named, until_taken
from lanner_hw.lib.pipeline import Pipeline
from lanner_hw.neue.block import Block
from lanner_hw.neue.pooling import Running, running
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

    In a pooled layer the buffer serves `running`, and every partial sum spills.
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
    running: Running

    def __init__(self, build: NeueBuild) -> None:
        self._build, self._place_bits = build, (build.kept_sums - 1).bit_length()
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
                "running": In(running(build)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        stored = Signal()
        read_at, read_spills = self._pointer(m, "read", self.resume)
        write_at, write_spills = self._pointer(m, "write", stored)

        reads = Pipeline(m, "reads", self.resume & ~read_spills, at=read_at[: self._place_bits])
        for _ in range(READ_LATENCY):
            reads.stage()
        was_kept = delayed(m, "was_kept", reads.valid)[-1]
        can_write = named(m, "can_write", Mux(write_spills, self.spill.ready, ~reads.valid))
        offered = until_taken(m, "waiting", self.i.valid, can_write)
        # Other layers' sums must not stir the memories' inputs.
        total = named(m, "total", Mux(self.layer.suspend, self.i.value, 0))
        pooled, pool_read, pool_write = self.layer.pooled, self.running.read, self.running.write
        kept = self._store(
            m,
            reading=reads.valid | pool_read.valid,
            read_at=Mux(pooled, pool_read.address, reads["at"]),
            writing=stored & ~write_spills | pool_write.valid,
            write_at=Mux(pooled, pool_write.address, write_at[: self._place_bits]),
            word=Mux(pooled, pool_write.data, total),
        )
        m.d.sync += self.spilled.eq(stored & write_spills)
        m.d.comb += [
            stored.eq(offered & can_write),
            self.running.value.eq(kept),
            self.partial.eq(Mux(was_kept, kept, self.half)),
            self.recall.valid.eq(self.resume & read_spills),
            self.recall.address.eq(self.layer.spill + read_at.shift_left(HALF_BITS)),
            self.spill.valid.eq(offered & write_spills),
            self.spill.payload.address.eq(self.layer.spill + write_at.shift_left(HALF_BITS)),
            self.spill.payload.data.eq(total),
            self.spill.payload.half.eq(1),
            self.spill.payload.flush.eq(1),
        ]
        reading = self.resume | reads.busy | was_kept
        pooling = pool_read.valid | pool_write.valid
        m.d.comb += self.active.eq(self.start | reading | offered | self.spilled | pooling)
        return m

    def _store(
        self,
        m: Module,
        reading: Value,
        read_at: Value,
        writing: Value,
        write_at: Value,
        word: Value,
    ) -> Value:
        """The two sides, which a place's lowest bit chooses. The result is the last word read."""
        reading, read_at = named(m, "reading", reading), named(m, "read_place", read_at)
        writing, write_at = named(m, "writing", writing), named(m, "write_place", write_at)
        word, sides = named(m, "word", word), []
        for side, name in enumerate(("even", "odd")):
            m.submodules[name] = store = Banks(self._build.t_buffer)
            m.d.comb += [
                store.we.eq(writing & (write_at[0] == side)),
                store.en.eq(store.we | reading & (read_at[0] == side)),
                store.addr.eq(Mux(store.we, write_at, read_at)[1:]),
                store.wdata.eq(word),
            ]
            sides.append(store.rdata)
        even, odd = sides
        return named(m, "kept", Mux(held(m, "read_odd", read_at[0], reading), odd, even))

    def _pointer(self, m: Module, name: str, step: Value) -> tuple[Signal, Signal]:
        """The number of the next sum, and whether it lies past the buffer's end."""
        build = self._build
        bits = max(build.address_bits - HALF_BITS, self._place_bits)
        at, spills = Signal(bits, name=f"{name}_at"), Signal(name=f"{name}_spills")
        with m.If(self.start):
            m.d.sync += [at.eq(0), spills.eq(self.layer.pooled)]
        with m.Elif(step):
            m.d.sync += [at.eq(at + 1), spills.eq(spills | (at == build.kept_sums - 1))]
        return at, spills
