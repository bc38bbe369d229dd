"""Runs a block's bench with its clock stopped whenever it says that it is not active."""

from amaranth import Module
from amaranth.lib import wiring

from lanner_hw.lib.clocking import add_block
from lanner_tb import bench


class Gated(wiring.Component):
    def __init__(self, block):
        self._block = block
        super().__init__(block.signature)

    def elaborate(self, platform):
        m = Module()
        add_block(m, platform, "block", self._block, active=self._block.active)
        ours, its = (self.signature.flatten(each) for each in (self, self._block))
        for (_, member, outer), (_, _, inner) in zip(ours, its, strict=True):
            m.d.comb += inner.eq(outer) if member.flow == wiring.In else outer.eq(inner)
        return m


def run_gated(block, module, **options):
    bench.run_bench(Gated(block), module, **options)
