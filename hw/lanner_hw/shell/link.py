"""The wires between the shell and the worker, which may be in different power domains."""

from amaranth import Signal
from amaranth.lib import stream
from amaranth.lib.wiring import In, Out

from lanner_hw.bus.engine import RESULT
from lanner_hw.bus.framer import BEAT, FRAME_ERRORS
from lanner_hw.bus.registers import ACCESS, Access
from lanner_hw.bus.subordinate import WORD_ADDRESS_BITS
from lanner_hw.lib.ports import Port
from lanner_spec.streams import SIZE_BITS

IMAGE_ERRORS = ("image_corrupt", "image_build", "image_short")
WORKER_ERRORS = (*FRAME_ERRORS, *IMAGE_ERRORS, "model", "memory")
"""By their bits in `Link.errors`."""
COMMANDS = ("begin", "finish", "abort", "cut", "clear", "restart")


class Link(Port):
    """As the shell sees it."""

    access: Access
    pixels: stream.Interface
    results: stream.Interface

    # Pulses.
    begin: Signal
    finish: Signal
    abort: Signal
    cut: Signal
    clear: Signal
    restart: Signal
    """Resets the engine, a cycle after `begin` or `abort`."""

    # Levels.
    width: Signal
    height: Signal
    hold: Signal
    loaded: Signal
    busy: Signal
    may_sleep: Signal

    # The word of a memory image is `access.write_data`. It may be for a register, as a `preset`.
    word_valid: Signal
    word_ready: Signal
    preset: Signal
    preset_address: Signal
    loading: Signal
    load_complete: Signal

    frame_started: Signal
    errors: Signal


LINK = Link.signature(
    access=Out(ACCESS),
    pixels=Out(stream.Signature(BEAT)),
    results=In(stream.Signature(RESULT)),
    **dict.fromkeys(COMMANDS, 1),
    width=SIZE_BITS,
    height=SIZE_BITS,
    **dict.fromkeys(("hold", "loaded", "busy", "may_sleep", "word_valid"), 1),
    **dict.fromkeys(("word_ready", "preset", "loading", "load_complete", "frame_started"), In(1)),
    preset_address=In(WORD_ADDRESS_BITS),
    errors=In(len(WORKER_ERRORS)),
)
