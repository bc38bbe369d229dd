import random

import cocotb

from lanner_hw.neue.activation_memory import ActivationMemory
from lanner_hw.neue.shapes import write_shape
from lanner_tb.bench import start
from tests.hw.neue.blocks import SMALL, bits, put, step
from tests.support.gated import run_gated

WORDS = (0, 1, 255, 256, 383)  # the ends of both banks


def test_activation_memory():
    run_gated(ActivationMemory(SMALL), __name__)


@cocotb.test()
async def the_port_goes_to_the_first_that_asks(dut):
    await start(dut)
    memory = {word: bytearray(8) for word in WORDS}
    for word in WORDS:
        await step(dut, image_valid=1, image_payload=word)
    gathered, target, due, winners = {}, 0, {}, set()
    for cycle in range(1500):
        urgent, write, read, image, flush, wide = (random.random() < 0.35 for _ in range(6))
        urgent_at, read_at = (8 * random.choice(WORDS) + random.randrange(8) for _ in range(2))
        target = target if gathered else random.choice(WORDS)
        offset, data = random.randrange(0, 8, 4 if wide else 1), random.getrandbits(32)
        request = bits(
            write_shape(SMALL), address=8 * target + offset, data=data, half=wide, flush=flush
        )
        narrow, image_at = random.randrange(2), random.choice(WORDS)
        put(dut, urgent_valid=urgent, urgent_address=urgent_at, write_valid=write)
        put(dut, write_payload=request, read_valid=read, image_valid=image, image_payload=image_at)
        await step(dut, read_payload=read_at | narrow << SMALL.address_bits)

        for port, value in due.pop(cycle, {}).items():
            assert getattr(dut, port).value == value
        flushing = write and flush and not urgent
        assert dut.write_ready.value == (not urgent)
        assert dut.read_ready.value == (not urgent and not flushing)
        assert dut.image_ready.value == (not urgent and not flushing and not read)
        if write and not urgent:
            gathered |= dict(enumerate(data.to_bytes(4, "little")[: 4 if wide else 1], offset))
        if flushing:
            winners.add("write")
            while gathered:
                place, byte = gathered.popitem()
                memory[target][place] = byte
        elif urgent or read:
            winners.add("urgent" if urgent else "read")
            at = urgent_at if urgent else read_at
            word = int.from_bytes(memory[at // 8], "little")
            due.setdefault(cycle + 2, {})["data"] = word
            if urgent or narrow:
                due.setdefault(cycle + 3, {})["half"] = word >> 8 * (at & 4) & 0xFFFFFFFF
        elif image:
            winners.add("image")
            memory[image_at] = bytearray(random.randbytes(8))
            put(dut, pixels=int.from_bytes(memory[image_at], "little"))
    assert len(winners) == 4
