"""The paper's smoothing kernel and pooling patterns, as the integer tables that a model holds."""

import numpy as np
from numpy.typing import NDArray

from lanner_spec.sapphire.front_formats import MAX_REGION_WEIGHT, TAP, WEIGHT

PATTERNS = ("Rect", "S1", "S2", "S3", "S4", "1r8s", "2r8s")

_RINGS = {"S2": 2, "S4": 3, "1r8s": 1, "2r8s": 2}
_SAMPLES_PER_CELL = 12
# Every weight that is kept costs a memory read, and these add little.
_FAINT = 1 / 16

Floats = NDArray[np.float64]


def gaussian_kernel(sigma: float, size: int) -> NDArray[np.int64]:
    """A size × size Gaussian whose taps sum to one, or as near as the largest tap allows."""
    if not sigma > 0 or size < 1:
        raise ValueError("a Gaussian kernel needs a positive sigma and size")
    squares = (np.arange(size) - (size - 1) / 2) ** 2
    line = np.exp(-(squares - squares.min()) / (2 * sigma**2))
    one = TAP.one
    exact = np.outer(line, line) * one / line.sum() ** 2
    taps = np.floor(exact).astype(np.int64)
    # Largest remainders first; equal taps move together, which keeps the kernel symmetric.
    remainders = (exact - taps).round(9)
    for remainder in np.unique(remainders)[::-1]:
        group = remainders == remainder
        if taps.sum() + group.sum() <= one:
            taps += group
    if size % 2:
        taps[size // 2, size // 2] += one - taps.sum()
    return np.minimum(taps, one - 1)


def pooling_table(
    pattern: str, cells: int, *, grid: int = 4, rings: int | None = None, segments: int = 8
) -> NDArray[np.int64]:
    """Weights [region, cell row, cell column] of a pattern on a patch of cells × cells.

    Rect (boxes), S1 (bilinear) and S3 (Gaussian) have grid × grid regions. S2 (bilinear in radius
    and angle) and S4 (Gaussian) have a centre and `rings` rings of `segments` regions; 1r8s and
    2r8s are S4 with one and two rings. All regions have the same total weight, up to rounding.
    """
    if pattern not in PATTERNS:
        raise ValueError(f"unknown pooling pattern {pattern!r}; choose from {', '.join(PATTERNS)}")
    if min(cells, grid, segments, 1 if rings is None else rings) < 1:
        raise ValueError("a pooling pattern needs at least one cell, region, ring and segment")
    samples = cells * _SAMPLES_PER_CELL
    axis = (np.arange(samples) + 0.5) * 2 / samples - 1
    if pattern in _RINGS:
        shape = _polar_bilinear if pattern == "S2" else _polar_gaussian
        fine = shape(axis[None, :] + 1j * axis[:, None], rings or _RINGS[pattern], segments)
    else:
        fine = _square(pattern, axis, grid)
    coarse = fine.reshape(-1, cells, _SAMPLES_PER_CELL, cells, _SAMPLES_PER_CELL).sum((2, 4))
    coarse[coarse < _FAINT * coarse.max((1, 2), keepdims=True)] = 0
    coarse /= coarse.sum((1, 2), keepdims=True)
    rounding_room = np.count_nonzero(coarse, axis=(1, 2)).max() / 2
    total = min(WEIGHT.max / coarse.max(), MAX_REGION_WEIGHT - rounding_room)
    return np.floor((coarse * total).round(6) + 0.5).astype(np.int64)


def _tent(distance: Floats) -> Floats:
    return np.maximum(1 - np.abs(distance), 0)


def _square(pattern: str, axis: Floats, grid: int) -> Floats:
    distance = (axis + 1) * grid / 2 - (np.arange(grid)[:, None] + 0.5)
    profile = {
        "Rect": (np.abs(distance) < 0.5).astype(np.float64),
        "S1": _tent(distance),
        "S3": np.exp(-0.5 * (distance / 0.4) ** 2),
    }[pattern]
    return profile[:, None, :, None] * profile[None, :, None, :]


def _polar_bilinear(place: NDArray[np.complexfloating], rings: int, segments: int) -> Floats:
    radius = np.abs(place) * (rings + 0.5)
    turn = np.angle(place) / (2 * np.pi)
    sectors = [_tent(((turn - k / segments + 0.5) % 1 - 0.5) * segments) for k in range(segments)]
    around = [_tent(radius - ring) * sector for ring in range(1, rings + 1) for sector in sectors]
    return np.stack([_tent(radius), *around])


def _polar_gaussian(place: NDArray[np.complexfloating], rings: int, segments: int) -> Floats:
    step = 1 / (rings + 0.5)
    blobs = [(0j, 0.4 * step)]
    for ring in range(1, rings + 1):
        # Alternate rings turn by half a segment, and outer regions are wider, as in DAISY.
        turns = (np.arange(segments) + (ring - 1) % 2 / 2) / segments
        sigma = (0.3 + 0.1 * ring) * step
        blobs += [(centre, sigma) for centre in ring * step * np.exp(2j * np.pi * turns)]
    return np.stack([np.exp(-0.5 * (np.abs(place - at) / sigma) ** 2) for at, sigma in blobs])
