import random

import cocotb

from lanner_hw.neue.drain import Drain
from lanner_hw.neue.shapes import Move
from lanner_spec.neue.layout import NEURON
from lanner_tb.bench import start
from tests.hw.neue.blocks import SMALL, answer, layer, pack, pulse, signed, step, watch
from tests.support.gated import run_gated

OUTPUTS = 7


def test_drain():
    run_gated(Drain(SMALL), __name__)


@cocotb.test()
@cocotb.parametrize(mode=["bias", "residual", "residual_signed", "resume"])
async def each_sum_gains_its_addend(dut, mode):
    await start(dut)
    residual = mode.startswith("residual")
    neurons = [{name: random.getrandbits(n) for name, n in NEURON.fields.items()} for _ in range(7)]
    memory = random.randbytes(400)
    sums = [random.randrange(-(1 << 27), 1 << 27) for _ in range(SMALL.lanes)]
    partial = random.randrange(-(1 << 27), 1 << 27)
    answer(
        dut, "neuron_valid", "neuron_address", "entry", 2, lambda n: pack(NEURON, **neurons[n - 9])
    )
    halves = memoryview(memory).cast("I")
    answer(dut, "residual_valid", "residual_address", "half", 3, lambda at: halves[at // 4])

    async def play_lanes():
        while True:
            await dut.lane.value_change
            dut.sum.value = sums[int(dut.lane.value)] % (1 << 30)

    dut.sum.value = sums[0] % (1 << 30)
    cocotb.start_soon(play_lanes())
    steps = {"residual_first": 50, "residual_down": 11, "residual_next": -3, "residual_row": 20}
    flags = {"residual": residual} | ({} if mode == "bias" else {mode: 1})
    settings = layer(outputs=OUTPUTS, last_lane=2, neurons=9, **steps, **flags)
    await pulse(dut, "start", layer=settings, partial=partial)
    seen = watch(dut, "o_valid", "o_total", "o_multiplier", "o_shift", "o_end", "o_move")
    resumed, wanted = watch(dut, "resume"), []
    for group, lanes in enumerate((4, 3)):
        moves = (Move.RIGHT, Move.DOWN, Move.NEXT, Move.ROW, Move.GROUP + group)
        for move, place in zip(moves, (50, 57, 68, 65, 85), strict=True):
            await pulse(dut, "closed", move=move, tail=group)
            await step(dut, (SMALL.lanes << (mode != "bias")) - random.randrange(2))
            for lane in range(lanes):
                neuron, byte = neurons[4 * group + lane], memory[place + 4 * group + lane]
                byte = signed(byte, 8) if mode == "residual_signed" else byte
                addend = neuron["bias"] + (byte * residual << neuron["residual_shift"])
                total = (sums[lane] + (partial if mode == "resume" else addend)) % (1 << 30)
                wanted.append(
                    (total, neuron["multiplier"], neuron["shift"], lane == lanes - 1, move)
                )
    await step(dut, 10)
    assert seen == wanted
    assert len(resumed) == len(wanted) * (mode == "resume")
