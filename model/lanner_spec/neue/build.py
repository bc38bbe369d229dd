"""NeuE's build parameters, and the memories that follow from them."""

from dataclasses import replace
from typing import Any, ClassVar

import pydantic
from pydantic import Field

from lanner_spec.build import ALWAYS_ON, Build
from lanner_spec.neue import formats
from lanner_spec.store import KIB, Store

WORD_BYTES = 8
"""A word of the activation memory, which the zero checker scans at once, and of the table."""
PARTIAL_BYTES = 4
"""A partial sum, a stored pixel, and a word of the result packet."""
MAX_BANKS = 32
"""Of one size, in one memory. A larger memory has larger banks."""
_ACTIVATION_BANKS_PER_BANK = 4
_TABLE_BANK_KIB = 4  # the shape of the default build's activation banks
_SMALL_BANK_KIB = 1
_SIDES = 2
_FAST_BANK_KIB = 32
"""The largest bank of weights that is read within a cycle, at 45 nm."""
_MOST_SMALL_BANKS = 8


def _banked(depth: int, width: int, bank_kib: int, most: int) -> Store:
    """With banks of `bank_kib`, or the next size of which `most` hold the memory."""
    while most * bank_kib * KIB * 8 < depth * width:
        bank_kib *= 2
    return Store(depth, width, bank_kib)


class NeueBuild(Build):
    core: ClassVar[str] = "neue"
    clock_mhz: ClassVar[float] = 500
    named: ClassVar[dict[str, dict[str, Any]]] = {
        "default": {},
        "always_on": ALWAYS_ON | {"scaled_side": 256, "buffer_side": 128},
        "paper": {
            "weight_kib": 1412,
            "activation_kib": 72,
            "table_kib": 16,
            "bank_kib": 128,
            "input_fifo_depth": 16,
            "weight_fifo_depth": 16,
            "t_buffer_depth": 4,
            "feature_slots": 256,
        },
        "ecp5": {
            "dsp": True,
            "gate_clock": False,
            "weight_kib": 128,
            "activation_kib": 32,
            "table_kib": 8,
            "weight_fifo_depth": 512,
            "bank_kib": 128,
        },
        "tiny": {
            "serial": True,
            "dsp": True,
            "gate_clock": False,
            "counters": False,
            "lanes": 4,
            "weight_kib": 64,
            "activation_kib": 64,
            "table_kib": 8,
            "bank_kib": 128,
            "feature_slots": 0,
        },
    }

    lanes: int = Field(16, description="Neuron units: 4, 8, 16 or 32")
    weight_kib: int = Field(224, ge=1, le=6144, description="SRAM for weights")
    activation_kib: int = Field(56, ge=1, le=1024, description="SRAM for images and tensors")
    table_kib: int = Field(24, ge=1, le=256, description="SRAM for the node table and biases")
    bank_kib: int = Field(16, description="A bank of weights: a power of two up to 256")
    input_fifo_depth: int = Field(4, ge=4, le=64, description="Words of eight inputs read ahead")
    weight_fifo_depth: int = Field(640, ge=2, le=4096, description="Weights held per neuron unit")
    t_buffer_depth: int = Field(32, ge=1, le=256, description="Partial sums held per neuron unit")
    feature_slots: int = Field(
        32, ge=0, le=formats.FIRST_LAYER_STAGE, description="Features in a tree; 0 for no unit"
    )
    dsp: bool = Field(False, description="Shape products and small memories for an FPGA")
    serial: bool = Field(False, description="A small datapath that takes one step at a time")
    counters: bool = Field(True, description="Count MACs, memory accesses and the like")

    @pydantic.field_validator("lanes")
    @classmethod
    def _check_lanes(cls, lanes: int) -> int:
        if lanes not in (4, 8, 16, 32):
            raise ValueError("choose 4, 8, 16 or 32")
        return lanes

    @pydantic.field_validator("bank_kib")
    @classmethod
    def _check_bank(cls, kib: int) -> int:
        if not 2 <= kib <= 256 or kib & kib - 1:
            raise ValueError("choose a power of two from 2 to 256")
        return kib

    @property
    def weights(self) -> Store:
        """A word is one input's weight for every lane.

        So wide a word makes each bank's multiplexer large. Where there would be many banks, only
        the first two, which hold a tree's root, stay small.
        """
        width = formats.WEIGHT.bits * self.lanes
        store = _banked(self.weight_kib * KIB * 8 // width, width, self.bank_kib, MAX_BANKS)
        if (
            self.weight_kib <= _MOST_SMALL_BANKS * store.bank_kib
            or store.bank_kib >= _FAST_BANK_KIB
        ):
            return store
        return replace(store, bank_kib=2 * store.bank_kib, halved=True)

    @property
    def activations(self) -> Store:
        """It is read far more often than the weight memory, so its banks are smaller."""
        kib = self.bank_kib if self.dsp else -(-self.bank_kib // _ACTIVATION_BANKS_PER_BANK)
        word = self.activation_bytes
        return _banked(self.activation_kib * KIB // word, 8 * word, kib, MAX_BANKS)

    @property
    def activation_bytes(self) -> int:
        """In a word of that memory. A serial datapath takes no more than one input from a read."""
        return PARTIAL_BYTES if self.serial else WORD_BYTES

    @property
    def table(self) -> Store:
        """Every sum reads its neuron, so the first layers' lie at the end, in small banks."""
        store = self._hot(self.table_kib * KIB // WORD_BYTES, 8 * WORD_BYTES, _TABLE_BANK_KIB)
        return replace(store, small_end=store.bank_kib == _TABLE_BANK_KIB and not self.dsp)

    @property
    def weight_fifo(self) -> Store:
        """A side serves half of the lanes, so that it can rest while they do."""
        side = self._hot(self.weight_fifo_depth, self.weights.width // _SIDES, _SMALL_BANK_KIB)
        return replace(side, sides=_SIDES)

    @property
    def t_buffer(self) -> Store:
        """Even and odd sums have a side each, so that pooling can read one and write another.

        In a serial build it serves pooling alone, and is the smallest bank.
        """
        if self.serial:
            return Store(KIB // PARTIAL_BYTES, 8 * PARTIAL_BYTES, _SMALL_BANK_KIB)
        side = self._hot(self.kept_sums // _SIDES, 8 * PARTIAL_BYTES, _SMALL_BANK_KIB)
        return replace(side, sides=_SIDES)

    @property
    def kept_sums(self) -> int:
        """What the T-Buffer holds. Pooling needs a place for each output of a group."""
        return 0 if self.serial else max(self.t_buffer_depth * self.lanes, self.paired_lanes)

    def _hot(self, depth: int, width: int, bank_kib: int) -> Store:
        """A memory that is read all the time, and so has small banks.

        On an FPGA they would save nothing, and their multiplexer would slow the clock.
        """
        return _banked(depth, width, bank_kib, 1 if self.dsp else _MOST_SMALL_BANKS)

    @property
    def stores(self) -> dict[str, Store]:
        fifos = () if self.serial else ("weight_fifo",)
        names = ("weights", "activations", "table", *fifos, "t_buffer")
        return {name: getattr(self, name) for name in names}

    @property
    def address_bits(self) -> int:
        """Of a byte in the activation memory."""
        return (self.activation_kib * KIB - 1).bit_length()

    @property
    def depthwise_lanes(self) -> int:
        """Those that can each take an input of their own: one for each byte of a word."""
        return 1 if self.serial else min(self.lanes, WORD_BYTES)

    @property
    def paired_lanes(self) -> int:
        """The outputs that are added up at once from 4-bit inputs and weights."""
        return self.lanes if self.serial else 2 * self.lanes

    @property
    def lane_bits(self) -> int:
        """Of an output's place in its group."""
        return (self.paired_lanes - 1).bit_length()
