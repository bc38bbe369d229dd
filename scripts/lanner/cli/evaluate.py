"""`lanner evaluate`."""

from typing import Annotated, Literal

from typer import Option

from lanner.cli import common, device
from lanner.cli.device import DEVICE
from lanner_model.cost.device import Device


@common.app.command()
def evaluate(
    model: common.ModelArgument,
    data: common.DataArgument,
    baselines: Annotated[
        bool, Option("--baselines", help="FALCON: train the flat baselines, and compare.")
    ] = False,
    delta: Annotated[float | None, Option(help="FALCON: use this δ, not the model's.")] = None,
    divergence: Annotated[
        Literal["margin", "spread"] | None,
        Option(case_sensitive=False, help="FALCON: use this divergence test, not the model's."),
    ] = None,
    sensor_mj: device.SensorMj = DEVICE.sensor_mj,
    encoder_mj: device.EncoderMj = DEVICE.encoder_mj,
    radio_mj: device.RadioMj = DEVICE.radio_mj,
    battery_mah: device.BatteryMah = DEVICE.battery_mah,
    fps: Annotated[
        float | None,
        Option(help="The frame rate, for average power and battery life; 10 by default."),
    ] = None,
    camera: device.CameraSize = None,
    camera_format: device.CameraFormat = None,
    pixel_mhz: device.PixelMhz = None,
    off_leakage: device.OffLeakage = DEVICE.off_leakage,
    sram: common.SramOption = None,
    bit_depth: common.BitDepthOption = None,
    fit: common.FitOption = None,
    build: common.BuildOption = None,
    config: common.ConfigOption = None,
    settings: common.SetOption = None,
    as_json: common.JsonOption = False,
) -> None:
    """Measure accuracy, cycles and energy on test data."""
    from lanner.api.evaluate import evaluate
    from lanner.cli.views.evaluate import show_evaluation

    rate, lens = (
        DEVICE.fps if fps is None else fps,
        device.camera_of(camera, camera_format, pixel_mhz),
    )
    whole = Device(sensor_mj, encoder_mj, radio_mj, battery_mah, rate, lens, off_leakage)
    with common.progress_display() as progress:
        result = evaluate(
            model,
            common.source(data, bit_depth, fit),
            baselines=baselines,
            delta=delta,
            divergence=divergence,
            device=None if fps is None and whole == DEVICE else whole,
            sram=sram or (),
            build=common.build_choice(build, config, settings),
            progress=progress,
        )
    common.emit(result, as_json, show_evaluation)
