"""The cocotb backend: cocotbext-axi's bus models on a core in its harness."""

import logging
import random
from collections.abc import Awaitable, Mapping, Sequence
from pathlib import Path
from typing import Protocol, TypeVar

import cocotb
import numpy as np
from cocotb.simtime import get_sim_time
from cocotb.task import Task, resume
from cocotb.triggers import ClockCycles, RisingEdge, SimTimeoutError, Timer, with_timeout
from cocotbext import axi
from numpy.typing import NDArray

from lanner_spec.errors import CheckError
from lanner_spec.streams import PIXEL_BITS, WORD_BYTES
from lanner_tb.harness import BULK_FILE, TRACE_FILE
from lanner_tb.simulate import PERIOD_NS, Dut
from lanner_tb.transport import (
    BUS_TIMEOUT,
    FIRST,
    LAST,
    LATE_CYCLES,
    WHOLE_WORD,
    Hang,
    Late,
    Words,
)

T = TypeVar("T")
_RESET_CYCLES = 4
_WRITES_IN_FLIGHT = 16
_WORD_CYCLES = 20
"""Far more than the core takes for a word of a memory image."""
# Python is woken in every cycle in which a bus moves or stalls, so long runs are spared some of it.
_MODELLED_WORDS = 256
_UNPACED_BEATS = 50_000
_QUIET_CYCLES = 200


class Channel(Protocol):
    """One channel of a bus model."""

    pause: bool


class Buses:
    """The bus models. With a `stress` seed, every channel has random gaps and stalls."""

    def __init__(self, dut: Dut, stress: int | None) -> None:
        self.dut, self.stress = dut, stress
        logging.getLogger(f"cocotb.{dut._name}").setLevel(logging.ERROR)
        clocking = (dut.bus_clk, dut.rst)
        self.registers = axi.AxiLiteMaster(axi.AxiLiteBus.from_prefix(dut, "s_axil"), *clocking)
        video, packets = (axi.AxiStreamBus.from_prefix(dut, name) for name in ("s_axis", "m_axis"))
        self.video = axi.AxiStreamSource(video, *clocking, byte_lanes=1)
        self.packets = axi.AxiStreamSink(packets, *clocking, byte_lanes=1)
        self.packets.pause = True
        self.memory = Memory()
        write, read = self.registers.write_if, self.registers.read_if
        self._write_channels = {
            Late.ADDRESS: write.aw_channel,
            Late.DATA: write.w_channel,
            Late.ANSWER: write.b_channel,
        }
        self._read_channels = {Late.ADDRESS: read.ar_channel, Late.ANSWER: read.r_channel}
        self._stream_channels = [self.video, self.packets]
        if hasattr(dut, "m_axi_arvalid"):
            bus = axi.AxiReadBus.from_prefix(dut, "m_axi")
            port = axi.AxiSlaveRead(bus, *clocking, target=self.memory)
            self._stream_channels += [port.ar_channel, port.r_channel]
        self._random = random.Random(stress)

    async def reset(self) -> None:
        self.dut.rst.value = 1
        await ClockCycles(self.dut.bus_clk, _RESET_CYCLES)
        self.dut.rst.value = 0
        self.video.clear()
        self.packets.clear()
        await ClockCycles(self.dut.bus_clk, _RESET_CYCLES)

    async def write(self, address: int, words: Words, strobe: int, late: Late) -> bool:
        lanes = [lane for lane in range(WORD_BYTES) if strobe >> lane & 1]
        words, rest = np.split(words, [_MODELLED_WORDS])
        data = words.astype("<u4").view(np.uint8).reshape(-1, WORD_BYTES)[:, lanes]
        okay = True
        for first in range(0, len(words), _WRITES_IN_FLIGHT):
            writes = [
                cocotb.start_soon(self.registers.write(address + lanes[0], word.tobytes()))
                for word in data[first : first + _WRITES_IN_FLIGHT]
            ]
            await self._access(self._write_channels, late, writes[-1])
            okay &= all(write.result().resp == axi.AxiResp.OKAY for write in writes)
        return (await self._write_in_bulk(rest) if len(rest) else True) and okay

    async def _write_in_bulk(self, words: Words) -> bool:
        """More words for the address just written. The harness sends them."""
        Path(BULK_FILE).write_text(words.astype(">u4").tobytes().hex("\n", WORD_BYTES), "ascii")
        self.dut.bulk_start.value = 1
        await _within(
            RisingEdge(self.dut.bulk_done), BUS_TIMEOUT + _WORD_CYCLES * len(words), "a long write"
        )
        await RisingEdge(self.dut.bus_clk)
        refused = self.dut.bulk_refused.value
        self.dut.bulk_start.value = 0
        await ClockCycles(self.dut.bus_clk, 2)
        return not refused

    async def read(self, address: int, late: Late) -> int | None:
        reading = cocotb.start_soon(self.registers.read(address, WORD_BYTES))
        answer = await self._access(self._read_channels, late, reading)
        return int.from_bytes(answer.data, "little") if answer.resp == axi.AxiResp.OKAY else None

    async def _access(self, channels: Mapping[Late, Channel], late: Late, access: Task[T]) -> T:
        if late in channels:
            channels[late].pause = True
            await Timer(PERIOD_NS * LATE_CYCLES, "ns")
            channels[late].pause = False
        waiting = _within(access, BUS_TIMEOUT, "a register access")
        return await self._stressed(list(channels.values()), waiting)

    async def exchange(self, beats: Words, packets: int, timeout: int) -> list[Words]:
        if len(beats) and not beats[-1] & LAST:
            raise ValueError("cocotbext-axi cannot stop in the middle of a line")
        lines = np.split(beats, np.flatnonzero(beats & LAST) + 1)[:-1]
        # A paced frame is held back while two are unanswered, which is as many as keep a core busy.
        paced = self.stress is None or len(beats) > _UNPACED_BEATS
        paced &= np.count_nonzero(beats & FIRST) == packets
        got: list[Words] = []

        async def receive_until(count: int) -> None:
            while len(got) < count:
                packet = await _within(self.packets.recv(), timeout, "with a result")
                got.append(np.array(list(packet.tdata), np.uint32))

        async def run() -> None:
            frames = 0
            for line in lines:
                if paced and line[0] & FIRST:
                    await receive_until(frames - 1)
                    frames += 1
                first = (line >> PIXEL_BITS & 1).tolist()
                self.video.send_nowait(
                    axi.AxiStreamFrame((line & (FIRST - 1)).tolist(), tuser=first)
                )
            await receive_until(packets)

        self.packets.pause = not packets
        await self._stressed(self._stream_channels if packets else [self.video], run())
        self.packets.pause = True
        await _within(self.video.wait(), timeout + len(beats), "its pixels")
        return got

    def _quiet(self) -> bool:
        """Whether the core computes with nothing on its buses."""
        return self.registers.idle() and self.video.idle() and not self.dut.m_axis_tvalid.value

    async def _stressed(self, channels: Sequence[Channel], work: Awaitable[T]) -> T:
        async def apply_backpressure() -> None:
            while True:
                for channel in channels:
                    channel.pause = self._random.random() < 1 / 3
                cycles = self._random.choice((1, 1, 2, 3, 5, 20))
                await Timer(PERIOD_NS * (_QUIET_CYCLES if self._quiet() else cycles), "ns")

        if self.stress is None:
            return await work
        throttle = cocotb.start_soon(apply_backpressure())
        try:
            return await work
        finally:
            throttle.cancel()
            for channel in channels:
                channel.pause = False


class Memory:
    """What the read port sees. cocotbext-axi answers SLVERR when a read raises."""

    contents, latency, base = b"", 0, 0
    _next = -1

    async def read(self, address: int, length: int) -> bytes:
        if self.latency and address != self._next:
            await Timer(PERIOD_NS * self.latency, "ns")
        self._next = address + length
        if not 0 <= (offset := address - self.base) <= len(self.contents) - length:
            raise IndexError(address)
        return self.contents[offset : offset + length]


async def _within(work: Awaitable[T], cycles: int, what: str) -> T:
    try:
        return await with_timeout(work, cycles * PERIOD_NS, "ns")
    except SimTimeoutError:
        raise Hang(f"the core did not answer {what} in {cycles:,} cycles") from None


class CocotbTransport:
    """`Buses` as blocking calls, for a host that runs under `cocotb.task.bridge`."""

    def __init__(self, buses: Buses) -> None:
        self.buses, self.stressed = buses, buses.stress is not None
        self._trace_read = 0

    @property
    def cycles(self) -> int:
        return int(get_sim_time("ns")) // PERIOD_NS

    @property
    def irq(self) -> bool:
        self.idle(1)
        return bool(self.buses.dut.irq.value)

    def write(
        self, address: int, words: Words, strobe: int = WHOLE_WORD, late: Late = Late.NONE
    ) -> bool:
        return resume(self.buses.write)(address, words, strobe, late)

    def read(self, address: int, late: Late = Late.NONE) -> int | None:
        return resume(self.buses.read)(address, late)

    def exchange(self, beats: Words, packets: int, timeout: int) -> list[Words]:
        return resume(self.buses.exchange)(beats, packets, timeout)

    def idle(self, cycles: int) -> None:
        resume(self._wait)(cycles)

    def reset(self) -> None:
        resume(self.buses.reset)()

    def set_test_enable(self, level: bool) -> None:
        resume(self._drive_test_enable)(level)

    def attach_memory(self, contents: bytes, latency: int, base: int = 0) -> None:
        memory = self.buses.memory
        memory.contents, memory.latency, memory.base = contents, latency, base

    def take_trace(self) -> NDArray[np.uint64]:
        resume(self._flush)()
        with Path(TRACE_FILE).open(encoding="ascii") as file:
            file.seek(self._trace_read)
            text = file.read()
        self._trace_read += len(text)
        try:
            return np.frombuffer(bytes.fromhex(text), ">u8").astype(np.uint64)
        except ValueError:
            raise CheckError("the trace holds unknown bits") from None

    async def _wait(self, cycles: int) -> None:
        await Timer(cycles * PERIOD_NS, "ns")

    async def _drive_test_enable(self, level: bool) -> None:
        if hasattr(self.buses.dut, "test_en"):
            self.buses.dut.test_en.value = level

    async def _flush(self) -> None:
        self.buses.dut.flush.value = 1
        await self._wait(2)
        self.buses.dut.flush.value = 0
