"""`lanner filter`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from lanner.cli import common, device, threshold
from lanner.cli.device import DEVICE
from lanner_model.cost.device import Device
from lanner_spec.camera import ChangeGate
from lanner_spec.errors import InputError


@common.app.command("filter")
def command(
    model: common.ModelArgument,
    video: Annotated[Path, Argument(metavar="VIDEO", help="A video file, or a folder of frames.")],
    output: common.OutputOption,
    fps: Annotated[float | None, Option(help="Examine only this many frames a second.")] = None,
    source_fps: Annotated[
        float | None, Option(help="VIDEO's frame rate: its own, or 30 for a folder.")
    ] = None,
    positive: Annotated[
        list[str] | None,
        Option(metavar="LABEL", help="What a tree that is no filter sends. Default: each change."),
    ] = None,
    skip_unchanged: Annotated[
        bool, Option("--skip-unchanged", help="Repeat the last answer while the scene is still.")
    ] = False,
    gate_threshold: Annotated[
        int, Option(metavar="LEVELS", help="The change in a cell's luma that counts.")
    ] = ChangeGate.threshold,
    gate_refresh: Annotated[
        int, Option(metavar="N", help="Compute at least one frame in so many.")
    ] = ChangeGate.refresh,
    labels: Annotated[
        Path | None, Option(metavar="FILE.csv", help="The true events, to count those caught.")
    ] = None,
    rtl: Annotated[bool, Option("--rtl", help="Run the Verilog, under Verilator.")] = False,
    camera: Annotated[
        str | None, Option(metavar="WxH", help="The camera to price. Default: VIDEO's size.")
    ] = None,
    camera_format: device.CameraFormat = None,
    pixel_mhz: device.PixelMhz = None,
    off_leakage: device.OffLeakage = DEVICE.off_leakage,
    sensor_mj: device.SensorMj = DEVICE.sensor_mj,
    encoder_mj: device.EncoderMj = DEVICE.encoder_mj,
    radio_mj: device.RadioMj = DEVICE.radio_mj,
    battery_mah: device.BatteryMah = DEVICE.battery_mah,
    bit_depth: common.BitDepthOption = None,
    fit: common.FitOption = None,
    build: common.BuildOption = None,
    config: common.ConfigOption = None,
    settings: common.SetOption = None,
    as_json: common.JsonOption = False,
) -> None:
    """Keep the frames of a video that a model passes, and estimate the power."""
    from lanner.api.filter import filter_video
    from lanner.cli.views.filter import show_filtering

    gate = ChangeGate(gate_threshold, gate_refresh)
    if gate != ChangeGate() and not skip_unchanged:
        raise InputError("--gate-threshold and --gate-refresh need --skip-unchanged")
    lens = device.camera_of(camera, camera_format, pixel_mhz)
    whole = Device(sensor_mj, encoder_mj, radio_mj, battery_mah, DEVICE.fps, lens, off_leakage)
    with common.progress_display() as progress:
        result = filter_video(
            model,
            video,
            output,
            fps=fps,
            source_fps=source_fps,
            positive=threshold.one_label(positive),
            skip_unchanged=skip_unchanged and gate,
            labels=labels,
            rtl=rtl,
            bit_depth=bit_depth,
            fit=fit,
            device=whole,
            build=common.build_choice(build, config, settings),
            progress=progress,
        )
    for warning in result.warnings:
        print(f"lanner: warning: {warning}", file=sys.stderr)
    common.emit(result, as_json, show_filtering)
