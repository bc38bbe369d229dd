"""`lanner report`."""

from typing import Annotated

from typer import Option

from lanner.cli import common, device
from lanner.cli.device import DEVICE
from lanner_model.cost.device import Device
from lanner_spec.errors import CheckError


@common.app.command()
def report(
    model: common.ModelArgument,
    data: common.DataArgument,
    output: common.OutputOption,
    verify: Annotated[
        int | None,
        Option(min=0, metavar="N", help="Images to check in RTL: 20 for a tree, or 4 frames."),
    ] = None,
    fps: Annotated[float, Option(help="The frame rate, for average power.")] = DEVICE.fps,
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
    """Write one HTML page of results on test data."""
    from lanner.api.report import report
    from lanner.cli.views.console import say

    choice = common.build_choice(build, config, settings)
    lens = device.camera_of(camera, camera_format, pixel_mhz)
    with common.progress_display() as progress:
        result = report(
            model,
            common.source(data, bit_depth, fit),
            output,
            verify_images=verify,
            device=Device(sensor_mj, encoder_mj, radio_mj, battery_mah, fps, lens, off_leakage),
            build=choice,
            progress=progress,
        )
    common.emit(result, as_json, lambda done: say(f"Wrote {done.path}"))
    if result.failure:
        raise CheckError(result.failure)
