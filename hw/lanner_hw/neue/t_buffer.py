"""The T-Buffer, which keeps partial sums from one pass of a layer to the next."""

from typing import Any

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.lib.idioms import delayed, flow, register, until_taken
from lanner_hw.lib.pipeline import Pipeline
from lanner_hw.neue.banks import Banks
from lanner_hw.neue.shapes import (
    HALF_BITS,
    PARTIAL_BITS,
    READ_LATENCY,
    SUM,
    pass_shape,
    write_shape,
)
from lanner_spec.neue.build import NeueBuild


class TBuffer(wiring.Component):
    """Stores the sums of `i` in order, and gives them back in order in the next pass.

    The first `lanes` × `t_buffer_depth` stay here. The rest spill to the activation memory, on
    `spill`, and come back through `recall` and `half`. `partial` is valid three cycles after
    `resume`. Sums and `resume` each come at most every other cycle, and a sum stays on `i` for two,
    so a write can always wait for a read.
    """

    start: Signal
    layer: data.View
    i: Any
    resume: Signal
    partial: Signal
    spill: stream.Interface
    recall: Any
    half: Signal

    def __init__(self, build: NeueBuild) -> None:
        self._build = build
        super().__init__(
            {
                "start": In(1),
                "layer": In(pass_shape(build)),
                "i": In(flow(total=SUM)),
                "resume": In(1),
                "partial": Out(SUM),
                "spill": Out(stream.Signature(write_shape(build))),
                "recall": Out(flow(address=build.address_bits)),
                "half": In(PARTIAL_BITS),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.store = store = Banks(self._build.t_buffer)
        stored = Signal()
        read_at, read_far = self._pointer(m, "read", self.resume)
        write_at, write_far = self._pointer(m, "write", stored)

        reads = Pipeline(m, "reads", self.resume & ~read_far, at=read_at[: len(store.addr)])
        for _ in range(READ_LATENCY):
            reads.stage()
        was_near = delayed(m, "was_near", reads.valid)[-1]
        ready = Mux(write_far, self.spill.ready, ~reads.valid)
        offered = until_taken(m, "waiting", self.i.valid, ready)
        total = Mux(self.layer.suspend, self.i.total, 0)
        m.d.comb += [
            stored.eq(offered & ready),
            store.en.eq(reads.valid | offered & ~write_far),
            store.we.eq(~reads.valid),
            store.addr.eq(Mux(reads.valid, reads["at"], write_at)),
            store.wdata.eq(total),
            self.partial.eq(Mux(was_near, store.rdata, self.half)),
            self.recall.valid.eq(self.resume & read_far),
            self.recall.address.eq(self.layer.spill + (read_at << HALF_BITS)),
            self.spill.valid.eq(offered & write_far),
            self.spill.payload.address.eq(self.layer.spill + (write_at << HALF_BITS)),
            self.spill.payload.data.eq(total),
            self.spill.payload.wide.eq(1),
            self.spill.payload.flush.eq(1),
        ]
        return m

    def _pointer(self, m: Module, name: str, step: Value) -> tuple[Signal, Signal]:
        """The number of the next sum, and whether it lies past the buffer's end."""
        build = self._build
        bits = max(build.address_bits - HALF_BITS, build.t_buffer.address_bits)
        at, far = register(f"{name}_at", bits), register(f"{name}_far", 1)
        with m.If(self.start):
            m.d.sync += [at.eq(0), far.eq(0)]
        with m.Elif(step):
            m.d.sync += [at.eq(at + 1), far.eq(far | (at == build.t_buffer.depth - 1))]
        return at, far
