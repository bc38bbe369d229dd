"""Small designs for the tests of the flow."""

from pathlib import Path

from amaranth import ClockDomain, Module, ResetSignal, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.export import export
from lanner_hw.lib.clocking import add_block
from lanner_hw.lib.ram import Ram
from lanner_tb.design import Design

TINY = Path(__file__).with_name("tiny.lib")


class Accumulator(wiring.Component):
    en: In(1)
    x: In(16)
    total: Out(24)

    def elaborate(self, platform):
        m = Module()
        with m.If(self.en):
            m.d.sync += self.total.eq(self.total + self.x[:8] * self.x[8:])
        return m


class Store(wiring.Component):
    """A RAM whose words feed `mac`."""

    write: In(1)
    address: In(11)
    data: In(16)
    total: Out(24)

    def elaborate(self, platform):
        m = Module()
        m.submodules.ram = ram = Ram(depth=2048, width=16)
        m.submodules.mac = mac = Accumulator()
        m.d.comb += [ram.en.eq(1), ram.we.eq(self.write), ram.addr.eq(self.address)]
        m.d.comb += [ram.wdata.eq(self.data), mac.x.eq(ram.rdata), self.total.eq(mac.total)]
        m.d.sync += mac.en.eq(~self.write)
        return m


class Lanes(wiring.Component):
    """A RAM with two write lanes."""

    we: In(2)
    address: In(4)
    data: In(64)
    word: Out(64)

    def elaborate(self, platform):
        m = Module()
        m.submodules.ram = ram = Ram(depth=16, width=64, lane_bits=32)
        m.d.comb += [ram.en.eq(1), ram.we.eq(self.we), ram.addr.eq(self.address)]
        m.d.comb += ram.wdata.eq(self.data)
        m.d.sync += self.word.eq(ram.rdata)
        return m


class Nest(wiring.Component):
    """An accumulator in a block that the RTL gates, and a RAM and a counter beside it."""

    awake: In(1)
    en: In(1)
    x: In(16)
    total: Out(24)
    count: Out(4)
    word: Out(16)

    def elaborate(self, platform):
        m = Module()
        mac = Accumulator()
        add_block(m, platform, "mac", mac, active=self.awake)
        m.submodules.ram = ram = Ram(depth=16384, width=16)
        m.d.comb += [mac.en.eq(self.en), mac.x.eq(self.x), self.total.eq(mac.total)]
        m.d.comb += [ram.en.eq(1), ram.we.eq(self.en), ram.addr.eq(self.x), ram.wdata.eq(self.x)]
        m.d.sync += [self.count.eq(self.count + 1), self.word.eq(ram.rdata)]
        return m


class Fan(wiring.Component):
    """One flip-flop that feeds many others, with no gate between them for ABC to buffer."""

    x: In(1)
    en: In(128)
    y: Out(128 * 3)

    def elaborate(self, platform):
        m = Module()
        m.d.sync += (source := Signal(3, reset_less=True, name="source")).eq(source << 1 | self.x)
        for k in range(len(self.en)):
            with m.If(self.en[k]):
                m.d.sync += (sink := Signal(3, reset_less=True, name=f"sink{k}")).eq(source)
            m.d.comb += self.y.word_select(k, 3).eq(sink)
        return m


class Twins(wiring.Component):
    """Two registers that always hold the same bit, though only ABC can tell."""

    x: In(3)
    first: Out(1)
    second: Out(1)

    def elaborate(self, platform):
        m = Module()
        a, b, c = self.x
        m.d.sync += [self.first.eq(a & (b | c)), self.second.eq(a & b | a & c)]
        return m


class Camera(wiring.Component):
    """A register on the camera's clock, with an asynchronous reset."""

    dvp_pclk: In(1)
    dvp_data: In(2)
    seen: Out(2)

    def elaborate(self, platform):
        m = Module()
        m.domains.pixel = pixel = ClockDomain(local=True, async_reset=True)
        m.d.comb += [pixel.clk.eq(self.dvp_pclk), pixel.rst.eq(ResetSignal())]
        m.d.pixel += (held := Signal(2, init=1, name="held")).eq(self.dvp_data)
        m.d.sync += self.seen.eq(held)
        return m


def design_of(block):
    return Design("dut", export(block, "dut", gate_clock=True))


def split_library(folder):
    """tiny.lib as two files. Its only flip-flop has a reset pin, and its gate is `dont_use`."""
    text = TINY.read_text()
    header, logic = text[: text.index("  cell (flop)")].split("  cell (", 1)
    clocked = text[text.index("  cell (flop)") :]
    clocked = clocked.replace('next_state : "d";', 'next_state : "d"; clear : "!rn";')
    clocked = clocked.replace(
        "pin (d) {", "pin (rn) { direction : input; capacitance : 0.001; }\n    pin (d) {"
    )
    clocked = clocked.replace("cell (gate) {", "cell (gate) { dont_use : true;")
    paths = folder / "logic.lib", folder / "clocked.lib"
    paths[0].write_text(f"{header}  cell ({logic}}}\n")
    paths[1].write_text(header.replace("library (tiny)", "library (clocked)") + clocked)
    return paths
