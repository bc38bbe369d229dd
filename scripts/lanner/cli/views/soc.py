"""The results of `soc` and `bitstream`."""

from lanner.cli.views.console import say, show_table
from lanner.results.soc import Bitstream, SocRun


def show_soc(result: SocRun) -> None:
    show_table(
        f"{result.core} beside a VexRiscv, with {result.input} input",
        ["Image", "Firmware", "Golden model"],
        [[frame.image, frame.label or "-", frame.expected] for frame in result.frames],
    )
    say(f"Build {result.build}.")
    say(f"{result.cycles:,} cycles. After start-up the processor slept {result.asleep_share:.1%}.")
    if result.failure:
        say(f"FAIL: {result.failure}")
    else:
        say(f"PASS: {len(result.frames)} frames; every label and score is the golden model's")


def show_bitstream(result: Bitstream) -> None:
    show_table(
        f"{result.core} beside a VexRiscv, on the {result.board}",
        [],
        [
            ["Build", result.build],
            ["Clock", f"{result.clock_mhz:g} MHz, met; the limit is {result.fmax_mhz:.1f} MHz"],
            ["LUTs", f"{result.luts:,}"],
            ["DSP blocks", result.dsps],
            ["Block RAMs", result.brams],
        ],
    )
    say(f"Wrote {result.path}; load it with `openFPGALoader --board ulx3s`.")
    say("This design has not run on a board: it is only simulated, placed and routed.")
