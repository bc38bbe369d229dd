"""Random expressions and statements: Icarus on the Verilog against Amaranth's simulator."""

import operator
import random
import re

import pytest
from amaranth import Array, Cat, Const, Module, Mux, Shape, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.sim import Simulator

from lanner_hw.export import export
from tests.hw.export.tools import icarus, verilator_lint

INPUTS, OUTPUTS, CYCLES = 6, 60, 40
BINARY = [
    *(operator.add, operator.sub, operator.mul, operator.and_, operator.or_, operator.xor),
    *(operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge),
]
UNARY = [operator.neg, operator.invert, abs, Value.any, Value.all, Value.xor, Value.bool]
UNARY += [Value.as_signed, Value.as_unsigned]


class RandomBlock(wiring.Component):
    """Half of the outputs are registers, which feed back."""

    def __init__(self, seed):
        self.seed, self.random = seed, random.Random(seed)
        members = {f"in{n}": In(self.shape()) for n in range(INPUTS)}
        for n in range(OUTPUTS):
            shape = self.shape()
            members[f"out{n}"] = Out(shape, init=Const(self.number(shape.width), shape).value)
        super().__init__(members)
        self.inputs = [getattr(self, f"in{n}") for n in range(INPUTS)]
        self.outputs = [getattr(self, f"out{n}") for n in range(OUTPUTS)]
        self.known = [*self.inputs, *self.outputs[:4]]

    def shape(self):
        return Shape(self.random.choice([1, 2, 3, 5, 8, 13, 40]), self.random.random() < 0.4)

    def number(self, width):
        return self.random.choice([0, 1, -1, 1 << width - 1, *[self.random.getrandbits(width)] * 4])

    def value(self, depth=3):
        choice = self.random.choice
        if not depth:
            shape = self.shape()
            constant = Const(self.number(shape.width), shape)
            return choice([constant, choice(self.known), choice(self.inputs), choice(self.inputs)])

        def inner():
            return self.value(self.random.randrange(depth))

        def cut(value):
            low = self.random.randrange(len(value))
            return value[low : self.random.randint(low + 1, len(value))]

        forms = [
            *[lambda: choice(BINARY)(inner(), inner())] * 7,
            *[lambda: choice(UNARY)(inner())] * 2,
            *[lambda: cut(inner())] * 2,
            lambda: Cat(inner(), inner()),
            lambda: Mux(inner(), inner(), inner()),
            lambda: inner() << self.small(),
            lambda: inner() >> self.small(),
            # Amaranth's simulator selects from an operator's result before it cuts that to size.
            lambda: (inner() | 0).bit_select(self.small(), choice([1, 3])),
            lambda: (inner() | 0).word_select(self.small(), choice([2, 3])),
            lambda: Value.cast(Array(inner() for _ in range(choice([2, 4, 5])))[self.small()]),
            lambda: (small := self.small()).matches(self.pattern(small), self.pattern(small)),
        ]
        self.known.append(made := choice(forms)())
        return made

    def small(self):
        return self.value(1)[: self.random.randint(1, 3)]

    def pattern(self, test, digits="01-"):
        return "".join(self.random.choice(digits) for _ in range(len(test)))

    def statements(self, m, domain, target, depth=2):
        def arm():
            self.statements(m, domain, target, self.random.randrange(depth))

        match self.random.randrange(3) if depth else None:
            case 0:
                with m.If(self.value(1).as_unsigned()):
                    arm()
                with m.Elif(self.value(2).as_unsigned()):
                    arm()
                if self.random.randrange(2):
                    with m.Else():
                        arm()
            case 1:
                digits = self.random.choice(["01", "01", "01-"])
                with m.Switch(test := self.small()):
                    for _ in range(self.random.randint(1, 4)):
                        with m.Case(self.pattern(test, digits)):
                            arm()
                    if self.random.randrange(2):
                        with m.Default():
                            arm()
            case 2:
                arm(), arm()
            case None:
                half = len(target) // 2
                parts = [target[:half], target[half:], Cat(target[half:], target[:half])]
                parts += [target.word_select(self.small(), 2), *[target] * 4]
                m.d[domain] += self.random.choice(parts).eq(self.value())

    def elaborate(self, platform):
        m = Module()
        self.random.seed(self.seed)
        del self.known[INPUTS + 4 :]
        for n, output in enumerate(self.outputs):
            self.statements(m, "sync" if n < OUTPUTS // 2 else "comb", output, n % 3)
        return m


def simulated(block, stimulus):
    rows = []

    async def bench(ctx):
        for values in stimulus:
            for signal, value in zip(block.inputs, values, strict=True):
                ctx.set(signal, value)
            rows.append([ctx.get(signal.as_unsigned()) for signal in block.outputs])
            await ctx.tick()

    simulator = Simulator(block)
    simulator.add_clock(1e-6)
    simulator.add_testbench(bench)
    simulator.run()
    return rows


def bench_for(block, stimulus):
    lines = ["module bench;", "reg clk = 0, rst = 1;"]
    lines += [f"reg [{len(signal) - 1}:0] {signal.name};" for signal in block.inputs]
    pins = ", ".join(f".{name}({name})" for name in ("clk", "rst", *(s.name for s in block.inputs)))
    shown = ', " ", '.join(f"block.{signal.name}" for signal in block.outputs)
    lines += [f"block block({pins});", "initial begin #1 clk = 1; #1 clk = 0; rst = 0;"]
    for values in stimulus:
        lines += [f"in{n} = 64'd{value % (1 << 64)};" for n, value in enumerate(values)]
        lines.append(f"#1 $display({shown}); clk = 1; #1 clk = 0;")
    return "\n".join([*lines, "end", "endmodule"])


@pytest.mark.parametrize("seed", range(8))
def test_the_verilog_does_what_amaranth_simulates(seed, tmp_path):
    block = RandomBlock(seed)
    stimulus = [
        [Const(block.number(len(signal)), signal.shape()).value for signal in block.inputs]
        for _ in range(CYCLES)
    ]
    files = export(block, "block")
    printed = icarus(files | {"bench.v": bench_for(block, stimulus)}, tmp_path, "-g2012")
    wanted = [[str(value) for value in row] for row in simulated(block, stimulus)]
    assert [line.split() for line in printed.splitlines()] == wanted
    assert not re.findall(r"%\w+-WIDTH.*", verilator_lint(files, tmp_path, "-Wno-fatal"))
