"""`lanner filter`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from lanner.cli import common
from lanner.cli.device import DEVICE, BatteryMah, EncoderMj, RadioMj, SensorMj
from lanner_model.cost.device import Device


@common.app.command("filter")
def command(
    model: common.ModelArgument,
    video: Annotated[Path, Argument(metavar="VIDEO", help="A video file, or a folder of frames.")],
    output: common.OutputOption,
    fps: Annotated[float | None, Option(help="Examine only this many frames a second.")] = None,
    source_fps: Annotated[
        float | None, Option(help="VIDEO's frame rate: its own, or 30 for a folder.")
    ] = None,
    labels: Annotated[
        Path | None, Option(metavar="FILE.csv", help="The true events, to count those caught.")
    ] = None,
    rtl: Annotated[bool, Option("--rtl", help="Run the Verilog, under Verilator.")] = False,
    sensor_mj: SensorMj = DEVICE.sensor_mj,
    encoder_mj: EncoderMj = DEVICE.encoder_mj,
    radio_mj: RadioMj = DEVICE.radio_mj,
    battery_mah: BatteryMah = DEVICE.battery_mah,
    bit_depth: common.BitDepthOption = None,
    fit: common.FitOption = None,
    build: common.BuildOption = None,
    config: common.ConfigOption = None,
    settings: common.SetOption = None,
    as_json: common.JsonOption = False,
) -> None:
    """Keep the frames of a video that a SAPPHIRE or system model passes."""
    from lanner.api.filter import filter_video
    from lanner.cli.views.filter import show_filtering

    with common.progress_display() as progress:
        result = filter_video(
            model,
            video,
            output,
            fps=fps,
            source_fps=source_fps,
            labels=labels,
            rtl=rtl,
            bit_depth=bit_depth,
            fit=fit,
            device=Device(sensor_mj, encoder_mj, radio_mj, battery_mah),
            build=common.build_choice(build, config, settings),
            progress=progress,
        )
    for warning in result.warnings:
        print(f"lanner: warning: {warning}", file=sys.stderr)
    common.emit(result, as_json, show_filtering)
