"""The queue of normalised descriptors, which lets the front end run ahead of the Fisher block."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.lib.idioms import flow
from lanner_hw.lib.ram_fifo import RamFifo
from lanner_hw.sapphire.back.ports import Flow
from lanner_spec.sapphire.formats import DESCRIPTOR


class DescriptorQueue(wiring.Component):
    """Takes an element per cycle, and gives words of `lanes` elements, the first lowest.

    A write takes the RAM's one port from a read. `room` promises space for `burst` elements more
    than had come three cycles earlier. `empty` means that every element that came has left.
    """

    i: Flow
    room: Signal
    o: stream.Interface
    empty: Signal

    def __init__(self, *, lanes: int, elements: int, burst: int) -> None:
        self._lanes, self._depth, self._burst = lanes, elements // lanes, -(-burst // lanes)
        super().__init__(
            {
                "i": In(flow(payload=DESCRIPTOR.bits)),
                "room": Out(1),
                "o": Out(stream.Signature(lanes * DESCRIPTOR.bits)),
                "empty": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        word = Signal(len(self.o.payload), reset_less=True)
        m.submodules.fifo = fifo = RamFifo(len(word), self._depth)
        wiring.connect(m, fifo.o, wiring.flipped(self.o))
        lane = Signal(range(max(2, self._lanes)))
        whole = lane == self._lanes - 1
        with m.If(self.i.valid):
            m.d.sync += word.eq(Cat(word[DESCRIPTOR.bits :], self.i.payload))
            m.d.sync += lane.eq(Mux(whole, 0, lane + 1))
        m.d.sync += [
            fifo.i.valid.eq(self.i.valid & whole),
            self.room.eq(fifo.level <= self._depth - self._burst),
        ]
        moving = self.i.valid | fifo.i.valid | fifo.o.valid
        m.d.comb += [fifo.i.payload.eq(word), self.empty.eq((fifo.level == 0) & ~moving)]
        return m
