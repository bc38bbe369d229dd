"""What the bus shell expects of the engine inside it."""

import functools
from collections.abc import Callable, Sequence
from typing import Protocol, cast

from amaranth import Signal, signed
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Member, Out, Signature

from lanner_hw.bus.axi import AXI_READ, AxiRead
from lanner_hw.lib.ports import POWER_PINS, Flow, PowerPins
from lanner_spec import streams
from lanner_spec.build import Build
from lanner_spec.registers import COMMON, Field, Kind, fields

PIXEL = data.StructLayout(
    {
        "r": streams.CHANNEL_BITS,
        "g": streams.CHANNEL_BITS,
        "b": streams.CHANNEL_BITS,
        "line_end": 1,
        "frame_end": 1,
        "bad": 1,
    }
)
RESULT = data.StructLayout({"word": streams.WORD_BITS, "last": 1})
LOAD = data.StructLayout({"address": streams.LOAD_ADDRESS_BITS, "data": streams.WORD_BITS})


class Trace(Flow):
    """An intermediate value, with its stage and its place among that stage's values."""

    stage: Signal
    index: Signal
    value: Signal


TRACE = Trace.signature(
    stage=streams.TRACE_STAGE_BITS,
    index=streams.TRACE_INDEX_BITS,
    value=signed(streams.TRACE_VALUE_BITS),
)


class FieldPorts(Protocol):
    """A signal for each of some register fields."""

    def __getattr__(self, name: str) -> Signal: ...


class Engine(wiring.Component):
    """The ports of an engine.

    - `pixels`: always exactly `width` × `height` pixels in raster order. `bad`, with `frame_end`,
      marks a frame that the shell had to fill up. The size is stable while frames are in flight.
      Without `registered_pixels` they come through more logic, which saves a register's energy.
    - `results`: one packet per frame, in order.
    - `load`: the words of a memory image. They follow a reset, and no frame is in flight.
    - `settings` and `events`: the engine's settings, and each counter's increment, named as in its
      SystemRDL. Those of an engine inside this one stand under that engine's name.
    - `model_fault`, `memory_fault`: pulses that set the sticky errors.
    - `active`: high in every cycle in which the engine needs its clock; see `lib.clocking`.
    - `trace`: channels of intermediate values with no back-pressure, so that tracing never changes
      the timing. There are none unless the build asks for them.
    - `memory`: an AXI4 read port, for engines that ask for one. With it comes `core_reset`, the
      reset that the bus shares; the engine's own also follows `abort` and `load`.
    - `inner_power`: the switch of an `inner_domain`, which may be off while a model is `loaded` and
      the core `may_sleep`.

    The words at the `volatile` load addresses are kept in flip-flops. Loading them again after a
    reset must bring the whole model back, so all the rest of it must be in RAM.
    """

    pixels: stream.Interface
    results: stream.Interface
    load: stream.Interface
    width: Signal
    height: Signal
    settings: FieldPorts
    events: FieldPorts
    model_fault: Signal
    memory_fault: Signal
    active: Signal
    trace: list[Trace]
    memory: AxiRead
    inner_power: PowerPins
    loaded: Signal
    may_sleep: Signal
    core_reset: Signal

    def __init__(
        self,
        build: Build,
        *,
        trace_channels: int,
        memory: bool = False,
        volatile: Sequence[range] = (),
        inner_domain: str | None = None,
        registered_pixels: bool = True,
    ) -> None:
        self.registered_pixels = registered_pixels
        self.build, self.core, self.volatile = build, build.core, volatile
        self.inner_domain = inner_domain if build.power_domains else None
        members = {
            "pixels": In(stream.Signature(PIXEL)),
            "results": Out(stream.Signature(RESULT)),
            "load": In(stream.Signature(LOAD)),
            "width": In(streams.SIZE_BITS),
            "height": In(streams.SIZE_BITS),
            "settings": In(_ports(build.core, Kind.SETTING, lambda field: field.width)),
            "events": Out(_ports(build.core, Kind.COUNTER, lambda field: field.step_bits)),
            "model_fault": Out(1),
            "memory_fault": Out(1),
            "active": Out(1, init=1),
            "trace": Out(TRACE).array(trace_channels if build.trace else 0),
        }
        if memory:
            members |= {"memory": Out(AXI_READ), "core_reset": In(1)}
        if self.inner_domain:
            members |= {"inner_power": Out(POWER_PINS), "loaded": In(1), "may_sleep": In(1)}
        super().__init__(members)


def register_port(engine: Engine, core: str, field: Field) -> Signal:
    """The setting or event that belongs to one of the register fields of an engine for `core`."""
    ports = engine.settings if field.kind is Kind.SETTING else engine.events
    return cast(Signal, functools.reduce(getattr, _path(core, field), ports))


def _path(core: str, field: Field) -> list[str]:
    return field.name.removeprefix(f"{core}.").split(".")


def _ports(core: str, kind: Kind, bits: Callable[[Field], int]) -> Signature:
    def nest(leaves: list[tuple[list[str], int]]) -> Signature:
        members: dict[str, Member] = {}
        for (head, *rest), width in leaves:
            below = [(path[1:], size) for path, size in leaves if path[0] == head]
            members[head] = Out(nest(below)) if rest else Out(width)
        return Signature(members)

    own = [f for f in fields(core).values() if f.kind is kind and f.group != COMMON]
    return nest([(_path(core, field), bits(field)) for field in own])
