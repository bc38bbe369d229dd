"""`lanner filter`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from lanner.cli import common, device, threshold, video
from lanner.cli.device import DEVICE
from lanner_model.cost.device import Device
from lanner_spec.camera import ChangeGate


@common.app.command("filter")
def command(
    model: common.ModelArgument,
    recording: Annotated[
        Path, Argument(metavar="VIDEO", help="A video file, or a folder of frames.")
    ],
    output: common.OutputOption,
    fps: Annotated[float | None, Option(help="Examine only this many frames a second.")] = None,
    source_fps: video.SourceFps = None,
    positive: video.Positive = None,
    skip_unchanged: video.SkipUnchanged = False,
    gate_threshold: video.GateThreshold = ChangeGate.threshold,
    gate_refresh: video.GateRefresh = ChangeGate.refresh,
    labels: video.Labels = None,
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
    """Keep the frames of a video that a model passes.

    It also estimates the core's power and the camera's battery life.
    """
    from lanner.api.filter import filter_video
    from lanner.cli.views.filter import show_filtering

    gate = video.gate_of(skip_unchanged, gate_threshold, gate_refresh)
    lens = device.camera_of(camera, camera_format, pixel_mhz)
    whole = Device(sensor_mj, encoder_mj, radio_mj, battery_mah, DEVICE.fps, lens, off_leakage)
    with common.progress_display() as progress:
        result = filter_video(
            model,
            recording,
            output,
            fps=fps,
            source_fps=source_fps,
            positive=threshold.one_label(positive),
            skip_unchanged=gate,
            labels=labels,
            rtl=rtl,
            bit_depth=bit_depth,
            fit=fit,
            device=whole,
            build=common.build_choice(build, config, settings),
            progress=progress,
        )
    video.warn(result.warnings)
    common.emit(result, as_json, show_filtering)
