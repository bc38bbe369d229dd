import random

import cocotb
import numpy as np

from lanner_hw.neue.collector import Collector
from lanner_hw.neue.shapes import Move, write_shape
from lanner_model.golden.falcon import checksums
from lanner_tb.bench import start
from tests.hw.neue.blocks import SMALL, layer, offer, pulse, step, watch
from tests.support.gated import run_gated


def test_collector():
    run_gated(Collector(SMALL), __name__)


@cocotb.test()
async def outputs_reach_their_tensor_or_the_log(dut):
    await start(dut)
    await step(dut, write_ready=1)

    async def count_the_log():
        while True:
            await step(dut)
            dut.logged.value = int(dut.logged.value) + int(dut.logging.value)

    cocotb.start_soon(count_the_log())
    writes, dones = watch(dut, "write_valid", "write_payload"), watch(dut, "done")
    log = 0
    for stage, (kind, places, outputs) in enumerate(
        [("layer", 5, 7), ("feature", 21, 1), ("scores", 1, 9), ("layer", 3, 8), ("packs", 5, 6)]
    ):
        target, scores = 100 + stage, kind == "scores"
        packs, value_bits = kind == "packs", {"scores": 16, "packs": 4}.get(kind, 8)
        values = np.array(random.choices(range(1 << value_bits), k=places * outputs))
        settings = layer(
            stage=300 + stage, target=target, outputs=outputs, scores=scores, packs=packs
        )
        await pulse(dut, "start", layer=settings, feature=kind == "feature")
        writes.clear()
        for first in range(0, outputs, SMALL.lanes):
            stop = min(first + SMALL.lanes, outputs)
            for place in range(places):
                move = Move.NEXT if place < places - 1 else Move.GROUP + (stop == outputs)
                for channel in range(first, stop):
                    value = values[place * outputs + channel]
                    await offer(dut, "i", value=value, end=channel == stop - 1, move=move)
        await step(dut, 5)

        memory, gathered = {}, {}
        for write in (write_shape(SMALL).from_bits(word) for (word,) in writes):
            word, offset = divmod(write.address, 8)
            gathered[offset] = write.data if write.half else write.data % 256
            if write.flush:
                memory |= {8 * word + offset: data for offset, data in gathered.items()}
                gathered = {}
        stored = values[::2] | values[1::2] << 4 if packs else values
        wanted = {4 * (log + n) if scores else target + n: v for n, v in enumerate(stored)}
        log += outputs * scores + 1
        wanted[4 * (log - 1)] = 300 + stage << 20 | checksums(values[None])[0]
        assert (memory, dut.logged.value, len(dones)) == (wanted, log, stage + 1)
