"""The queue of normalised descriptors, which lets the front end run ahead of the Fisher block."""

from amaranth import Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.lib.ram_fifo import RamFifo
from lanner_hw.sapphire.back.gather import gather
from lanner_hw.sapphire.gating import register_flags
from lanner_hw.sapphire.ports import Values
from lanner_hw.sapphire.ram_grid import RamGrid
from lanner_spec.sapphire.banks import Bank
from lanner_spec.sapphire.formats import DESCRIPTOR


class DescriptorQueue(wiring.Component):
    """Takes an element per cycle, and gives words of several elements, the first lowest.

    A write takes the RAM's one port from a read. `room` promises space for `burst` elements more
    than had come three cycles earlier. `empty` means that every element that came has left.
    """

    i: Values
    room: Signal
    o: stream.Interface
    empty: Signal
    active: Signal

    def __init__(self, bank: Bank, *, burst: int) -> None:
        self._bank, self._lanes = bank, bank.bits // DESCRIPTOR.bits
        self._burst_words = -(-burst // self._lanes)
        super().__init__(
            {
                "i": In(Values.signature(payload=DESCRIPTOR.shape)),
                "room": Out(1),
                "o": Out(stream.Signature(bank.bits)),
                "empty": Out(1),
                "active": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, bank = Module(), self._bank
        m.submodules.fifo = fifo = RamFifo(bank.bits, bank.words, ram=RamGrid(bank))
        wiring.connect(m, fifo.o, wiring.flipped(self.o))
        whole, word = gather(m, self.i.valid, self.i.payload, self._lanes)
        room_moves = register_flags(m, [(self.room, fifo.level <= bank.words - self._burst_words)])
        m.d.comb += [
            fifo.i.valid.eq(whole),
            fifo.i.payload.eq(word),
            self.empty.eq((fifo.level == 0) & ~(self.i.valid | whole | fifo.o.valid)),
            self.active.eq(self.i.valid | fifo.active | room_moves),
        ]
        return m
