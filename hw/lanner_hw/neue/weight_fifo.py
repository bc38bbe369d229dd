"""The weight memory, and the weight FIFOs that keep a group's weights near the lanes."""

from amaranth import Cat, Const, Module, Mux, ResetSignal, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.lib.banks import Banks
from lanner_hw.lib.idioms import delayed, follower, held, named, one_of
from lanner_hw.lib.pipeline import Pipeline
from lanner_hw.neue.block import Block
from lanner_hw.neue.lane import factor
from lanner_hw.neue.neurons import Operands, operands
from lanner_hw.neue.shapes import HALF_BITS, PICKED, Move, Picked, Write, pass_shape
from lanner_spec import streams
from lanner_spec.neue.build import NeueBuild
from lanner_spec.neue.formats import NARROW_MAGNITUDE, WEIGHT


def weight_writes(build: NeueBuild) -> wiring.Signature:
    """The port that loads the weight memory. It is addressed in words of the bus."""
    write_lanes = build.weights.width // streams.WORD_BITS
    addresses = range(write_lanes << build.weights.address_bits)
    return Write.signature(address=addresses, data=streams.WORD_BITS)


class WeightFifos(Block):
    """Pairs each input with its weight for every lane. One input per cycle.

    A fill copies the group's first `layer.held` words into the FIFOs, in order. Every window then
    replays them, and steps over those of its zeros. Other weights come from the weight memory,
    whose larger banks cost several times as much to read. With `layer.half_idle`, the upper half of
    the lanes gets zeros, and its FIFOs rest.

    Latency 2, or 4 in a `dsp` build. `move` must be valid with a window's last input. `closed`
    pulses two cycles before that input leaves, or one in a `dsp` build, whose lanes take a cycle
    more. `loading` is high until a word of `load` is in the memory.
    """

    start: Signal
    layer: data.View
    i: Picked
    move: Signal
    o: Operands
    closed: Signal
    load: Write
    loading: Signal
    memory_read: Signal

    def __init__(self, build: NeueBuild) -> None:
        self._build = build
        # An FPGA needs a register before the weight memory, and one after it.
        self._slices = int(build.dsp)
        self._latency = 2 + 2 * self._slices
        super().__init__(
            {
                "start": In(1),
                "layer": In(pass_shape(build)),
                "i": In(PICKED),
                "move": In(Move),
                "o": Out(operands(build.lanes)),
                "closed": Out(1),
                "load": In(weight_writes(build)),
                "loading": Out(1),
                "memory_read": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        layer, i = self.layer, self.i
        # Every fourth place in a row of pixels has no weight.
        gaps = Mux(layer.pixels & ~layer.channelwise & ~i.fill, i.index.shift_right(HALF_BITS), 0)
        number = named(m, "weight_number", (i.index - gaps)[: len(i.index)])
        is_held = named(m, "is_held", number < layer.held)
        fetching = named(m, "fetching", i.valid & (is_held == i.fill))
        fetched, memory_active = self._read_memory(m, fetching, number)
        weights, fifos_active = self._replay(m, i.valid & is_held, number, fetched)

        inputs = Pipeline(m, "inputs", i.valid & ~i.fill, value=i.value)
        for _ in range(self._latency - 1):
            inputs.stage()
        m.d.comb += self.o.weights.eq(self._hold(m, weights, inputs.valid))
        inputs.stage(factor=factor(m, inputs["value"]))
        last = delayed(m, "last", i.valid & i.last, self._latency)
        lead = 1 if self._build.dsp else 2
        m.d.comb += [
            self.o.valid.eq(inputs.valid),
            self.o.value.eq(inputs["factor"]),
            self.o.last.eq(last[self._latency]),
            self.closed.eq(last[self._latency - lead]),
            self.active.eq(self.start | i.valid | inputs.busy | memory_active | fifos_active),
        ]
        return m

    def _read_memory(self, m: Module, fetching: Value, number: Value) -> tuple[Value, Value]:
        """The group's word `number`, in time for `_hold`; and whether a clock is needed."""
        layer, i, load = self.layer, self.i, self.load
        m.submodules.memory = memory = Banks(self._build.weights, lane_bits=streams.WORD_BITS)
        base = Signal.like(memory.addr, name="base")
        with m.If(self.start):
            m.d.sync += base.eq(layer.weights)
        with m.Elif(i.valid & i.last & (self.move == Move.GROUP)):
            m.d.sync += base.eq(base + layer.fan_in)

        # If the FIFOs hold the whole kernel, the banks' address lines rest between fills.
        offset = Mux(i.fill | (layer.held != layer.fan_in), number, 0)
        lane_bits = len(load.address) - len(memory.addr)
        access = Pipeline(
            m,
            "access",
            fetching | load.valid,
            address=Mux(load.valid, load.address[lane_bits:], base + offset)[: len(base)],
            write_lanes=Mux(load.valid, 1 << load.address[:lane_bits], 0),
            data=load.data,
        )
        for _ in range(self._slices):
            access.stage()
        reads = delayed(m, "reading", fetching, 2 * self._slices)
        m.d.comb += [
            memory.en.eq(access.valid),
            memory.we.eq(access["write_lanes"]),
            memory.addr.eq(access["address"]),
            memory.wdata.eq(access["data"].replicate(len(memory.we))),
            self.memory_read.eq(reads[self._slices]),
            self.loading.eq(load.valid | access.busy),
        ]
        fetched = held(m, "fetched", memory.rdata, reads[-1]) if self._slices else memory.rdata
        return fetched, self.loading | Cat(reads).any()

    def _replay(self, m: Module, used: Value, number: Value, fetched: Value) -> tuple[Value, Value]:
        """An input's weights, from the FIFOs if `used`; and whether a clock is needed.

        They are zeros at a start and in a reset.
        """
        store = self._build.weight_fifo
        slots = Pipeline(m, "slots", used, slot=number[: store.address_bits], fill=self.i.fill)
        for _ in range(2 * self._slices):
            slots.stage()
        # A fill's write comes a cycle later than a read would, when its word has been fetched.
        fills, reads = slots.valid & slots["fill"], slots.valid & ~slots["fill"]
        fills, writing = delayed(m, "writing", named(m, "fills", fills))
        reads, replaying = delayed(m, "replaying", named(m, "reads", reads))
        write_slot = held(m, "write_slot", slots["slot"], fills)
        slot = named(m, "slot", Mux(writing, write_slot, slots["slot"]))
        replayed = []
        for side, (name, in_use) in enumerate(self._sides.items()):
            m.submodules[f"{name}_fifos"] = fifos = Banks(store)
            m.d.comb += [
                fifos.en.eq((reads | writing) & in_use),
                fifos.we.eq(writing),
                fifos.addr.eq(slot),
                fifos.wdata.eq(fetched.word_select(side, store.width)),
            ]
            replayed.append(fifos.rdata)
        wanted = named(m, "wanted", ~(self.start | ResetSignal()))
        sources = (wanted & replaying, Cat(replayed)), (wanted & ~replaying, fetched)
        return named(m, "weights", one_of(sources)), slots.busy | writing

    @property
    def _sides(self) -> dict[str, Value]:
        """The two halves of the lanes, and whether each is in use."""
        return {"lower": Const(1), "upper": ~self.layer.half_idle}

    def _hold(self, m: Module, weights: Value, valid: Value) -> Value:
        """The lanes' register. Bits that a layer has no use for are cleared once, and rest."""
        low_bits, kept = NARROW_MAGNITUDE.bits, []
        wide_bits, count = WEIGHT.bits - 1 - low_bits, self._build.lanes // len(self._sides)
        for side, (name, in_use) in enumerate(self._sides.items()):
            lanes = [weights.word_select(side * count + n, WEIGHT.bits) for n in range(count)]
            loading = named(m, f"{name}_loading", self.start | valid & in_use)
            widening = loading & (self.start | ~self.layer.narrow)
            signs = follower(m, f"{name}_signs", Cat(weight[-1] for weight in lanes), loading)
            lows = follower(m, f"{name}_lows", Cat(weight[:low_bits] for weight in lanes), loading)
            highs = follower(
                m, f"{name}_highs", Cat(weight[low_bits:-1] for weight in lanes), widening
            )
            kept += [
                Cat(lows.word_select(n, low_bits), highs.word_select(n, wide_bits), signs[n])
                for n in range(count)
            ]
        return Cat(kept)
