"""The bus models on a core in Lanner's harness, which records the trace and sends long writes."""

from pathlib import Path

import numpy as np
from cocotb.triggers import ClockCycles, RisingEdge
from numpy.typing import NDArray

from lanner_spec.errors import CheckError
from lanner_spec.streams import WORD_BYTES
from lanner_tb.buses import Buses
from lanner_tb.harness import BULK_FILE, TRACE_FILE
from lanner_tb.simulate import Dut
from lanner_tb.transport import Words


class HarnessBuses(Buses):
    def __init__(self, dut: Dut, stress: int | None) -> None:
        super().__init__(dut, stress, clock=dut.bus_clk)
        self._trace_read = 0

    async def _write_in_bulk(self, address: int, words: Words) -> bool:
        """The harness sends them, to the address that the bus model has left on the pins."""
        Path(BULK_FILE).write_text(words.astype(">u4").tobytes().hex("\n", WORD_BYTES), "ascii")
        self.dut.bulk_start.value = 1
        await RisingEdge(self.dut.bulk_done)
        await RisingEdge(self.dut.bus_clk)
        refused = self.dut.bulk_refused.value
        self.dut.bulk_start.value = 0
        await ClockCycles(self.dut.bus_clk, 2)
        return not refused

    async def take_trace(self) -> NDArray[np.uint64]:
        self.dut.flush.value = 1
        await self.wait(2)
        self.dut.flush.value = 0
        with Path(TRACE_FILE).open(encoding="ascii") as file:
            file.seek(self._trace_read)
            text = file.read()
        self._trace_read += len(text)
        try:
            return np.frombuffer(bytes.fromhex(text), ">u8").astype(np.uint64)
        except ValueError:
            raise CheckError("the trace holds unknown bits") from None
