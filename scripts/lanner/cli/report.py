"""`lanner report`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from lanner.cli import common, device, threshold, video
from lanner.cli.device import DEVICE
from lanner_model.cost.device import Device
from lanner_spec.camera import ChangeGate
from lanner_spec.errors import CheckError


@common.app.command()
def report(
    model: common.ModelArgument,
    data: Annotated[Path, Argument(metavar="DATA", help="Labelled images, or a video.")],
    output: common.OutputOption,
    verify: Annotated[
        int | None,
        Option(min=0, metavar="N", help="Images to check in RTL. Default: 20 for a tree, else 4."),
    ] = None,
    fps: Annotated[
        float | None, Option(help="The frame rate. Default: 10, or a video's own.")
    ] = None,
    source_fps: video.SourceFps = None,
    positive: video.Positive = None,
    skip_unchanged: video.SkipUnchanged = False,
    gate_threshold: video.GateThreshold = ChangeGate.threshold,
    gate_refresh: video.GateRefresh = ChangeGate.refresh,
    labels: video.Labels = None,
    camera: device.CameraSize = None,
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
    """Write an HTML page of results on test images or a video."""
    from lanner.api.report import is_video, report
    from lanner.cli.views.console import say
    from lanner.filtering.job import VideoSettings
    from lanner.results.filter import Filtering

    choice = common.build_choice(build, config, settings)
    lens = device.camera_of(camera, camera_format, pixel_mhz)
    gate = video.gate_of(skip_unchanged, gate_threshold, gate_refresh)
    playing = VideoSettings(None, source_fps, threshold.one_label(positive), gate, labels)
    is_played = is_video(data) or playing != VideoSettings()
    rate = DEVICE.fps if fps is None or is_played else fps
    with common.progress_display() as progress:
        result = report(
            model,
            common.source(data, bit_depth, fit),
            output,
            verify_images=verify,
            device=Device(sensor_mj, encoder_mj, radio_mj, battery_mah, rate, lens, off_leakage),
            video=replace(playing, fps=fps) if is_played else None,
            build=choice,
            progress=progress,
        )
    if isinstance(result.evaluation, Filtering):
        video.warn(result.evaluation.warnings)
    common.emit(result, as_json, lambda done: say(f"Wrote {done.path}"))
    if result.failure:
        raise CheckError(result.failure)
