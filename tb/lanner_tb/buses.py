"""cocotbext-axi's bus models on a core's ports."""

import logging
import random
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Protocol, TypeVar

import cocotb
import numpy as np
from cocotb.handle import LogicObject
from cocotb.simtime import get_sim_time
from cocotb.task import Task
from cocotb.triggers import ClockCycles, RisingEdge, SimTimeoutError, Timer, with_timeout
from cocotbext import axi
from cocotbext.axi.axil_channels import AxiLiteAWTransaction, AxiLiteWTransaction
from numpy.typing import NDArray

from lanner_spec.build import Build
from lanner_spec.streams import PIXEL_BITS, WORD_BYTES
from lanner_tb.simulate import Dut, port_of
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
# Python is woken in every cycle in which a bus moves or stalls, so long runs are spared some of it.
_UNPACED_BEATS = 50_000
_QUIET_CYCLES = 200
_MODELLED_WORDS = 256
"""A write of more words sends the rest in bulk."""
_WORD_CYCLES = 20
"""Far more than the core takes for a word of a memory image."""


class Channel(Protocol):
    """One channel of a bus model."""

    pause: bool


class Buses:
    """The bus models on the ports of `dut` whose names start with `prefix`.

    The clock, which the caller runs, and the reset are `clk` and `rst` unless given. With a
    `stress` seed, every channel has random gaps and stalls.
    """

    def __init__(
        self,
        dut: Dut,
        stress: int | None = None,
        *,
        prefix: str = "",
        clock: LogicObject | None = None,
        reset: LogicObject | None = None,
        reset_low: bool = False,
    ) -> None:
        self.dut, self.stress, self._prefix = dut, stress, prefix
        self.clock = dut.clk if clock is None else clock
        self._reset = dut.rst if reset is None else reset
        self._reset_level = not reset_low
        self.frames_at_once = Build.frames_at_once
        self._period = 0
        for name in ("s_axil_awvalid", "s_axis_tvalid", "m_axis_tvalid"):
            self.port(name)
        for name in ("s_axil", "s_axis", "m_axis", "m_axi"):
            logging.getLogger(f"cocotb.{dut._name}.{prefix}{name}").setLevel(logging.ERROR)
        clocking = (self.clock, self._reset, self._reset_level)
        lite = axi.AxiLiteBus.from_prefix(dut, f"{prefix}s_axil")
        video = axi.AxiStreamBus.from_prefix(dut, f"{prefix}s_axis")
        packets = axi.AxiStreamBus.from_prefix(dut, f"{prefix}m_axis")
        self.registers = axi.AxiLiteMaster(lite, *clocking)
        self.video = axi.AxiStreamSource(video, *clocking, byte_lanes=1)
        self.packets = axi.AxiStreamSink(packets, *clocking, byte_lanes=1)
        self.packets.pause = True
        self.memory = Memory(self.wait)
        write, read = self.registers.write_if, self.registers.read_if
        self._write_channels = {
            Late.ADDRESS: write.aw_channel,
            Late.DATA: write.w_channel,
            Late.ANSWER: write.b_channel,
        }
        self._read_channels = {Late.ADDRESS: read.ar_channel, Late.ANSWER: read.r_channel}
        self._stream_channels = [self.video, self.packets]
        if hasattr(dut, f"{prefix}m_axi_arvalid"):
            bus = axi.AxiReadBus.from_prefix(dut, f"{prefix}m_axi")
            port = axi.AxiSlaveRead(bus, self.clock, self._reset, self.memory, self._reset_level)
            self._stream_channels += [port.ar_channel, port.r_channel]
        self._random = random.Random(stress)

    def port(self, name: str) -> LogicObject:
        return port_of(self.dut, self._prefix + name)

    async def cycles(self) -> int:
        return int(get_sim_time() // await self._steps(1))

    async def wait(self, cycles: int) -> None:
        await Timer(await self._steps(cycles))

    async def reset(self) -> None:
        self._reset.value = self._reset_level
        await ClockCycles(self.clock, _RESET_CYCLES)
        self._reset.value = not self._reset_level
        self.video.clear()
        self.packets.clear()
        await ClockCycles(self.clock, _RESET_CYCLES)

    async def set_test_enable(self, level: bool) -> None:
        if hasattr(self.dut, f"{self._prefix}test_en"):
            self.port("test_en").value = level

    async def take_trace(self) -> NDArray[np.uint64]:
        """Nothing: it takes a harness to record the trace."""
        return np.empty(0, np.uint64)

    async def write(self, address: int, words: Words, strobe: int, late: Late) -> bool:
        first, rest = np.split(words, [_MODELLED_WORDS])
        okay = await self._write_each(address, first, strobe, late)
        if len(rest):
            cycles = BUS_TIMEOUT + _WORD_CYCLES * len(rest)
            okay &= await self._within(self._write_in_bulk(address, rest), cycles, "a long write")
        return okay

    async def _write_in_bulk(self, address: int, words: Words) -> bool:
        """Whole words with no gaps, straight into the bus model's channels."""
        channels = self.registers.write_if
        request = AxiLiteAWTransaction(awaddr=address)

        async def send() -> None:
            for word in words.tolist():
                await channels.aw_channel.send(request)
                await channels.w_channel.send(AxiLiteWTransaction(wdata=word, wstrb=WHOLE_WORD))

        cocotb.start_soon(send())
        answers = [int((await channels.b_channel.recv()).bresp) for _ in words]
        return all(answer == axi.AxiResp.OKAY for answer in answers)

    async def _write_each(self, address: int, words: Words, strobe: int, late: Late) -> bool:
        lanes = [lane for lane in range(WORD_BYTES) if strobe >> lane & 1]
        data = words.astype("<u4").view(np.uint8).reshape(-1, WORD_BYTES)[:, lanes]
        okay = True
        for first in range(0, len(words), _WRITES_IN_FLIGHT):
            writes = [
                cocotb.start_soon(self.registers.write(address + lanes[0], word.tobytes()))
                for word in data[first : first + _WRITES_IN_FLIGHT]
            ]
            await self._access(self._write_channels, late, writes[-1])
            okay &= all(write.result().resp == axi.AxiResp.OKAY for write in writes)
        return okay

    async def read(self, address: int, late: Late) -> int | None:
        reading = cocotb.start_soon(self.registers.read(address, WORD_BYTES))
        answer = await self._access(self._read_channels, late, reading)
        return int.from_bytes(answer.data, "little") if answer.resp == axi.AxiResp.OKAY else None

    async def _access(self, channels: Mapping[Late, Channel], late: Late, access: Task[T]) -> T:
        if late in channels:
            channels[late].pause = True
            await self.wait(LATE_CYCLES)
            channels[late].pause = False
        waiting = self._within(access, BUS_TIMEOUT, "a register access")
        return await self._stressed(list(channels.values()), waiting)

    async def exchange(self, beats: Words, packets: int, timeout: int) -> list[Words]:
        if len(beats) and not beats[-1] & LAST:
            raise ValueError("cocotbext-axi cannot stop in the middle of a line")
        lines = np.split(beats, np.flatnonzero(beats & LAST) + 1)[:-1]
        # A paced frame is held back while as many are unanswered as keep the core busy.
        paced = self.stress is None or len(beats) > _UNPACED_BEATS
        paced &= np.count_nonzero(beats & FIRST) == packets
        got: list[Words] = []

        async def receive_until(count: int) -> None:
            while len(got) < count:
                packet = await self._within(self.packets.recv(), timeout, "with a result")
                got.append(np.array(list(packet.tdata), np.uint32))

        async def run() -> None:
            frames = 0
            for line in lines:
                if paced and line[0] & FIRST:
                    await receive_until(frames + 1 - self.frames_at_once)
                    frames += 1
                first = (line >> PIXEL_BITS & 1).tolist()
                self.video.send_nowait(
                    axi.AxiStreamFrame((line & (FIRST - 1)).tolist(), tuser=first)
                )
            await receive_until(packets)

        self.packets.pause = not packets
        await self._stressed(self._stream_channels if packets else [self.video], run())
        self.packets.pause = True
        await self._within(self.video.wait(), timeout + len(beats), "its pixels")
        return got

    async def _steps(self, cycles: int) -> int:
        """So many cycles in steps of the simulator. The clock's period is measured once."""
        if not self._period:
            await RisingEdge(self.clock)
            began = get_sim_time()
            await RisingEdge(self.clock)
            self._period = int(get_sim_time() - began)
        return cycles * self._period

    async def _within(self, work: Awaitable[T], cycles: int, what: str) -> T:
        try:
            return await with_timeout(work, await self._steps(cycles))
        except SimTimeoutError:
            raise Hang(f"the core did not answer {what} in {cycles:,} cycles") from None

    def _quiet(self) -> bool:
        """Whether the core computes with nothing on its buses."""
        return self.registers.idle() and self.video.idle() and not self.packets.bus.tvalid.value

    async def _stressed(self, channels: Sequence[Channel], work: Awaitable[T]) -> T:
        async def apply_backpressure() -> None:
            while True:
                for channel in channels:
                    channel.pause = self._random.random() < 1 / 3
                cycles = self._random.choice((1, 1, 2, 3, 5, 20))
                await self.wait(_QUIET_CYCLES if self._quiet() else cycles)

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

    def __init__(self, wait: Callable[[int], Awaitable[None]]) -> None:
        self.contents, self.latency, self.base = b"", 0, 0
        self._wait, self._next = wait, -1

    async def read(self, address: int, length: int) -> bytes:
        if self.latency and address != self._next:
            await self._wait(self.latency)
        self._next = address + length
        if not 0 <= (offset := address - self.base) <= len(self.contents) - length:
            raise IndexError(address)
        return self.contents[offset : offset + length]
