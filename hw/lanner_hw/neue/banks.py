"""A single-port memory of any size, made of SRAM banks."""

from amaranth import Array, Cat, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.lib.idioms import held, named, one_of, register
from lanner_hw.lib.ram import Ram
from lanner_spec.neue.build import Store


class Banks(wiring.Component):
    """The port of `lanner_hw.lib.ram.Ram`, over the banks of `store`. Only one bank wakes at once.

    A store too small for a bank is flip-flops. Past the last bank, writes are lost and reads
    give zero.
    """

    en: Signal
    we: Signal
    addr: Signal
    wdata: Signal
    rdata: Signal

    def __init__(self, store: Store, *, lane_bits: int | None = None) -> None:
        self._store, self._lane_bits = store, lane_bits or store.width
        super().__init__(
            {
                "en": In(1),
                "we": In(store.width // self._lane_bits),
                "addr": In(store.address_bits),
                "wdata": In(store.width),
                "rdata": Out(store.width),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        reading = named(m, "reading", self.en & ~self.we.any())
        if self._store.banks:
            self._join_banks(m, reading)
        else:
            self._make_words(m, reading)
        return m

    def _join_banks(self, m: Module, reading: Value) -> None:
        store, first = self._store, 0
        hits, outputs = [], []
        for number, depth in enumerate(store.banks):
            ram = Ram(depth=depth, width=store.width, lane_bits=self._lane_bits)
            m.submodules[f"bank{number}"] = ram
            hits.append(named(m, f"hit{number}", self.addr[len(ram.addr) :] == first // depth))
            outputs.append(ram.rdata)
            m.d.comb += [
                ram.en.eq(self.en & hits[-1]),
                ram.we.eq(self.we),
                ram.addr.eq(self.addr),
                ram.wdata.eq(self.wdata),
            ]
            first += depth
        if first == store.banks[0] >= 1 << len(self.addr):
            m.d.comb += self.rdata.eq(outputs[0])
            return
        chosen = Signal(len(hits))
        with m.If(reading):
            m.d.sync += chosen.eq(Cat(hits))
        m.d.comb += self.rdata.eq(one_of((chosen[n], out) for n, out in enumerate(outputs)))

    def _make_words(self, m: Module, reading: Value) -> None:
        store = self._store
        words = [register(f"word{n}", store.width) for n in range(store.depth)]
        # Every flip-flop pays for a change at its input, so the bus rests between writes.
        bus = named(m, "write_bus", Mux(self.we.any(), self.wdata, 0))
        for number, word in enumerate(words):
            for lane in range(len(self.we)):
                bits = slice(lane * self._lane_bits, (lane + 1) * self._lane_bits)
                with m.If(self.en & self.we[lane] & (self.addr == number)):
                    m.d.sync += word[bits].eq(bus[bits])
        m.d.comb += self.rdata.eq(held(m, "last_read", Array(words)[self.addr], reading))
