"""The native backend: a Verilated core behind a thin shim, for whole test sets."""

import ctypes
import functools
import os
from collections.abc import Callable, Sequence
from ctypes import c_bool, c_char_p, c_int, c_size_t, c_uint32, c_uint64, c_void_p
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from lanner_spec.streams import WORD_BITS
from lanner_tb.design import Design
from lanner_tb.threads import checkpoint
from lanner_tb.transport import BUS_TIMEOUT, LATE_CYCLES, WHOLE_WORD, Hang, Late, Words
from lanner_tb.verilate import FAST, verilate

RESET_CYCLES = 2
FAULT_SELECT = "fault_select"
_SHIM = Path(__file__).with_name("shim.cpp")
_OPTIONAL_PORTS = {
    "trace_valid": "TRACE_PORT",
    "m_axi_arvalid": "MEMORY_PORT",
    "test_en": "TEST_PORT",
    FAULT_SELECT: "FAULT_PORT",
}
_TIMED_OUT, _UNFINISHED = -1, -2
_SLICE = 4096
"""Idle cycles, or words to write, between two chances to be interrupted."""
_PROTOTYPES: dict[str, tuple[type | None, ...]] = {
    "open": (c_void_p, c_int, c_bool),
    "record": (None, c_void_p, c_char_p),
    "select": (None, c_void_p, c_uint32),
    "close": (None, c_void_p),
    "cycles": (c_uint64, c_void_p),
    "irq": (c_bool, c_void_p),
    "results": (c_size_t, c_void_p, c_void_p),
    "trace": (c_size_t, c_void_p, c_void_p),
    "memory": (None, c_void_p, c_char_p, c_size_t, c_uint64),
    "move_memory": (None, c_void_p, c_uint64),
    "idle": (None, c_void_p, c_uint64),
    "reset": (None, c_void_p, c_uint64),
    "write": (c_int, c_void_p, c_uint32, c_void_p, c_size_t, c_int, c_void_p, c_uint64),
    "read": (c_int, c_void_p, c_uint32, c_void_p, c_uint64, c_uint64),
    "offer": (None, c_void_p, c_void_p, c_size_t, c_size_t),
    "stream": (c_int, c_void_p, c_uint64),
    "test_enable": (None, c_void_p, c_bool),
}


def shim_source(design: Design) -> str:
    """The shim, set for the ports that `design` has."""
    defines = (
        f"#define {name}\n" for port, name in _OPTIONAL_PORTS.items() if port in design.ports
    )
    follow = (f"top->{name}_power_good = top->{name}_power_on;" for name in design.power_domains)
    return (
        "".join(defines)
        + f"#define FOLLOW_SWITCHES {' '.join(follow)}\n"
        + _SHIM.read_text("utf-8")
    )


def build_native(design: Design, flags: Sequence[str] = FAST) -> Path:
    """The shared library of `design`. Add `--trace-fst` or `--trace-saif` to record from it."""
    # Python may hold an older libstdc++ than the compiler's, so the library carries its own.
    link = "-shared -static-libstdc++ -Wl,-Bsymbolic,--exclude-libs,libstdc++.a"
    shared = ["-CFLAGS", "-fPIC -fno-semantic-interposition", "-LDFLAGS", link]
    return verilate(design, [*flags, "--no-timing", *shared], {_SHIM.name: shim_source(design)})


@functools.cache
def _library(path: Path) -> ctypes.CDLL:
    library = ctypes.CDLL(str(path))
    for name, (result, *arguments) in _PROTOTYPES.items():
        function = getattr(library, f"core_{name}")
        function.restype, function.argtypes = result, arguments
    return library


class NativeTransport:
    """One instance of a library from `build_native`. Its calls release the interpreter's lock.

    With a `stress` seed, every bus has random gaps and stalls. `fault` drives the `FAULT_SELECT`
    port of a design with seeded faults.
    """

    def __init__(self, library: Path, stress: int | None = None, fault: int = 0) -> None:
        self._shim, self.stressed = _library(library), stress is not None
        # Verilator takes a seed of zero to mean a different one in every run.
        self._core = self._shim.core_open(1 + (stress or 0) % (1 << 30), self.stressed)
        self._shim.core_select(self._core, fault)
        self.reset()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._shim.core_close(self._core)

    def record(self, path: Path) -> None:
        """Write waves, activity or coverage to `path`, from now until the end."""
        self._shim.core_record(self._core, os.fsencode(path))

    @property
    def cycles(self) -> int:
        return self._shim.core_cycles(self._core)

    @property
    def irq(self) -> bool:
        return self._shim.core_irq(self._core)

    def write(
        self, address: int, words: Words, strobe: int = WHOLE_WORD, late: Late = Late.NONE
    ) -> bool:
        channels = (Late.ADDRESS, Late.DATA, Late.ANSWER)
        delays = (c_uint64 * len(channels))(*(LATE_CYCLES * (late is each) for each in channels))
        words = np.ascontiguousarray(words, np.uint32)
        okay = True
        for part in np.split(words, range(_SLICE, len(words), _SLICE)):
            checkpoint()
            answer = self._shim.core_write(
                self._core, address, part.ctypes.data, part.size, strobe, delays, BUS_TIMEOUT
            )
            okay &= _answered(answer, f"a write to {address:#x}")
        return okay

    def read(self, address: int, late: Late = Late.NONE) -> int | None:
        word, delay = c_uint32(), LATE_CYCLES * (late is Late.ANSWER)
        answer = self._shim.core_read(self._core, address, ctypes.byref(word), delay, BUS_TIMEOUT)
        return word.value if _answered(answer, f"a read of {address:#x}") else None

    def exchange(self, beats: Words, packets: int, timeout: int) -> list[Words]:
        beats = np.ascontiguousarray(beats, np.uint32)
        self._shim.core_offer(self._core, beats.ctypes.data, beats.size, packets)
        while (answer := self._shim.core_stream(self._core, timeout)) == _UNFINISHED:
            checkpoint()
        _answered(answer, f"its streams for {timeout:,} cycles")
        results = self._take(self._shim.core_results)
        ends = np.flatnonzero(results >> WORD_BITS) + 1
        return np.split(results.astype(np.uint32), ends)[:-1]

    def idle(self, cycles: int) -> None:
        for done in range(0, cycles, _SLICE):
            checkpoint()
            self._shim.core_idle(self._core, min(_SLICE, cycles - done))

    def set_test_enable(self, level: bool) -> None:
        self._shim.core_test_enable(self._core, level)

    def reset(self) -> None:
        self._shim.core_reset(self._core, RESET_CYCLES)

    def attach_memory(self, contents: bytes, latency: int, base: int = 0) -> None:
        self._shim.core_move_memory(self._core, base)
        self._shim.core_memory(self._core, contents, len(contents), latency)

    def take_trace(self) -> NDArray[np.uint64]:
        return self._take(self._shim.core_trace)

    def _take(self, source: Callable[[int, int | None], int]) -> NDArray[np.uint64]:
        values = np.empty(source(self._core, None), np.uint64)
        source(self._core, values.ctypes.data)
        return values


def _answered(answer: int, what: str) -> bool:
    if answer == _TIMED_OUT:
        raise Hang(f"the core did not answer {what}")
    return answer == 0
