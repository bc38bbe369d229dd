"""A single-port memory of any size, made of SRAM banks."""

from amaranth import Array, Cat, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.lib.idioms import held, named, one_of, register
from lanner_hw.lib.ram import Ram
from lanner_spec.store import Store

_BANKS_PER_BUS = 5
"""Synthesis does not buffer a net for its RAM pins, so more would make its edges too slow."""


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
        rams, hits = [], []
        for number, depth in enumerate(store.banks):
            ram = Ram(depth=depth, width=store.width, lane_bits=self._lane_bits)
            m.submodules[f"bank{number}"] = ram
            rams.append(ram)
            hits.append(named(m, f"hit{number}", self.addr[len(ram.addr) :] == first // depth))
            m.d.comb += ram.en.eq(self.en & hits[-1])
            first += depth
        for number, start in enumerate(range(0, len(rams), _BANKS_PER_BUS)):
            members = slice(start, start + _BANKS_PER_BUS)
            addr, we, wdata = self._bus(m, f"bus{number}", Cat(hits[members]).any())
            for ram in rams[members]:
                m.d.comb += [ram.addr.eq(addr), ram.we.eq(we), ram.wdata.eq(wdata)]

        if first == store.banks[0] >= 1 << len(self.addr):
            m.d.comb += self.rdata.eq(rams[0].rdata)
            return
        chosen = Signal(len(hits))
        with m.If(reading):
            m.d.sync += chosen.eq(Cat(hits))
        m.d.comb += self.rdata.eq(one_of((chosen[n], ram.rdata) for n, ram in enumerate(rams)))

    def _bus(self, m: Module, name: str, addressed: Value) -> tuple[Value, Value, Value]:
        """`addr`, `we` and `wdata` for a few banks. They rest at zero unless those are in use."""
        addr, we, wdata = self.addr, self.we, self.wdata
        if len(self._store.banks) > _BANKS_PER_BUS:
            addressed = named(m, f"{name}_addressed", addressed)
            addr = named(m, f"{name}_addr", Mux(addressed, addr, 0))
            we = named(m, f"{name}_we", Mux(addressed, we, 0))
        if len(self._store.banks) > 1 and len(we) > 1:
            mask = Cat(we[lane].replicate(self._lane_bits) for lane in range(len(we)))
            wdata = named(m, f"{name}_wdata", wdata & mask)
        return addr, we, wdata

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
