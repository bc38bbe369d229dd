"""The S-block's second half: the ring of cells, and the lanes that pool a patch from it."""

from amaranth import Array, Cat, EnableInserter, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2

from lanner_hw.lib.idioms import named
from lanner_hw.lib.pipeline import Pipeline
from lanner_hw.sapphire.front.cell_sums import CELL
from lanner_hw.sapphire.front.patches import BAND_BITS, GRID_BITS, patch_layout
from lanner_hw.sapphire.front.ports import DESCRIPTOR
from lanner_hw.sapphire.front.raster import count, setting_ports
from lanner_hw.sapphire.ports import Records
from lanner_hw.sapphire.ram_grid import RamGrid
from lanner_spec.fixed import Q
from lanner_spec.sapphire import front_formats as f
from lanner_spec.sapphire.banks import Banks
from lanner_spec.sapphire.build import SapphireBuild
from lanner_spec.sapphire.front_load import ENTRY

_ENTRY = data.StructLayout(dict(ENTRY))
_SUM = Q(f.POOLED.bits + f.WEIGHT.frac, f.POOLED.frac + f.WEIGHT.frac)


def table_writes(build: SapphireBuild) -> wiring.Signature:
    return Records.signature(
        payload=data.StructLayout({"entry": _ENTRY, "index": ceil_log2(build.pooling_entries)})
    )


class Pool(wiring.Component):
    """For each region of the table, the weighted sum of a patch's cells, rounded half up.

    `cells` fill the ring in order, and `table` writes the table. Each entry takes a cycle for every
    `s_lanes` bins, and cells outside the frame count as zero. The pipeline stands still while a
    region's sums go out, one a cycle, and for each write to the ring. A patch is accepted with its
    descriptor's last value; the pipeline adds 8 cycles to each, or 9 with `deep_pipelines`.
    """

    cells: Records
    table: Records
    i: stream.Interface
    o: stream.Interface
    cells_across: Signal
    diagonals: Signal
    last_entry: Signal
    active: Signal

    def __init__(self, build: SapphireBuild) -> None:
        self._lanes, self._banks = build.s_lanes, Banks.of(build)
        self._deep = build.deep_pipelines
        super().__init__(
            {
                "cells": In(Records.signature(payload=CELL)),
                "table": In(table_writes(build)),
                "i": In(stream.Signature(patch_layout(build))),
                "o": Out(stream.Signature(DESCRIPTOR)),
                "cells_across": In(GRID_BITS),
                **setting_ports("diagonals", "last_entry"),
                "active": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        sending = Signal()
        advance = named(m, "advance", ~sending & ~self.cells.valid)
        # All that is clocked in `steps` stands still unless the pipeline advances.
        steps = Module()
        p = self._entries(m, steps, advance)
        products = self._weigh(m, p, advance)
        m.submodules.steps = EnableInserter(advance)(steps)

        arriving, region_sent = named(m, "arriving", advance & p.valid), Signal()
        last_region = Signal()
        with m.If(arriving & p["region_end"]):
            m.d.sync += [sending.eq(1), last_region.eq(p["final"])]
        with m.Elif(region_sent):
            m.d.sync += sending.eq(0)

        sums = []
        for number in range(f.BINS):
            group, lane = divmod(number, self._lanes)
            total = Signal(_SUM.shape, init=f.WEIGHT.one // 2, name=f"sum{number}")
            with m.If(region_sent):
                m.d.sync += total.eq(total.init)
            with m.Elif(arriving & p["inside"] & (p["group"] == group)):
                m.d.sync += total.eq(total + products[lane])
            sums.append(total[f.WEIGHT.frac :])
        m.d.comb += region_sent.eq(self._send(m, sums, sending, last_region))
        # The pipeline is empty by the time that its patch is accepted.
        m.d.comb += self.active.eq(self.i.valid | self.cells.valid | self.table.valid)
        return m

    def _send(self, m: Module, sums: list[Value], sending: Signal, last_region: Signal) -> Value:
        """Offer a region's sums in turn, or a frame's end. Returns whether its last is taken."""
        patch, out = self.i.payload, self.o.payload
        sent, last_bin = named(m, "sent", sending & self.o.ready), Signal()
        index = count(m, "bin_index", ceil_log2(f.BINS), step=sent, restart=last_bin)
        m.d.comb += [
            last_bin.eq(index == Mux(self.diagonals, f.BINS - 1, f.BINS // 2 - 1)),
            self.o.valid.eq(sending | (self.i.valid & patch.frame_end)),
            self.i.ready.eq(self.o.ready & (out.last | patch.frame_end)),
            out.frame_end.eq(~sending),
        ]
        with m.If(sending):
            m.d.comb += [
                out.value.eq(Array(sums)[index]),
                out.last.eq(last_bin & last_region),
                out.x.eq(patch.x),
                out.y.eq(patch.y),
            ]
        return sent & last_bin

    def _entries(self, m: Module, steps: Module, advance: Value) -> Pipeline:
        """Walk the table once for each patch, giving each entry a step for each group of bins."""
        m.submodules.table = table = RamGrid(self._banks.pooling)
        issued = Signal()
        issue = named(m, "issue", self.i.valid & ~self.i.payload.frame_end & ~issued)
        most, fewest = (max(bins // self._lanes, 1) for bins in (f.BINS, f.BINS // 2))
        last_group, at_end = Signal(), Signal()
        group = count(steps, "group", max(1, ceil_log2(most)), step=issue, restart=last_group)
        index = count(steps, "index", len(table.addr), step=issue & last_group, restart=at_end)
        write = self.table.valid
        m.d.comb += [
            last_group.eq(group == Mux(self.diagonals, most - 1, fewest - 1)),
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
        m.submodules.ring = ring = RamGrid(self._banks.ring)
        patch, bits = self.i.payload, len(ring.addr)
        p.stage(column=patch.column + p["column"], row=patch.row + p["row"])
        column, row = p["column"], p["row"]
        p.stage(
            inside=(column >= 0) & (column < self.cells_across) & (row >= 0) & (row < patch.rows),
            row_offset=(row[: BAND_BITS - 1] * self.cells_across)[:bits],
            column_address=(patch.oldest + column)[:bits],
        )
        p.stage(address=(p["row_offset"] + p["column_address"])[:bits])

        write = self.cells.valid
        tail = Signal(bits)
        with m.If(write):
            m.d.sync += tail.eq(tail + 1)
        m.d.comb += [
            ring.en.eq(write | (advance & p.valid & p["inside"] & (p["group"] == 0))),
            ring.we.eq(write),
            ring.addr.eq(Mux(write, tail, p["address"])),
            ring.wdata.eq(self.cells.payload),
        ]
        p.stage()
        cell = data.View(CELL, ring.rdata)
        lanes = range(self._lanes)
        picks = (Array(cell[n] for n in range(k, f.BINS, self._lanes))[p["group"]] for k in lanes)
        p.stage(bins=Cat(*picks))
        p.stage_if(
            self._deep,
            **{f"product{k}": p["bins"].word_select(k, f.CELL.bits) * p["weight"] for k in lanes},
        )
        return [p[f"product{k}"] for k in lanes]
