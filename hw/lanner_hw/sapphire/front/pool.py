"""The S-block's second half: the lanes that pool a patch from the ring of cells."""

from collections.abc import Sequence

from amaranth import Array, EnableInserter, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2, exact_log2

from lanner_hw.lib.idioms import named
from lanner_hw.lib.pipeline import Pipeline
from lanner_hw.sapphire.front.cell_sums import HALF_CELL
from lanner_hw.sapphire.front.colour_sums import COLOUR_CELL
from lanner_hw.sapphire.front.patches import BAND_BITS, column_bits, patch_layout
from lanner_hw.sapphire.front.raster import count, setting_ports
from lanner_hw.sapphire.front.ring import Ring
from lanner_hw.sapphire.ports import Records
from lanner_hw.sapphire.ram_grid import RamGrid
from lanner_spec.sapphire import front_formats as f
from lanner_spec.sapphire.banks import Banks
from lanner_spec.sapphire.build import SapphireBuild
from lanner_spec.sapphire.front_load import ENTRY

#: A weighted sum. Those with `colour` are of luma, red and blue. `last` ends a patch.
SUM = data.StructLayout({"value": f.REGION_SUM.shape, "colour": 1, "last": 1, "frame_end": 1})

_ENTRY = data.StructLayout(dict(ENTRY))


def table_writes(build: SapphireBuild) -> wiring.Signature:
    return Records.signature(
        payload=data.StructLayout({"entry": _ENTRY, "index": ceil_log2(build.pooling_entries)})
    )


class Pool(wiring.Component):
    """For each region of the table, the weighted sums of a patch's cells.

    `cells` and `colours` fill the ring, and `table` writes the table. Each entry takes a cycle for
    every `s_lanes` bins, and cells outside the frame count as zero. The entries after
    `last_bin_entry` are a region of the colours, whose first sum stays behind as `samples`.

    The pipeline stands still while a region's sums go out, one a cycle, and for each write to the
    ring. It adds 3 cycles to a patch, or 8 with `deep_pipelines`. A patch is accepted with its
    last sum.
    """

    cells: Records
    colours: Records
    table: Records
    i: stream.Interface
    o: stream.Interface
    samples: Signal
    busy: Signal
    cells_across: Signal
    diagonals: Signal
    last_bin_entry: Signal
    last_entry: Signal
    active: Signal

    def __init__(self, build: SapphireBuild) -> None:
        self._lanes, self._deep, self._colour = build.s_lanes, build.deep_pipelines, build.colour
        self._ring, self._table = Ring(build), RamGrid(Banks.of(build).pooling)
        super().__init__(
            {
                "cells": In(Records.signature(payload=HALF_CELL)),
                "colours": In(Records.signature(payload=COLOUR_CELL)),
                "table": In(table_writes(build)),
                "i": In(stream.Signature(patch_layout(build))),
                "o": Out(stream.Signature(SUM)),
                "samples": Out(f.PATCH_SAMPLES.shape),
                "busy": Out(1),
                "cells_across": In(column_bits(build)),
                **setting_ports("diagonals", "last_bin_entry", "last_entry"),
                "active": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.ring = ring = self._ring
        m.submodules.table = self._table
        wiring.connect(m, wiring.flipped(self.cells), ring.cells)
        wiring.connect(m, wiring.flipped(self.colours), ring.colours)
        sending = Signal()
        advance = named(m, "advance", ~sending & ~ring.writing)
        # All that is clocked in `steps` stands still unless the pipeline advances.
        steps = Module()
        p = self._entries(m, steps, advance)
        self._read_cells(m, p, advance)
        self._sum_regions(m, p, named(m, "arriving", advance & p.valid), sending)
        m.submodules.steps = EnableInserter(advance)(steps)
        # The pipeline is empty by the time that its patch is accepted.
        m.d.comb += [
            ring.diagonals.eq(self.diagonals),
            self.busy.eq(self.i.valid & (self.o.ready | ~self.o.valid)),
            self.active.eq(self.busy | ring.writing | self.table.valid),
        ]
        return m

    def _entries(self, m: Module, steps: Module, advance: Value) -> Pipeline:
        """Walk the table once for each patch, giving each entry a step for each group of bins."""
        table, issued, colour = self._table, Signal(), Signal()
        issue = named(m, "issue", self.i.valid & ~self.i.payload.frame_end & ~issued)
        most, fewest = (max(bins // self._lanes, 1) for bins in (f.BINS, f.BINS // 2))
        last_group, at_end = Signal(), Signal()
        group = count(steps, "group", max(1, ceil_log2(most)), step=issue, restart=last_group)
        index = count(steps, "index", len(table.addr), step=issue & last_group, restart=at_end)
        write = self.table.valid
        m.d.comb += [
            last_group.eq(group == Mux(self.diagonals & ~colour, most - 1, fewest - 1)),
            at_end.eq(index == self.last_entry[: len(index)]),
            table.en.eq(write | (advance & issue & (group == 0))),
            table.we.eq(write),
            table.addr.eq(Mux(write, self.table.payload.index, index)),
            table.wdata.eq(self.table.payload.entry),
        ]
        if self._colour:
            with steps.If(issue & last_group):
                bins_end = index == self.last_bin_entry[: len(index)]
                steps.d.sync += colour.eq((colour | bins_end) & ~at_end)
        with m.If(advance & issue & last_group & at_end):
            m.d.sync += issued.eq(1)
        with m.Elif(self.i.ready):
            m.d.sync += issued.eq(0)

        p = Pipeline(steps, "entries", issue)
        p.stage(group=group, last_group=last_group, final=at_end, colour=colour)
        entry = data.View(_ENTRY, table.rdata)
        region_end = (entry.last | p["final"]) & p["last_group"]
        fields = {name: entry[name] for name in ("weight", "column", "row")}
        p.stage_if(self._deep, **fields, region_end=region_end)
        return p

    def _read_cells(self, m: Module, p: Pipeline, advance: Value) -> None:
        """Read each entry's cell, and add the stages that give each lane's product."""
        ring, patch, deep = self._ring, self.i.payload, self._deep
        bits = len(ring.address)
        p.stage_if(deep, column=patch.column + p["column"], row=patch.row + p["row"])
        column, row = p["column"], p["row"]
        p.stage_if(
            deep,
            inside=(column >= 0) & (column < self.cells_across) & (row >= 0) & (row < patch.rows),
            row_offset=(row[: BAND_BITS - 1] * self.cells_across)[:bits],
            column_address=(patch.oldest + column)[:bits],
        )
        p.stage_if(deep, address=(p["row_offset"] + p["column_address"])[:bits])
        m.d.comb += [
            ring.read.eq(advance & p.valid & p["inside"] & (p["group"] == 0)),
            ring.of_colour.eq(p["colour"]),
            ring.address.eq(p["address"]),
        ]
        p.stage()
        values = [ring.bins[number] for number in range(f.BINS)]
        for number, name in enumerate(COLOUR_CELL.members):
            values[number] = Mux(p["colour"], ring.colour[name], values[number])
        lanes = range(self._lanes)
        p.stage(**{f"value{k}": _pick(values[k :: self._lanes], p["group"]) for k in lanes})
        p.stage_if(deep, **{f"product{k}": p[f"value{k}"] * p["weight"] for k in lanes})

    def _sum_regions(self, m: Module, p: Pipeline, arriving: Value, sending: Signal) -> None:
        """Add each lane's product to its bin's sum, and send the sums when a region ends."""
        sums = [Signal(f.REGION_SUM.shape, name=f"sum{number}") for number in range(f.BINS)]
        index, region_sent = self._send(m, p, arriving & p["region_end"], sending)
        # One multiplexer for each lane serves both its adder and the output.
        lane_bits = exact_log2(self._lanes)
        group = named(m, "chosen_group", Mux(sending, index[lane_bits:], p["group"]))
        chosen = []
        for lane in range(self._lanes):
            own = sums[lane :: self._lanes]
            chosen.append(named(m, f"chosen{lane}", _pick(own, group)))
            total = named(m, f"total{lane}", chosen[-1] + p[f"product{lane}"])
            for number, kept in enumerate(own):
                with m.If(region_sent):
                    m.d.sync += kept.eq(0)
                with m.Elif(arriving & p["inside"] & (p["group"] == number)):
                    m.d.sync += kept.eq(total)
        with m.If(sending):
            m.d.comb += self.o.payload.value.eq(_pick(chosen, index[:lane_bits]))
            m.d.comb += self.samples.eq(sums[0])

    def _send(
        self, m: Module, p: Pipeline, region_end: Value, sending: Signal
    ) -> tuple[Signal, Signal]:
        """Offer a region's sums, or a frame's end. Returns the bin, and when the last is taken."""
        patch, out = self.i.payload, self.o.payload
        index, last_region, colour = Signal(range(f.BINS)), Signal(), Signal()
        most = Mux(self.diagonals & ~colour, f.BINS - 1, f.BINS // 2 - 1)
        last_bin = named(m, "last_bin", index == most)
        with m.If(region_end):
            m.d.sync += [sending.eq(1), last_region.eq(p["final"]), colour.eq(p["colour"])]
            m.d.sync += index.eq(p["colour"])
        with m.Elif(sending & self.o.ready):
            m.d.sync += [sending.eq(~last_bin), index.eq(index + 1)]
        m.d.comb += [
            self.o.valid.eq(sending | (self.i.valid & patch.frame_end)),
            self.i.ready.eq(self.o.ready & (out.last | patch.frame_end)),
            out.colour.eq(sending & colour),
            out.last.eq(sending & last_bin & last_region),
            out.frame_end.eq(patch.frame_end),
        ]
        return index, named(m, "region_sent", sending & self.o.ready & last_bin)


def _pick(values: Sequence[Value], index: Value) -> Value:
    return Value.cast(Array(values)[index]) if len(values) > 1 else values[0]
