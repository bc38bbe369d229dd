"""The groups of options that the API's functions take."""

from lanner_model.cost.device import Device
from lanner_model.data import Source
from lanner_model.train.sapphire.settings import FeatureSettings, SvmSettings
from lanner_spec.camera import Camera, ChangeGate
from lanner_spec.config import BuildChoice

__all__ = [
    "BuildChoice",
    "Camera",
    "ChangeGate",
    "Device",
    "FeatureSettings",
    "Source",
    "SvmSettings",
]
