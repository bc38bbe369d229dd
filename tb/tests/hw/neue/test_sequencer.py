import cocotb

from lanner_hw.neue.sequencer import Sequencer
from lanner_spec.neue import layout
from lanner_spec.neue.layout import Op
from lanner_tb.bench import start
from tests.hw.neue.blocks import SMALL, answer, pulse, step
from tests.support.gated import run_gated

RECORDS = {
    Op.PASS: layout.layer_pass(SMALL),
    Op.FEATURE: layout.feature(SMALL),
    Op.DECIDE: layout.decide(SMALL),
}
STARTS = {Op.PASS: "start_pass", Op.FEATURE: "start_feature", Op.DECIDE: "start_decision"}
PASS = RECORDS[Op.PASS].words
FEATURE = RECORDS[Op.FEATURE].words


def test_sequencer():
    run_gated(Sequencer(SMALL), __name__)


async def play(dut, program, jumps, wrong_size=0, cycles=2):
    """Run a frame twice. Returns the (op, stage) of each instruction started, and the fault."""
    await start(dut)
    table = []
    for op, stage in program:
        table += [op | stage << 2, *range(4, 4 * RECORDS[op].words, 4)]
    table += [0] * (1 << SMALL.table.address_bits)
    answer(dut, "read_valid", "read_address", "entry", 2, table.__getitem__)
    runs = []
    for _ in range(2):
        started, targets = [], iter(jumps)
        await step(dut, frame=1, wrong_size=wrong_size, expired=0)
        for _ in range(5000):
            await step(dut)
            if dut.finished.value:
                break
            for op in (op for op, port in STARTS.items() if getattr(dut, port).value):
                words = [int(dut.instruction.value) >> 64 * n & 2047 for n in range(PASS)]
                assert words[1 : RECORDS[op].words] == list(range(4, 4 * RECORDS[op].words, 4))
                started.append((op, words[0] >> 2))
                target = next(targets, None) if op == Op.DECIDE else None
                if cycles:
                    await step(dut, cycles)
                    await pulse(dut, "done", descends=target is not None, child=target or 0)
                else:
                    await step(dut, 9)
                    assert dut.running.value and not dut.active.value
                    await pulse(dut, "expired")
        assert dut.finished.value
        runs.append((started, bool(dut.fault.value)))
        await pulse(dut, "sent", frame=0)
    assert runs[0] == runs[1]
    return runs[0]


@cocotb.test()
async def it_follows_jumps_and_makes_a_feature_once(dut):
    root = [(Op.FEATURE, 3), (Op.PASS, 256), (Op.DECIDE, 0)]
    leaf = [(Op.FEATURE, 3), (Op.FEATURE, 31), (Op.PASS, 258), (Op.DECIDE, 1)]
    program = [*root, (Op.PASS, 257), *leaf]
    assert await play(dut, program, [FEATURE + 2 * PASS + 1]) == (root + leaf[1:], False)


@cocotb.test()
@cocotb.parametrize(target=[0, PASS, PASS + 1])
async def a_jump_back_or_into_empty_memory_is_a_fault(dut, target):
    program = [(Op.PASS, 256), (Op.DECIDE, 0)]
    assert await play(dut, program, [target] * 9) == (program, True)


@cocotb.test()
async def the_end_of_the_table_is_a_fault(dut):
    started, fault = await play(dut, [(Op.PASS, 256)] * 100, [])
    assert fault and len(started) == -(-SMALL.table.depth // PASS)


@cocotb.test()
async def a_frame_of_the_wrong_size_runs_nothing(dut):
    assert await play(dut, [(Op.PASS, 256)], [], wrong_size=1) == ([], True)


@cocotb.test()
@cocotb.parametrize(cycles=[60, None])
async def an_instruction_that_never_ends_is_a_fault(dut, cycles):
    program = [(Op.FEATURE, 0), (Op.PASS, 256), (Op.DECIDE, 0)]
    wanted = (program, False) if cycles else (program[:1], True)
    assert await play(dut, program, [], cycles=cycles) == wanted
