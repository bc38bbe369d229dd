import random
from itertools import pairwise

import cocotb
import numpy as np
import pytest

from lanner_hw.neue.shapes import READ_LATENCY, Move, read_shape
from lanner_hw.neue.taps import Taps
from lanner_tb.bench import parameters, send, start
from tests.hw.neue.blocks import SMALL, answer, bits, factors, jitter, layer, step, watch
from tests.support.gated import run_gated

BUILD = SMALL.changed({"lanes": 8})
SPACING = 9


@pytest.mark.parametrize(("dsp", "lag"), [(False, 2), (True, 4)])
def test_taps(dsp, lag):
    run_gated(Taps(BUILD.changed({"dsp": dsp})), __name__, parameters={"lag": lag})


def words_of_tap(memory, tap, padding):
    """The tags of the one or two words that hold a tap's channels, and each lane's share."""
    first, channels = random.randrange(len(memory) - 8), random.randint(1, 8)
    places = np.arange(first, first + channels)
    for word in sorted(set(places // 8))[: 1 if padding else 2]:
        own = places[places // 8 == word]
        shares = np.ma.masked_all(8, int)
        if not padding:
            shares[own - first] = memory[own]
        index = 8 * (tap + word) - first
        tag = {"low": own[0] % 8, "high": own[-1] % 8, "index": index, "padding": padding}
        yield int(word), {name: int(value) for name, value in tag.items()}, shares


@cocotb.test()
@cocotb.parametrize(is_signed=[False, True], maximum=[False, True])
async def each_lane_gets_its_own_channel(dut, is_signed, maximum):
    await start(dut)
    await step(dut, layer=layer(BUILD, signed=is_signed, maximum=maximum, spacing=SPACING - 1))
    stored = random.randbytes(256)
    memory, words = np.frombuffer(stored, "b" if is_signed else "B"), memoryview(stored).cast("Q")
    answer(dut, "read_valid read_ready", "read_payload", "data", READ_LATENCY, words.__getitem__)
    jitter(dut, "read_ready", 0.9)
    beats = watch(dut, "o_valid", "o_index", "o_last", cycle=True)
    cycles = watch(dut, "", "values", "macs")
    payloads, wanted, macs = [], [], 0
    for _ in range(40):
        taps = sorted(random.sample(range(49), random.randint(1, 5)))
        reads = [
            (t, *read) for t in taps for read in words_of_tap(memory, t, random.random() < 0.2)
        ]
        window = np.ma.stack([shares for *_, shares in reads])
        for n, (tap, word, tag, shares) in enumerate(reads, 1):
            last = n == len(reads)
            ending = {"last": last, "move": Move.NEXT}
            payloads.append(bits(read_shape(BUILD), word=word, tag=tag | ending))
            if not maximum:
                wanted.append((tap, last, factors(shares.filled(0))))
            elif last:  # In offset binary.
                wanted.append((tap, last, factors((window.max(0) + 128 * is_signed).filled(0))))
        macs += 0 if maximum else window.count()
    await send(dut, "i", payloads, gaps=0.1)
    await step(dut, 10)
    lag = parameters()["lag"]
    assert [(tap, last, cycles[at + lag - 1][0]) for at, tap, last in beats] == wanted
    assert sum(count for _, count in cycles) == macs
    closings = [at for at, _, last in beats if last]
    assert min(b - a for a, b in pairwise(closings)) == SPACING
