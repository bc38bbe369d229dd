"""The system's stages against floating point."""

import numpy as np
from numpy.typing import NDArray

from lanner_model.golden import system as golden
from lanner_model.models.system import SystemModel
from lanner_model.reference import falcon, sapphire


def downscale(image: NDArray[np.uint8], size: tuple[int, int]) -> NDArray[np.float64]:
    """[H, W, 3] at `size`, by a box filter. A centre on a border belongs to the earlier box."""

    def weights(large: int, small: int) -> NDArray[np.float64]:
        box = np.ceil((np.arange(large) + 0.5) * small / large) - 1
        inside = box == np.arange(small)[:, None]
        return inside / inside.sum(1, keepdims=True)

    planes = image.transpose(2, 0, 1).astype(np.float64)
    rows, columns = weights(image.shape[0], size[1]), weights(image.shape[1], size[0])
    return (rows @ planes @ columns.T).transpose(1, 2, 0)


def stage_errors(model: SystemModel, images: NDArray[np.uint8]) -> dict[str, float]:
    """Each stage's largest error, as a share of full scale. The tree runs on every thumbnail."""
    thumbnails = golden.downscale(images, model.falcon.size)
    exact = np.array([downscale(image, model.falcon.size) for image in images])
    detector = sapphire.stage_errors(model.sapphire, images)
    tree = falcon.stage_errors(model.falcon, thumbnails)
    return (
        {f"sapphire.{name}": error for name, error in detector.items()}
        | {"thumbnail": float(np.abs(thumbnails - exact).max() / 255)}
        | {f"neue.{name}": error for name, error in tree.items()}
    )
