"""Keeps windows from closing faster than their sums can leave the lanes."""

from amaranth import Module, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.neue.shapes import TAG, Move, pass_shape
from lanner_spec.neue.build import NeueBuild


class Pacer(wiring.Component):
    """After `closing`, `draining` is high for `layer.spacing` cycles, not counting any `paused`.

    `move` and `tail` are those that `tag` had when the last window closed.
    """

    layer: data.View
    tag: data.View
    closing: Signal
    paused: Signal
    draining: Signal
    move: Signal
    tail: Signal

    def __init__(self, build: NeueBuild) -> None:
        super().__init__(
            {
                "layer": In(pass_shape(build)),
                "tag": In(TAG),
                "closing": In(1),
                "paused": In(1),
                "draining": Out(1),
                "move": Out(Move),
                "tail": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        cycles_left = Signal(len(self.layer.spacing))
        with m.If(self.closing):
            m.d.sync += [
                cycles_left.eq(self.layer.spacing),
                self.draining.eq(self.tag.move != Move.END),
                self.move.eq(self.tag.move),
                self.tail.eq(self.tag.tail),
            ]
        with m.Elif(self.draining & ~self.paused):
            m.d.sync += [cycles_left.eq(cycles_left - 1), self.draining.eq(cycles_left != 1)]
        return m
