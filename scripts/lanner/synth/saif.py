"""Activity as a backward SAIF file, for other power tools."""

import re
from collections.abc import Iterable

import numpy as np

from lanner.synth.activity import Activity
from lanner.synth.netlist import Buses, bit_names

_PS_PER_NS = 1000


def saif(activity: Activity, cycles: int, period_ns: float) -> str:
    """The time high and the transitions, glitches included, of each port and each cell's pins.

    Pins are written as the nets of their instance, the only form that OpenSTA annotates.
    """
    netlist, duration = activity.netlist, round(cycles * period_ns * _PS_PER_NS)
    highs = np.rint(activity.high * duration).clip(0, duration).astype(np.int64).tolist()
    toggles = np.rint((activity.toggles + activity.glitches) * cycles).astype(np.int64).tolist()

    def entries(pins: Iterable[tuple[str, int]]) -> str:
        lines = [
            f"({_escaped(pin)} (T0 {duration - highs[net]}) (T1 {highs[net]}) (TX 0) "
            f"(TC {toggles[net]}))"
            for pin, net in pins
        ]
        return "(NET\n  " + "\n  ".join(lines) + ")"

    lines = [
        '(SAIFILE (SAIFVERSION "2.0") (DIRECTION "backward") (PROGRAM_NAME "Lanner")',
        f"(DIVIDER /) (TIMESCALE 1 ps) (DURATION {duration})",
        f"(INSTANCE {netlist.top} {entries(_bits(netlist.inputs | netlist.outputs))}",
    ]
    for k, name in enumerate(netlist.names):
        cell = netlist.cell(k)
        pins = [
            *zip(cell.inputs, netlist.reads[k].tolist(), strict=False),
            *zip(cell.outputs, netlist.drives[k].tolist(), strict=False),
        ]
        lines.append(f"(INSTANCE {_escaped(name)} {entries(pins)})")
    for macro in netlist.macros:
        pins = _bits(macro.inputs | macro.outputs)
        lines.append(f"(INSTANCE {_escaped(macro.name)} {entries(pins)})")
    return "\n".join([*lines, "))", ""])


def _bits(buses: Buses) -> list[tuple[str, int]]:
    return [
        pair
        for name, nets in buses.items()
        for pair in zip(bit_names(name, nets), nets, strict=True)
    ]


def _escaped(name: str) -> str:
    return re.sub(r"[][]", r"\\\g<0>", name)
