"""One frame of a DVP camera through a netlist, from its VSYNC until every domain is off again."""

from dataclasses import dataclass

import numpy as np

from lanner.synth.activity import Activity
from lanner.synth.asic import Mapped
from lanner.synth.blocks import Blocks
from lanner.synth.gate_model import SAMPLES, gate_model
from lanner.synth.power import dynamic_energy
from lanner.synth.tables import Floats
from lanner_model.cost.always_on import SWITCH_SHARE
from lanner_model.data import Pixels
from lanner_model.prices.sram import OFF_CHIP_PJ_PER_BYTE
from lanner_spec.camera import Camera, Source
from lanner_spec.errors import CheckError
from lanner_spec.image import MemoryImage
from lanner_spec.power import DOMAIN_PATHS
from lanner_spec.registers import shell_fields
from lanner_spec.streams import MEMORY_DATA_BITS
from lanner_tb.design import Design
from lanner_tb.host import Host
from lanner_tb.native import NativeTransport, build_native
from lanner_tb.transport import Words
from lanner_tb.verilate import FAST

_SETTLING_CYCLES = 300
_WAKING_CYCLES = 400
_HREF, _VSYNC, _PCLK = (1 << bit for bit in (8, 9, 10))
_TAPE = "tape.bin"

# In the gate model a clock's value is whether it pulses, so PCLK is high for one cycle at a time.
# The tape has two bytes for each cycle, and runs from the moment that the host awaits a result.
_PLAYER = """
  reg [10:0] pins = 0;
  integer tape = 0, high;
  assign {{dvp_pclk, dvp_vsync, dvp_href, dvp_data}} = pins;
  always @(posedge clk)
    if (rst) tape = 0;
    else if (tape != 0) begin
      high = $fgetc(tape);
      pins <= high < 0 ? 0 : high << 8 | $fgetc(tape);
    end else if (m_axis_tready) tape = $fopen("{tape}", "rb");
"""


@dataclass(frozen=True)
class GateFrame:
    """By domain, with `always_on` for the rest."""

    clock_mhz: float
    on_cycles: dict[str, float]
    logic_uj: dict[str, float]
    leakage_uw: dict[str, float]
    memory_uj: float
    sram_uw: float

    def average_uw(self, fps: float, off_leakage: float) -> float:
        total = fps * (sum(self.logic_uj.values()) + self.memory_uj)
        for name, cycles in self.on_cycles.items():
            on = fps * cycles / self.clock_mhz * 1e-6
            total += (1 + SWITCH_SHARE) * self.leakage_uw[name] * (on + off_leakage * (1 - on))
        return total + self.leakage_uw["always_on"] + self.sram_uw


def run_frame(
    mapped: Mapped, image: MemoryImage, camera: Camera, raw: Pixels, wanted: Words
) -> GateFrame:
    """Raises CheckError unless the netlist sends the packet that is `wanted`."""
    (mapped.folder / _TAPE).write_bytes(
        _tape(camera, raw, mapped.clock_mhz).astype(">u2").tobytes()
    )
    library = build_native(_with_player(mapped), [*FAST, "--unroll-count", "4"])
    with NativeTransport(library) as pins:
        pins.reset()
        host = Host(pins, image.build.core)
        host.fields = host.fields | shell_fields(image.build)
        host.load(image)
        host.set_all(camera.registers | {"camera.control.source": Source.DVP, "power.enable": 1})
        pins.idle(_SETTLING_CYCLES)
        began = pins.cycles
        (packet,) = pins.exchange(np.zeros(0, np.uint32), 1, host.timeout)
        pins.idle(_SETTLING_CYCLES)
        cycles = pins.cycles - began
    if packet.tolist() != wanted.tolist():
        raise CheckError(f"the netlist's answer is wrong behind {camera}")
    return _priced(mapped, Activity(mapped.netlist, mapped.wires, mapped.folder / SAMPLES), cycles)


def _tape(camera: Camera, raw: Pixels, clock_mhz: float) -> Words:
    """The pins in each cycle of the core's clock. HREF falls for one PCLK between lines."""
    lines = np.pad(raw.reshape(len(raw), -1).astype(np.uint32) | _HREF, ((0, 0), (0, 1))).ravel()
    period = camera.readout_seconds * clock_mhz * 1e6 / len(lines)
    lead = np.zeros(5 + round(_WAKING_CYCLES / period), np.uint32)
    lead[:2] = _VSYNC
    samples = np.concatenate([lead, lines])
    starts = np.round(np.arange(len(samples) + 1) * period).astype(int)
    tape = np.repeat(samples, np.diff(starts))
    tape[starts[1:] - 1] |= _PCLK
    return tape


def _with_player(mapped: Mapped) -> Design:
    files = gate_model(mapped.netlist, mapped.folder, "m_axis_tready") | {
        "rams.v": mapped.rams.models
    }
    top, ports = mapped.design.top, mapped.design.ports
    wires = {name: f"wire [{port.bits - 1}:0] {name}" for name, port in ports.items()}
    outer = ", ".join(
        f"{'input' if port.is_input else 'output'} {wires[name]}"
        for name, port in ports.items()
        if not name.startswith("dvp_")
    )
    lines = [
        f"module player({outer});",
        *(f"  {wires[name]};" for name in ports if name.startswith("dvp_")),
    ]
    lines += [_PLAYER.format(tape=mapped.folder / _TAPE), f"  {top} core(.*);", "endmodule"]
    return Design("player", files | {"player.v": "\n".join(lines)})


def _priced(mapped: Mapped, activity: Activity, cycles: int) -> GateFrame:
    netlist, blocks, domains = mapped.netlist, Blocks(mapped.netlist), mapped.design.power_domains

    def by_domain(values: Floats) -> dict[str, float]:
        totals = dict.fromkeys(["always_on", *domains], 0.0)
        for path, value in blocks.by_instance(values).items():
            inside = [name for name in domains if f"{path}.".startswith(f"{DOMAIN_PATHS[name]}.")]
            # Mapping is flat, and leaves at the top the shell's logic that feeds several places.
            rest = "always_on" if path else "input"
            totals[inside[-1] if inside else rest] += value
        return totals

    banks = [macro.cell.bank for macro in netlist.macros]
    memory_pj = activity.reads @ [bank.read_pj for bank in banks]
    memory_pj += activity.writes @ [bank.write_pj for bank in banks]
    memory_pj += activity.memory_beats * MEMORY_DATA_BITS / 8 * OFF_CHIP_PJ_PER_BYTE
    switches = {name: netlist.outputs[f"{name}_power_on"][0] for name in domains}
    return GateFrame(
        clock_mhz=mapped.clock_mhz,
        on_cycles={name: float(activity.high[net]) * cycles for name, net in switches.items()},
        logic_uj=by_domain(dynamic_energy(activity).total * cycles * 1e-9),
        leakage_uw=by_domain(1000 * netlist.leakage_mw),
        memory_uj=float(memory_pj) * cycles * 1e-6,
        sram_uw=1000 * sum(bank.leakage_mw for bank in banks),
    )
