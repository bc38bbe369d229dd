"""The stages of a detector that follow from its settings, with no data."""

from pydantic import ValidationError

from lanner_model.models.sapphire import Normalisation
from lanner_model.train.sapphire.settings import FeatureSettings
from lanner_spec.errors import InputError
from lanner_spec.sapphire import formats as f
from lanner_spec.sapphire.front import FrontConfig

MAX_FRAMES = 10_000  # The kernel matrix and its copies take 16 bytes for each pair of frames.
LEAST_EMBEDDING = 8  # Three colours and the position leave three principal components.
_SMALLEST, _LARGEST = 0.001, 1000  # Of the smoothing and the clip level.


def design(settings: FeatureSettings) -> tuple[FrontConfig, Normalisation]:
    """The stages that need no data. Settings that no model can hold raise `InputError`."""
    for name, value in (("smoothing", settings.smoothing), ("clip", settings.clip)):
        if not _SMALLEST <= value <= _LARGEST:
            raise InputError(f"{name} must be {_SMALLEST} to {_LARGEST}, not {value}")
    try:
        front = FrontConfig.design(
            colour=settings.colour,
            scale=settings.scale,
            threshold=settings.corner_threshold,
            tile=settings.tile,
            max_points=settings.max_points,
            sigma=settings.smoothing,
            kernel_size=settings.smoothing_size,
            transform=settings.transform,
            pattern=settings.pattern,
            patch=settings.patch,
            cell=settings.cell,
            grid=settings.grid,
            patch_colour=settings.patch_colour,
        )
        front.scaled_size(settings.size)
        normalisation = Normalisation.design(
            front.dimensions,
            clip=settings.clip,
            passes=settings.passes,
            position=settings.position is not False,
            root=settings.root,
        )
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{first['loc'][0]} is {first['input']}: {first['msg']}") from None
    except ValueError as error:
        raise InputError(str(error)) from None
    _check_embedding(settings.embedding, normalisation.length(front))
    most = most_components(settings, front, normalisation)
    if not 1 <= settings.components <= most:
        raise InputError(
            f"components must be 1 to {most} for descriptors of this length, "
            f"not {settings.components}"
        )
    if not 100 <= settings.max_frames <= MAX_FRAMES:
        raise InputError(f"max-frames must be 100 to {MAX_FRAMES:,}, not {settings.max_frames}")
    return front, normalisation


def most_components(
    settings: FeatureSettings, front: FrontConfig, normalisation: Normalisation
) -> int:
    """The most Gaussians that a model holds, for descriptors as the Fisher block gets them."""
    length = normalisation.length(front)
    return min(f.MAX_COMPONENTS, f.MAX_TERMS // min(settings.embedding or length, length))


def _check_embedding(outputs: int, inputs: int) -> None:
    step = f.DIMENSION_STEP
    most = min(f.MAX_DIMENSIONS, f.MAX_EMBEDDING_WEIGHTS // inputs // step * step)
    if outputs and outputs not in range(LEAST_EMBEDDING, most + 1, step):
        raise InputError(
            f"embedding must be 0, or a multiple of {step} from {LEAST_EMBEDDING} to {most}, "
            f"not {outputs}"
        )
