"""A system model as one memory image: both cores' images, and the word that joins them."""

import numpy as np

from lanner_model.compiler import neue, sapphire
from lanner_model.models.system import SystemModel
from lanner_spec.bits import pack_fields, power_of_two
from lanner_spec.image import MemoryImage
from lanner_spec.system import NEUE_BIT, SETUP_BIT, SETUP_FIELDS, SystemBuild


def compile_model(model: SystemModel, build: SystemBuild) -> MemoryImage:
    """Raises Misfit if the model does not fit the build."""
    width, height = model.falcon.size
    build.require(_needs(model))
    detector = sapphire.compile_model(model.sapphire, build.sapphire)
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


def enlarge(model: SystemModel, build: SystemBuild) -> SystemBuild:
    """`build`, raised no further than `model` needs."""
    inner = {
        "sapphire": sapphire.enlarge(model.sapphire, build.sapphire).engine_parameters,
        "neue": neue.enlarge(model.falcon, build.neue).engine_parameters,
    }
    return build.changed(inner | build.lacks(_needs(model)))


def _needs(model: SystemModel) -> dict[str, int]:
    width, height = model.falcon.size
    return {"thumbnail_pixels": power_of_two(width * height)}
