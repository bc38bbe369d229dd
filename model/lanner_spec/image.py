"""The memory image: a model as the words that a host writes to `load_data`.

    MAGIC, build id, record, record, ..., a last record with no data
    record = target, count, CRC, then `count` data words

A target is the first address in the engine, or `REGISTER_FLAG` plus a register's byte address.
Each CRC is the CRC-32 of all the little-endian bytes before it. It follows the target so that a
damaged image can never write to a wrong place.

The last record but one has a single word, which the core ignores: `quick_sum` of all the words
before it. A small processor checks that far sooner than it could the CRCs.
"""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lanner_spec.build import Build
from lanner_spec.streams import LOAD_ADDRESS_BITS

MAGIC = int.from_bytes(b"LNR1", "little")
REGISTER_BIT = 31
REGISTER_FLAG = 1 << REGISTER_BIT
_NO_TARGET = REGISTER_FLAG
"""The register `id`, which nothing presets."""


def quick_sum(words: NDArray[np.uint32]) -> int:
    """The sum of the words times ..., 7, 5, 3. The weights are odd, so any one wrong word shows."""
    weights = 2 * np.arange(len(words), 0, -1, dtype=np.uint32) + 1
    return int(np.sum(words * weights, dtype=np.uint32))


@dataclass(frozen=True)
class MemoryImage:
    """What one build needs in order to run one model."""

    build: Build
    segments: Mapping[int, NDArray[np.uint32]]
    """Words for the engine, by their first address."""
    registers: Mapping[str, int] = field(default_factory=dict)
    """Settings to preset, by field name."""
    external: bytes = b""
    """What the core reads through its memory port."""

    def words(self) -> NDArray[np.uint32]:
        """The image as the host writes it."""
        from lanner_spec.registers import fields  # SystemRDL is slow to import

        presets: dict[int, int] = {}
        for name, value in self.registers.items():
            setting = fields(self.build.core)[name]
            presets[setting.address] = presets.get(setting.address, 0) | setting.place(int(value))
        parts: list[bytes] = []
        crc = 0

        def add(words: ArrayLike) -> None:
            nonlocal crc
            parts.append(np.asarray(words, "<u4").tobytes())
            crc = zlib.crc32(parts[-1], crc)

        def add_record(target: int, data: ArrayLike) -> None:
            add([target, np.size(data)])
            add([crc])
            add(data)

        add([MAGIC, self.build.build_id])
        for address, word in presets.items():
            add_record(REGISTER_FLAG | address, [word])
        for address, data in self.segments.items():
            if not 0 <= address <= (1 << LOAD_ADDRESS_BITS) - data.size:
                raise ValueError(f"the segment at {address:#x} lies outside the load addresses")
            if data.size:
                add_record(address, data)
        add([_NO_TARGET, 1])
        add([crc])
        add([quick_sum(np.frombuffer(b"".join(parts), "<u4"))])
        add_record(0, [])
        return np.frombuffer(b"".join(parts), "<u4").astype(np.uint32)
