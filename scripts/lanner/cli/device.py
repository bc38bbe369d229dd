"""Options that describe the camera round the core, for eq. 13 and 14."""

from typing import Annotated

from typer import Option

from lanner_model.cost.device import Device

DEVICE = Device()
"""The options' defaults."""

SensorMj = Annotated[float, Option("--sensor-mj", help="Energy to sense a frame.")]
EncoderMj = Annotated[float, Option("--encoder-mj", help="Energy to compress a frame.")]
RadioMj = Annotated[float, Option("--radio-mj", help="Energy to send a frame.")]
BatteryMah = Annotated[float, Option("--battery-mah", help="Battery capacity, at 3.7 V.")]
