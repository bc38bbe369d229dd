"""The S-block's second half: the ring of cells, and the lanes that pool a patch from it."""

from typing import Any

from amaranth import Array, Cat, EnableInserter, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2

from lanner_hw.lib.idioms import flow
from lanner_hw.lib.pipeline import Pipeline
from lanner_hw.sapphire.front.cell_sums import CELL
from lanner_hw.sapphire.front.lines import ram
from lanner_hw.sapphire.front.patches import BAND_BITS, GRID_BITS, patch_layout
from lanner_hw.sapphire.front.ports import DESCRIPTOR
from lanner_hw.sapphire.front.raster import count, setting_ports
from lanner_spec.sapphire import front_formats as f
from lanner_spec.sapphire.build import SapphireBuild
from lanner_spec.sapphire.front_banks import front_banks
from lanner_spec.sapphire.front_load import ENTRY

_ENTRY = data.StructLayout(dict(ENTRY))


def table_writes(build: SapphireBuild) -> wiring.Signature:
    return flow(
        payload=data.StructLayout({"entry": _ENTRY, "index": ceil_log2(build.pooling_entries)})
    )


class Pool(wiring.Component):
    """For each region of the table, the weighted sum of a patch's cells, rounded half up.

    `cells` fill the ring in order, and `table` writes the table. Each entry takes a cycle for every
    `s_lanes` bins, and cells outside the frame count as zero. The pipeline stands still while a
    region's sums go out, one a cycle, and for each write to the ring. A patch is accepted with its
    descriptor's last value; the pipeline adds 9 cycles to each.
    """

    cells: Any
    table: Any
    i: stream.Interface
    o: stream.Interface
    cells_across: Signal
    diagonals: Signal
    last_entry: Signal

    def __init__(self, build: SapphireBuild) -> None:
        self._lanes, self._banks = build.s_lanes, front_banks(build)
        super().__init__(
            {
                "cells": In(flow(payload=CELL)),
                "table": In(table_writes(build)),
                "i": In(stream.Signature(patch_layout(build))),
                "o": Out(stream.Signature(DESCRIPTOR)),
                "cells_across": In(GRID_BITS),
                **setting_ports("diagonals", "last_entry"),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        sending = Signal()
        advance = ~sending & ~self.cells.valid
        # All that is clocked in `steps` stands still unless the pipeline advances.
        steps = Module()
        p = self._entries(m, steps, advance)
        products = self._weigh(m, p, advance)
        m.submodules.steps = EnableInserter(advance)(steps)

        patch, out = self.i.payload, self.o.payload
        sent = sending & self.o.ready
        last_bin = Signal()
        index = count(m, "bin", ceil_log2(f.BINS), step=sent, restart=last_bin)
        m.d.comb += last_bin.eq(index == Mux(self.diagonals, f.BINS - 1, f.BINS // 2 - 1))
        final = Signal()
        with m.If(advance & p.valid & p["region_end"]):
            m.d.sync += [sending.eq(1), final.eq(p["final"])]
        with m.Elif(sent & last_bin):
            m.d.sync += sending.eq(0)

        sums = []
        for number in range(f.BINS):
            group, lane = divmod(number, self._lanes)
            half = 1 << (f.WEIGHT.bits - 1)
            total = Signal(f.POOLED.bits + f.WEIGHT.bits, init=half, name=f"sum_{number}")
            with m.If(sent & last_bin):
                m.d.sync += total.eq(half)
            with m.Elif(advance & p.valid & p["inside"] & (p["group"] == group)):
                m.d.sync += total.eq(total + products[lane])
            sums.append(total[f.WEIGHT.bits :])

        m.d.comb += [
            self.o.valid.eq(sending | (self.i.valid & patch.frame_end)),
            out.value.eq(Array(sums)[index]),
            out.last.eq(sending & last_bin & final),
            out.frame_end.eq(~sending),
            out.x.eq(patch.x),
            out.y.eq(patch.y),
            self.i.ready.eq(self.o.ready & (out.last | patch.frame_end)),
        ]
        with m.If(~sending):
            m.d.comb += [out.value.eq(0), out.x.eq(0), out.y.eq(0)]
        return m

    def _entries(self, m: Module, steps: Module, advance: Value) -> Pipeline:
        """Walk the table once for each patch, giving each entry a step for each group of bins."""
        m.submodules.table = table = ram(self._banks["pooling"])
        issued = Signal()
        issue = self.i.valid & ~self.i.payload.frame_end & ~issued
        groups = [max(bins // self._lanes, 1) for bins in (f.BINS, f.BINS // 2)]
        last_group, at_end = Signal(), Signal()
        group = count(steps, "group", max(1, ceil_log2(groups[0])), step=issue, restart=last_group)
        index = count(steps, "index", len(table.addr), step=issue & last_group, restart=at_end)
        write = self.table.valid
        m.d.comb += [
            last_group.eq(group == Mux(self.diagonals, groups[0] - 1, groups[1] - 1)),
            at_end.eq(index == self.last_entry),
            table.en.eq(write | (advance & issue & (group == 0))),
            table.we.eq(write),
            table.addr.eq(Mux(write, self.table.payload.index, index)),
            table.wdata.eq(self.table.payload.entry),
        ]
        with m.If(advance & issue & last_group & at_end):
            m.d.sync += issued.eq(1)
        with m.Elif(self.i.ready):
            m.d.sync += issued.eq(0)

        p = Pipeline(steps, "entries", issue)
        p.stage(group=group, last_group=last_group, final=at_end)
        entry = data.View(_ENTRY, table.rdata)
        region_end = (entry.last | p["final"]) & p["last_group"]
        p.stage(weight=entry.weight, column=entry.column, row=entry.row, region_end=region_end)
        return p

    def _weigh(self, m: Module, p: Pipeline, advance: Value) -> list[Value]:
        """Read each entry's cell, and return the lanes' products."""
        m.submodules.ring = ring = ram(self._banks["ring"])
        patch, bits = self.i.payload, len(ring.addr)
        p.stage(column=patch.column + p["column"], row=patch.row + p["row"])
        column, row = p["column"], p["row"]
        p.stage(
            inside=(column >= 0) & (column < self.cells_across) & (row >= 0) & (row < patch.rows),
            down=(row[: BAND_BITS - 1] * self.cells_across)[:bits],
            along=(patch.oldest + column)[:bits],
        )
        p.stage(address=(p["down"] + p["along"])[:bits])

        write = self.cells.valid
        newest = Signal(bits)
        with m.If(write):
            m.d.sync += newest.eq(newest + 1)
        m.d.comb += [
            ring.en.eq(write | (advance & p.valid & p["inside"] & (p["group"] == 0))),
            ring.we.eq(write),
            ring.addr.eq(Mux(write, newest, p["address"])),
            ring.wdata.eq(self.cells.payload),
        ]
        p.stage()
        cell = data.View(CELL, ring.rdata)
        lanes = range(self._lanes)
        picks = (Array(cell[n] for n in range(k, f.BINS, self._lanes))[p["group"]] for k in lanes)
        p.stage(bins=Cat(*picks))
        p.stage(
            **{f"product{k}": p["bins"].word_select(k, f.CELL.bits) * p["weight"] for k in lanes}
        )
        return [p[f"product{k}"] for k in lanes]
