"""`lanner evaluate`."""

import importlib
from typing import Annotated, Any, Literal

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
    fps: device.Fps = DEVICE.fps,
    build: common.BuildOption = None,
    config: common.ConfigOption = None,
    settings: common.SetOption = None,
    as_json: common.JsonOption = False,
) -> None:
    """Measure accuracy, cycles and energy on test data."""
    from lanner.api.evaluate import evaluate

    camera = Device(sensor_mj, encoder_mj, radio_mj, battery_mah, fps)
    options: dict[str, Any] = {
        "baselines": baselines or None,
        "delta": delta,
        "divergence": divergence,
        "device": None if camera == DEVICE else camera,
    }
    given = {name: value for name, value in options.items() if value is not None}
    choice = common.build_choice(build, config, settings)
    with common.progress_display() as progress:
        result = evaluate(model, data, build=choice, progress=progress, **given)
    view = importlib.import_module(f"lanner.cli.views.{result.kind}")
    common.emit(result, as_json, view.show_evaluation)
