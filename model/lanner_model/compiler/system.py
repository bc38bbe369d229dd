"""A system model as one memory image: both cores' images, and the word that joins them."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from lanner_model.compiler import neue, sapphire
from lanner_model.models.system import SystemModel
from lanner_spec.bits import pack_fields, power_of_two
from lanner_spec.errors import InputError
from lanner_spec.image import MemoryImage
from lanner_spec.system import NEUE_BIT, SETUP_BIT, SETUP_FIELDS, SystemBuild


def compile_model(model: SystemModel, build: SystemBuild) -> MemoryImage:
    """Raises InputError, naming the parameter to raise, if the model does not fit the build."""
    width, height = model.falcon.size
    build.require({"thumbnail_pixels": power_of_two(width * height)})
    with _inside("sapphire"):
        detector = sapphire.compile_model(model.sapphire, build.sapphire)
    with _inside("neue"):
        tree = neue.compile_model(model.falcon, build.neue)

    setup = pack_fields(SETUP_FIELDS, {"width": width, "height": height, "dropped": model.dropped})
    return MemoryImage(
        build=build,
        segments={
            1 << SETUP_BIT: np.array([setup], np.uint32),
            **detector.segments,
            **{1 << NEUE_BIT | address: words for address, words in tree.segments.items()},
        },
        # Both preset the frame size, and the detector's stands.
        registers={**tree.registers, **detector.registers},
        external=detector.external,
    )


@contextmanager
def _inside(core: str) -> Iterator[None]:
    try:
        yield
    except InputError as misfit:
        raise InputError(f"{misfit} (in a system, that name starts with `{core}.`)") from None
