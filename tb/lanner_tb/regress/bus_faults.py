"""The register bus and model loading, used well and badly."""

import numpy as np

from lanner_spec.build import ALWAYS_ON
from lanner_spec.registers import Field, Kind
from lanner_spec.streams import FAULT_BIT, REGISTER_ADDRESS_BITS, WORD_BITS, WORD_BYTES
from lanner_tb.host import Host
from lanner_tb.regress.case import AnyCase
from lanner_tb.regress.steps import require, require_errors, require_next_frame
from lanner_tb.transport import Late, Words

_ALL_ONES = (1 << WORD_BITS) - 1
_FIRST_WORDS = 7
"""Of a memory image: its header, that of its first record, and some data."""


def _word(value: int) -> Words:
    return np.array([value], np.uint32)


def _of_kind(host: Host, *kinds: Kind) -> list[Field]:
    return [field for field in host.fields.values() if field.kind in kinds]


def _setting_masks(host: Host) -> dict[int, int]:
    masks: dict[int, int] = {}
    for field in _of_kind(host, Kind.SETTING):
        masks[field.address] = masks.get(field.address, 0) | field.mask
    return masks


def _finish(host: Host, case: AnyCase) -> None:
    for field in _of_kind(host, Kind.SETTING):
        host.set(field.name, field.reset)
    host.load(case.image)
    require_next_frame(host, case)


def reset_values(host: Host, case: AnyCase) -> None:
    built = {f"common.parts.{part}": getattr(case.build, part) for part in ALWAYS_ON}
    built["common.build"] = case.build.build_id
    for field in host.fields.values():
        if field.name in case.core.counters_in_reset:
            continue
        wanted = built.get(field.name, field.reset)
        require(host.get(field.name) == wanted, f"{field.name} to be {wanted:#x} after reset")
    require(not host.pins.irq, "no interrupt after reset")


def channels_in_any_order(host: Host, case: AnyCase) -> None:
    """Write data before or after its address; BREADY or RREADY held low."""
    random, masks = case.random(), _setting_masks(host)
    for late in Late:
        pattern = int(random.integers(_ALL_ONES))
        for flip in (0, _ALL_ONES):
            values = {address: (pattern * (address + 1) ^ flip) & _ALL_ONES for address in masks}
            for address, value in values.items():
                require(host.pins.write(address, _word(value), late=late), "OKAY")
            for address, value in values.items():
                read = host.pins.read(address, late)
                require(read == value & masks[address], f"register {address:#x} to keep its value")
    require_errors(host)
    _finish(host, case)


def partial_strobes(host: Host, case: AnyCase) -> None:
    for address, mask in _setting_masks(host).items():
        for strobe in (0b0001, 0b0010, 0b0100, 0b1000, 0b0110):
            host.pins.write(address, _word(0))
            host.pins.write(address, _word(_ALL_ONES), strobe)
            chosen = sum(0xFF << 8 * lane for lane in range(WORD_BYTES) if strobe >> lane & 1)
            require(host.pins.read(address) == chosen & mask, "only the strobed bytes to change")
    require_errors(host)
    host.set("common.control.load")
    port = host.fields["common.load_data"].address
    for strobe in (0b0111, 0b1110):
        require(not host.pins.write(port, _word(0), strobe), "part of an image word to be refused")
        require_errors(host, "bus")
    host.pins.write(port, case.image.words())
    require(host.get("common.status.loaded"), "the refused words to leave no mark")
    _finish(host, case)


def unmapped_address(host: Host, case: AnyCase) -> None:
    host.load(case.image)
    mapped = {field.address for field in host.fields.values()}
    # The likeliest decoding faults alias an address that is one bit away from a register.
    bits = range(WORD_BYTES.bit_length() - 1, REGISTER_ADDRESS_BITS)
    for address in sorted({known ^ 1 << bit for known in mapped for bit in bits} - mapped):
        require(host.pins.read(address) is None, f"SLVERR for a read of {address:#x}")
        require(
            not host.pins.write(address, _word(_ALL_ONES)), f"SLVERR for a write to {address:#x}"
        )
    require_errors(host, "bus")
    for field in _of_kind(host, Kind.CONSTANT, Kind.STATUS, Kind.COUNTER):
        require(
            not host.pins.write(field.address, _word(_ALL_ONES)), f"{field.name} to be read-only"
        )
    require_errors(host, "bus")
    require_next_frame(host, case)


def _refuses(host: Host, case: AnyCase, words: Words, error: str) -> None:
    host.write_image(words)
    host.set("common.error.bus")  # the words after a fault are answered with SLVERR
    require_errors(host, error)
    require(not host.get("common.status.loaded"), "no model to be loaded")
    host.load(case.image)
    require_next_frame(host, case)


def corrupt_image(host: Host, case: AnyCase) -> None:
    random, words = case.random(), case.image.words()
    place = int(random.integers(2, len(words))) if case.seed % 4 else 0
    words[place] ^= 1 << int(random.integers(WORD_BITS))
    _refuses(host, case, words, "image_corrupt")


def truncated_image(host: Host, case: AnyCase) -> None:
    words = case.image.words()
    _refuses(host, case, words[: case.random().integers(len(words))], "image_short")


def load_begun_again(host: Host, case: AnyCase) -> None:
    """A load is given up after each of its first words, and the next one starts afresh."""
    tiny = case.tiny(1)
    for count in range(_FIRST_WORDS):
        host.set("common.control.load")
        host.pins.write(host.fields["common.load_data"].address, tiny.image.words()[: count + 1])
        host.load(tiny.image)
    require_next_frame(host, tiny)


def image_of_another_build(host: Host, case: AnyCase) -> None:
    words = case.image.words()
    words[1] ^= 1 << case.seed % WORD_BITS
    _refuses(host, case, words, "image_build")


def interrupts(host: Host, case: AnyCase) -> None:
    def require_irq(level: bool, when: str) -> None:
        host.pins.idle(4)
        require(host.pins.irq == level, f"the interrupt to be {int(level)} {when}")

    host.load(case.image)
    host.set("common.irq_enable.done")
    require_irq(False, "before a result")
    (packet,) = host.classify(case.images[:1])
    require_irq(True, "after a result")
    shown = host.pins.read(host.fields["common.result.label"].address)
    require(shown == packet[0] % (2 << FAULT_BIT), "the packet's label and flags in `result`")
    host.set("common.irq_enable.done", 0)
    require_irq(False, "while disabled")
    host.set("common.irq_enable.done")
    host.set("common.done")
    host.pins.read(max(field.address for field in host.fields.values()) + WORD_BYTES)
    require_irq(False, "once cleared")
    host.set("common.irq_enable.error")
    require_irq(True, "after an error")
    require_errors(host, "bus")
    require_irq(False, "once the error is cleared")
    host.classify(case.images[:1])
    host.set("common.control.abort")
    require_irq(False, "after an abort")


TESTS = (
    reset_values,
    channels_in_any_order,
    partial_strobes,
    unmapped_address,
    corrupt_image,
    truncated_image,
    image_of_another_build,
    interrupts,
    load_begun_again,
)
