"""The FPGAs that `lanner synth` places and routes for."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Device:
    family: str
    """As in `--target` and in the name of its nextpnr."""
    name: str
    build: str
    """The named build that is made for it."""
    advice: str | None = None
    """What to try first if a design does not fit, where that is not `build`."""
    clock_mhz: float
    synthesis: str
    """Yosys's command."""
    part: tuple[str, ...]
    """nextpnr's options."""
    placer: tuple[str, ...] = ()
    """More of them, which make it weigh the slowest paths more."""
    out_of_context: bool
    """Whether nextpnr can place a block whose ports have no pins."""
    ram_kib: int
    """In all of its RAM blocks."""
    luts: str
    dsps: str
    brams: str
    sprams: str | None = None
    """These four are nextpnr's names for its resources."""
    flip_flops: str
    """How Yosys's names for them start."""

    @property
    def package(self) -> str:
        """The Python package of its tools."""
        return f"yowasp-nextpnr-{self.family}"


ECP5 = Device(
    family="ecp5",
    name="LFE5U-85F-8",
    build="ecp5",
    clock_mhz=100,
    synthesis="synth_ecp5",
    part=("--85k", "--speed", "8", "--package", "CABGA756"),
    placer=("--placer-heap-timingweight", "30", "--placer-heap-critexp", "4"),
    out_of_context=True,
    ram_kib=468,
    luts="TRELLIS_COMB",
    dsps="MULT18X18D",
    brams="DP16KD",
    flip_flops="TRELLIS_FF",
)
ICE40 = Device(
    family="ice40",
    name="iCE40UP5K-SG48",
    build="tiny",
    clock_mhz=24,  # half of its own oscillator's
    synthesis="synth_ice40 -device u -dsp -spram",
    part=("--up5k", "--package", "sg48"),
    out_of_context=False,
    ram_kib=143,
    luts="ICESTORM_LC",
    dsps="ICESTORM_DSP",
    brams="ICESTORM_RAM",
    sprams="ICESTORM_SPRAM",
    flip_flops="SB_DFF",
)
XILINX_SYNTHESIS = "synth_xilinx -family xc7 -flatten -noiopad -noclkbuf"
