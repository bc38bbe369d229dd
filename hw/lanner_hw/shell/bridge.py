"""From the register bus to the two sets of registers, the loader and the pixel feed."""

from collections.abc import Mapping

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.bus.axi import AXI_LITE, AxiLite
from lanner_hw.bus.registers import ACCESS, Access, addresses, share_access
from lanner_hw.bus.subordinate import WORD_ADDRESS_BITS, Subordinate
from lanner_hw.lib.idioms import named
from lanner_spec.registers import Field
from lanner_spec.streams import PIXEL_BITS

_FRAME_SIZE = ("common.width", "common.height")


class Bridge(wiring.Component):
    """Requests are taken while it is `open`, and served while `serving`.

    Refused: an unmapped address, a write to a register that cannot be written, a new frame size
    while `busy`, and a word for `load_data` unless `loading`. The loader may turn such a word into
    a `preset`, which can reach the frame size and the engine's settings.

    A `pixel` that is not taken at once is withdrawn and refused while `pixel_stuck`, so that the
    bus never waits for something that only the host can do.
    """

    bus: AxiLite
    shell: Access
    worker: Access
    open: Signal
    serving: Signal
    busy: Signal
    loading: Signal
    word_valid: Signal
    word_ready: Signal
    pixel: stream.Interface
    pixel_stuck: Signal
    preset: Signal
    preset_address: Signal
    writing: Signal
    resized: Signal
    size_refused: Signal
    refused: Signal
    active: Signal

    def __init__(self, fields: Mapping[str, Field]) -> None:
        self._fields = fields
        inputs = ("open", "serving", "busy", "loading", "word_ready", "pixel_stuck", "preset")
        outputs = ("word_valid", "writing", "resized", "size_refused", "refused", "active")
        super().__init__(
            {"bus": In(AXI_LITE), "shell": Out(ACCESS), "worker": Out(ACCESS)}
            | dict.fromkeys(inputs, In(1))
            | {"preset_address": In(WORD_ADDRESS_BITS), "pixel": Out(stream.Signature(PIXEL_BITS))}
            | dict.fromkeys(outputs, Out(1))
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.subordinate = subordinate = Subordinate()
        wiring.connect(m, wiring.flipped(self.bus), subordinate.bus)
        write, read, access = subordinate.write, subordinate.read, ACCESS.create(path=("access",))
        share_access(m, access, [self.shell, self.worker])

        def to_port(name: str) -> Value:
            return addresses(write.address, [self._fields[name]]) & write.strobe.all()

        is_word = named(m, "is_word", to_port("common.load_data"))
        is_pixel = named(m, "is_pixel", to_port("common.pixel"))
        sizes = (self._fields[name] for name in _FRAME_SIZE)
        is_size = named(m, "is_size", addresses(access.write_address, sizes))
        m.d.comb += [
            subordinate.open.eq(self.open),
            subordinate.serving.eq(self.serving),
            access.write.eq(write.valid),
            access.write_address.eq(Mux(self.preset, self.preset_address, write.address)),
            access.write_data.eq(write.data),
            access.strobe.eq(write.strobe),
            self.shell.write.eq(write.valid & Mux(is_size, ~self.busy, ~is_word)),
            self.word_valid.eq(write.valid & is_word),
            self.pixel.valid.eq(write.valid & is_pixel),
            self.pixel.payload.eq(write.data[:PIXEL_BITS]),
            access.read.eq(read.valid),
            access.read_address.eq(read.address),
            read.data.eq(access.read_data),
            read.refused.eq(read.valid & ~access.readable),
            self.writing.eq(write.valid & ~is_pixel),
            self.resized.eq(self.shell.write & is_size),
            self.size_refused.eq(write.valid & is_size & self.busy),
            self.refused.eq(write.valid & write.ready & write.refused | read.refused),
            self.active.eq(subordinate.active),
        ]
        with m.If(is_word):
            m.d.comb += [write.ready.eq(self.word_ready), write.refused.eq(~self.loading)]
        with m.Elif(is_pixel):
            m.d.comb += write.ready.eq(self.pixel.ready | self.pixel_stuck)
            m.d.comb += write.refused.eq(~self.pixel.ready)
        with m.Else():
            m.d.comb += [write.ready.eq(1), write.refused.eq(~access.writable | self.size_refused)]
        return m
