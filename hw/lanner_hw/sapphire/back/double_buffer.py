"""The N-block's two banks of pooled values: one fills while the other is worked on."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2

from lanner_hw.lib.idioms import named, register
from lanner_hw.lib.pipeline import Pipeline
from lanner_hw.lib.square_root import pipeline_square_root
from lanner_hw.sapphire.front.ports import DESCRIPTOR
from lanner_hw.sapphire.ram_grid import RamGrid
from lanner_spec.sapphire import formats as f
from lanner_spec.sapphire.banks import Bank
from lanner_spec.sapphire.front_formats import POOLED, POSITION

#: A stored descriptor, or the end of a frame. `peak` is the OR of the values.
FILLED = data.StructLayout({"peak": POOLED.shape, "position": 2 * POSITION.bits, "frame_end": 1})


class DoubleBuffer(wiring.Component):
    """Stores a descriptor from `i`, or with `take_root` its square roots, and offers it on `o`.

    When it is taken the banks change places: `en`, `we`, `addr`, `wdata` and `rdata` are then the
    port of the bank that holds it. One value per cycle; a root takes five cycles more.
    """

    i: stream.Interface
    take_root: Signal
    last_element: Signal
    o: stream.Interface
    en: Signal
    we: Signal
    addr: Signal
    wdata: Signal
    rdata: Signal
    active: Signal

    def __init__(self, bank: Bank) -> None:
        self._bank = bank
        super().__init__(
            {
                "i": In(stream.Signature(DESCRIPTOR)),
                "take_root": In(1),
                "last_element": In(ceil_log2(bank.words)),
                "o": Out(stream.Signature(FILLED)),
                "en": In(1),
                "we": In(1),
                "addr": In(ceil_log2(bank.words)),
                "wdata": In(POOLED.shape),
                "rdata": Out(POOLED.shape),
                "active": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, beat = Module(), self.i.payload
        # The filling bank is closed from a descriptor's last beat on, until it is taken.
        closed, frame_end = Signal(), Signal()
        position = register("position", 2 * POSITION.bits)
        accepted = named(m, "accepted", self.i.valid & ~closed)
        arriving = named(m, "arriving", accepted & ~beat.frame_end)
        with m.If(accepted):
            m.d.sync += [closed.eq(beat.last | beat.frame_end), frame_end.eq(beat.frame_end)]
            m.d.sync += self.o.valid.eq(beat.frame_end)
        with m.If(arriving & beat.last):
            m.d.sync += position.eq(Cat(beat.x, beat.y))

        radicand = beat.value.shift_left(2 * f.ROOT.frac)
        roots = Pipeline(
            m, "roots", named(m, "rooting", arriving & self.take_root), square=radicand
        )
        pipeline_square_root(roots, "square", "root")
        store = named(m, "store", roots.valid | arriving & ~self.take_root)
        value = named(m, "value", Mux(self.take_root, roots["root"], beat.value))
        stored, peak, filling = Signal(len(self.addr)), Signal(POOLED.shape), Signal()
        with m.If(store):
            m.d.sync += [stored.eq(stored + 1), peak.eq(peak | value)]
            m.d.sync += self.o.valid.eq(stored == self.last_element)

        swap = named(m, "swap", self.o.valid & self.o.ready)
        with m.If(swap):
            m.d.sync += [closed.eq(0), self.o.valid.eq(0), stored.eq(0), peak.eq(0)]
            m.d.sync += filling.eq(~filling)
        self._share_banks(m, filling, store, stored, value)
        m.d.comb += [
            self.i.ready.eq(~closed),
            self.o.payload.eq(Cat(peak, position, frame_end)),
            self.active.eq(accepted | roots.busy | swap | self.en),
        ]
        return m

    def _share_banks(
        self, m: Module, filling: Signal, store: Value, address: Value, value: Value
    ) -> None:
        """Give the bank `filling` to the input, and the other to the port."""
        banks = [RamGrid(self._bank) for _ in range(self._bank.tables)]
        for number, bank in enumerate(banks):
            m.submodules[f"bank{number}"] = bank
            with m.If(filling == number):
                m.d.comb += [bank.en.eq(store), bank.we.eq(1)]
                m.d.comb += [bank.addr.eq(address), bank.wdata.eq(value)]
            with m.Else():
                m.d.comb += [bank.en.eq(self.en), bank.we.eq(self.we)]
                m.d.comb += [bank.addr.eq(self.addr), bank.wdata.eq(self.wdata)]
        m.d.comb += self.rdata.eq(Mux(filling, banks[0].rdata, banks[1].rdata))
