"""The cores, by the names that users type."""

from lanner_spec.build import Build
from lanner_spec.errors import InputError
from lanner_spec.neue.build import NeueBuild
from lanner_spec.sapphire.build import SapphireBuild
from lanner_spec.system import SystemBuild

_BUILD_CLASSES: dict[str, type[Build]] = {
    each.core: each for each in (NeueBuild, SapphireBuild, SystemBuild)
}
CORES = tuple(_BUILD_CLASSES)


def build_class(core: str) -> type[Build]:
    """The class that holds the parameters of `core`."""
    if core not in _BUILD_CLASSES:
        raise InputError(f"there is no core {core!r}; choose {', '.join(CORES)}")
    return _BUILD_CLASSES[core]
