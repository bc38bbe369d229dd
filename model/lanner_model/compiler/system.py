"""A system model as one memory image: both cores' images, and the word that joins them."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from lanner_model.compiler import neue, sapphire
from lanner_model.models.system import SystemModel
from lanner_spec.errors import InputError
from lanner_spec.image import MemoryImage
from lanner_spec.system import NEUE_BIT, SETUP_BIT, SETUP_FIELDS, SystemBuild


def compile_model(model: SystemModel, build: SystemBuild) -> MemoryImage:
    """Raises InputError, naming the parameter to raise, if the model does not fit the build."""
    width, height = model.falcon.size
    if width * height > build.thumbnail_pixels:
        raise InputError(
            f"a thumbnail has {width * height} pixels; raise thumbnail_pixels, "
            f"which is {build.thumbnail_pixels}"
        )
    with _inside("sapphire"):
        detector = sapphire.compile_model(model.sapphire, build.sapphire)
    with _inside("neue"):
        tree = neue.compile_model(model.falcon, build.neue)

    values, setup = {"width": width, "height": height, "dropped": model.dropped}, 0
    for name, bits in reversed(SETUP_FIELDS.items()):
        setup = setup << bits | values[name]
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
