"""`lanner synth`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from lanner.cli import common
from lanner_spec.errors import InputError


@common.app.command()
def synth(
    core: common.CoreArgument,
    target: Annotated[
        Literal["asic", "ecp5", "ice40", "xilinx"],
        Option(case_sensitive=False, help="A cell library, or a family of FPGAs."),
    ],
    output: common.OutputOption,
    liberty: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="The cell library, plain or gzipped. Repeat for each file."),
    ] = None,
    sram: common.SramOption = None,
    clock_gate: Annotated[
        str | None, Option(metavar="CELL", help="The library's clock gate; else its smallest.")
    ] = None,
    model: Annotated[
        str | None, Option(help="With --data: simulate the netlist, and report its power.")
    ] = None,
    data: Annotated[Path | None, Option(help="Test images for --model.")] = None,
    limit: Annotated[
        int | None, Option(min=1, help="Images to simulate; else 20, or two VGA frames.")
    ] = None,
    clock: Annotated[
        float | None,
        Option(
            metavar="MHZ",
            help="The clock to aim for; else the core's own, or one that is met.",
        ),
    ] = None,
    bit_depth: common.BitDepthOption = None,
    build: common.BuildOption = None,
    config: common.ConfigOption = None,
    settings: common.SetOption = None,
    as_json: common.JsonOption = False,
) -> None:
    """Synthesise a core, and report its area, clock and energy."""
    if target == "asic" and not liberty:
        raise InputError("--target asic needs a cell library: --liberty FILE")
    if target != "asic" and (liberty or sram or clock_gate or model or data or limit):
        raise InputError(
            "--liberty, --sram, --clock-gate, --model, --data and --limit are for ASICs"
        )
    if target == "xilinx" and clock is not None:
        raise InputError("--target xilinx only maps the core, so it takes no --clock")

    from lanner.api.synth import synth_asic
    from lanner.api.synth_fpga import synth_ecp5, synth_ice40, synth_xilinx
    from lanner.cli.views.synth import show_asic, show_fpga

    choice = common.build_choice(build, config, settings)
    if not liberty:
        with common.progress_display() as progress:
            if target == "xilinx":
                cells = synth_xilinx(core, output, build=choice, progress=progress)
            else:
                route = synth_ecp5 if target == "ecp5" else synth_ice40
                cells = route(core, output, clock_mhz=clock, build=choice, progress=progress)
        common.emit(cells, as_json, show_fpga)
        return
    with common.progress_display() as progress:
        result = synth_asic(
            core,
            output,
            liberty,
            sram=sram or (),
            clock_gate=clock_gate,
            model=model,
            data=common.source(data, bit_depth) if data else None,
            limit=limit,
            clock_mhz=clock,
            build=choice,
            progress=progress,
        )
    common.emit(result, as_json, show_asic)
