import random

import cocotb
import numpy as np

from lanner_hw.neue.pooling import Pooling
from lanner_hw.neue.shapes import Move
from lanner_spec.neue.formats import MAX_POOL, pool_shift
from lanner_tb.bench import start
from tests.hw.neue.blocks import SMALL, answer, layer, offer, signed, step, watch
from tests.support.gated import run_gated


def test_pooling():
    run_gated(Pooling(SMALL), __name__)


def play_running_values(dut):
    writes = watch(dut, "running_write_valid", "running_write_address", "running_write_data")

    def latest(lane):
        return next(data for address, data in reversed(writes) if address == lane)

    answer(dut, "running_read_valid", "running_read_address", "running_value", 1, latest)


@cocotb.test()
@cocotb.parametrize(average=[0, 1], positions=[1, 4, 6, MAX_POOL])
async def each_lane_pools_its_own_values(dut, average, positions):
    await start(dut)
    shift = pool_shift(positions) * average
    await step(dut, layer=layer(pooled=positions > 1, average=average, pool_shift=shift))
    play_running_values(dut)
    seen, wanted = watch(dut, "o_valid", "o_value", "o_end", "o_move"), []
    rng = np.random.default_rng(random.getrandbits(32))
    for window in range(1 if positions == MAX_POOL else 12):
        lanes, closing = 4 - window % 2, Move.NEXT + window % 4
        values = rng.integers(-128, 256, (positions, lanes))
        values[:, :2] = 255, -128
        for n, row in enumerate(values):
            move = closing if n == positions - 1 else n % 2
            for lane, value in enumerate(row):
                await offer(dut, "i", 0.1, value=value, end=lane == lanes - 1, move=move)
            await step(dut, 3)
        pooled = values.sum(0) + (1 << shift >> 1) >> shift if average else values.max(0)
        wanted += [(value, n == lanes - 1, closing) for n, value in enumerate(pooled.tolist())]
    await step(dut, 6)
    assert [(signed(value, 16), *rest) for value, *rest in seen] == wanted
