"""A model of any kind."""

from lanner_model.models.falcon import FalconModel
from lanner_model.models.sapphire import SapphireModel
from lanner_model.models.system import SystemModel

Model = FalconModel | SapphireModel | SystemModel
