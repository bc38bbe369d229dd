"""The cores, by their build parameters."""

from lanner_hw.neue.engine import NeueEngine
from lanner_hw.sapphire.engine import SapphireEngine
from lanner_hw.shell.top import Top
from lanner_hw.system.engine import SystemEngine
from lanner_spec.build import Build
from lanner_spec.neue.build import NeueBuild
from lanner_spec.sapphire.build import SapphireBuild
from lanner_spec.system import SystemBuild


def make_core(build: Build) -> Top:
    """The core that `build` describes."""
    match build:
        case NeueBuild():
            return Top(NeueEngine(build))
        case SapphireBuild():
            return Top(SapphireEngine(build))
        case SystemBuild():
            return Top(SystemEngine(build))
    raise TypeError(f"no engine takes a {type(build).__name__}")
