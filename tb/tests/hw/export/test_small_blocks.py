"""What the writer makes of each construct."""

import re

import pytest
from amaranth import ClockDomain, ClockSignal, Module, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.export import export
from lanner_hw.lib.clocking import add_block
from lanner_hw.lib.fifo import Fifo
from lanner_tb.yosys import run_yosys
from tests.hw.export.tools import icarus, verilator_lint

PAIR = data.StructLayout({"low": 4, "high": 4})


class Block(wiring.Component):
    """A block for a test."""

    a: In(8)
    b: In(8)
    go: In(1)
    y: Out(8)
    z: Out(8)

    def __init__(self, fill):
        self._fill = fill
        super().__init__()

    def elaborate(self, platform):
        self._fill(m := Module(), self, platform)
        return m


@pytest.fixture
def written(tmp_path):
    """The files of the block that `fill` makes, which must lint clean."""

    def write(fill, **options):
        files = export(Block(fill), "top", **options)
        verilator_lint(files, tmp_path)
        return files

    return write


def test_an_expression_used_once_is_inline_and_one_used_twice_has_its_variables_name(written):
    def fill(m, s, platform):
        total, larger = s.a + s.b, s.a > s.b
        m.d.comb += [s.y.eq(total ^ s.a), s.z.eq(total + larger)]

    text = written(fill)["top.v"]
    assert text.startswith("// A block for a test.\n")
    assert "wire [7:0] total = a + b;" in text
    assert "assign z = total + {7'd0, a > b};" in text


def test_states_go_by_name(written):
    def fill(m, s, platform):
        with m.FSM() as fsm:
            with m.State("idle"), m.If(s.go):
                m.next = "wait"
            with m.State("wait"):
                m.next = "idle"
        m.d.comb += s.y.eq(fsm.ongoing("wait"))

    text = written(fill)["top.v"]
    assert "localparam [0:0] STATE_WAIT = 1'd1;" in text
    assert "assign y = {7'd0, state == STATE_WAIT};" in text
    assert "STATE_WAIT: state <= STATE_IDLE;" in text


def test_a_state_that_is_tested_twice_is_named_once(written):
    def fill(m, s, platform):
        with m.FSM(name="walk"):
            with m.State("idle"), m.If(s.go):
                m.next = "await_room"
            with m.State("await_room"):
                m.next = "idle"
                m.d.comb += [s.y.eq(s.a), s.z.eq(s.b)]

    assert "wire walk_state_is_await_room = " in written(fill)["top.v"]


def test_fields_of_one_name_stay_apart(written, tmp_path):
    def fill(m, s, platform):
        both = Signal(16)
        first, second = PAIR(both[:8]), PAIR(both[8:])
        m.d.comb += [both.eq(s.a * s.b), s.y.eq(first.high), s.z.eq(second.high)]

    files = written(fill)
    assert "both_high" in files["top.v"]
    bench = """module bench; wire [7:0] y, z; top top(.a(8'd200), .b(8'd99), .y(y), .z(z));
        initial #1 $display("%h %h", y, z); endmodule"""
    assert icarus(files | {"bench.v": bench}, tmp_path) == "05 04\n"  # 200 * 99 = 0x4d58


def test_like_blocks_share_a_module_and_keywords_are_avoided(written):
    def fill(m, s, platform):
        for name, depth in (("table", 2), ("right", 2), ("deep", 3)):
            add_block(m, platform, name, queue := Fifo(8, depth), active=s.go)
            m.d.comb += [queue.i.payload.eq(s.a), queue.i.valid.eq(s.go)]

    files = written(fill, gate_clock=True)
    assert list(files) == ["top.v", "top_fifo_deep.v", "top_fifo_table.v", "top_clock_gate.v"]
    assert re.findall(r"top_fifo_table (\w+)", files["top.v"]) == ["u_table", "right"]


def test_bits_with_several_drivers_get_nets_of_their_own(written):
    def fill(m, s, platform):
        m.d.comb += s.y[:3].eq(s.a)
        m.d.sync += s.y[4:].eq(s.b)

    text = written(fill)["top.v"]
    assert "assign y = {y_from4, 1'b0, a[2:0]};" in text
    assert "y_from4 <= b[3:0];" in text


def test_an_asynchronous_reset_reaches_only_the_registers_that_have_one(written):
    def fill(m, s, platform):
        m.domains += (pad := ClockDomain("pad", local=True, async_reset=True))
        kept = Signal(8, reset_less=True)
        m.d.comb += [pad.clk.eq(ClockSignal()), pad.rst.eq(~s.go), s.z.eq(kept)]
        m.d.pad += [s.y.eq(s.a), kept.eq(s.b)]

    text = written(fill)["top.v"]
    assert "always @(posedge clk or posedge pad_rst) begin\n    if (pad_rst) begin\n" in text
    assert "always @(posedge clk) begin\n    kept <= b;\n  end" in text


def test_yosys_finds_the_enables(written, tmp_path):
    def fill(m, s, platform):
        kept = Signal(8, reset_less=True)
        with m.If(s.go):
            m.d.sync += kept.eq(s.a)
        m.d.comb += s.y.eq(kept)

    script = ["synth -noabc -top top", "clockgate -pos gate en:clk:gated"]
    run_yosys(written(fill), [*script, "select -assert-count 1 t:gate"], tmp_path)


@pytest.mark.parametrize("language", ["-g2005", "-g2012"])
def test_logic_on_inputs_that_never_change_is_known(language, written, tmp_path):
    def fill(m, s, platform):
        with m.If(s.go):
            m.d.comb += s.y.eq(s.a)
        m.d.comb += (selector := Signal(8)).eq(s.b + 1)
        with m.Switch(selector):
            for key in range(5):
                with m.Case(key):
                    m.d.comb += s.z.eq(7 * key)

    bench = """module bench; reg go = 1; reg [7:0] a = 9, b = 3; wire [7:0] y, z;
        top top(.a(a), .b(b), .go(go), .y(y), .z(z));
        initial #1 $display("%0d %0d", y, z); endmodule"""
    assert icarus(written(fill) | {"bench.v": bench}, tmp_path, language) == "9 28\n"


def test_what_cannot_be_written_is_refused():
    def fill(m, s, platform):
        m.d.comb += s.y.eq(s.a // s.b)

    with pytest.raises(NotImplementedError, match="operator //"):
        export(Block(fill), "top")
