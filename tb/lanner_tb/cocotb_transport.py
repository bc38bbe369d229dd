"""`Buses` as blocking calls, for a host that runs under `cocotb.task.bridge`."""

import numpy as np
from cocotb.task import resume
from numpy.typing import NDArray

from lanner_tb.buses import Buses
from lanner_tb.transport import WHOLE_WORD, Late, Words


class CocotbTransport:
    def __init__(self, buses: Buses) -> None:
        self.buses, self.stressed = buses, buses.stress is not None

    @property
    def cycles(self) -> int:
        return resume(self.buses.cycles)()

    @property
    def irq(self) -> bool:
        self.idle(1)
        return bool(self.buses.port("irq").value)

    def write(
        self, address: int, words: Words, strobe: int = WHOLE_WORD, late: Late = Late.NONE
    ) -> bool:
        return resume(self.buses.write)(address, words, strobe, late)

    def read(self, address: int, late: Late = Late.NONE) -> int | None:
        return resume(self.buses.read)(address, late)

    def exchange(self, beats: Words, packets: int, timeout: int) -> list[Words]:
        return resume(self.buses.exchange)(beats, packets, timeout)

    def idle(self, cycles: int) -> None:
        resume(self.buses.wait)(cycles)

    def reset(self) -> None:
        resume(self.buses.reset)()

    def set_test_enable(self, level: bool) -> None:
        resume(self.buses.set_test_enable)(level)

    def attach_memory(self, contents: bytes, latency: int, base: int = 0) -> None:
        memory = self.buses.memory
        memory.contents, memory.latency, memory.base = contents, latency, base

    def take_trace(self) -> NDArray[np.uint64]:
        return resume(self.buses.take_trace)()
