"""A level of the pyramid, and the 3×3 Gabor filters on it."""

from collections.abc import Iterable, Iterator

import numpy as np

from lanner_model.golden.features.colour import Plane


def shrink(plane: Plane, level: int) -> Plane:
    """The floor of the mean of each block of 2**level × 2**level pixels."""
    for _ in range(level):
        plane = plane[::2] + plane[1::2]
        plane = plane[:, ::2] + plane[:, 1::2]
    return plane >> 2 * level if level else plane


def responses(plane: Plane, orientations: Iterable[int], *, even: bool) -> Iterator[list[Plane]]:
    """Per orientation, the odd response and, if asked, the even one. Borders repeat."""
    rows, columns, count = plane.shape
    p = np.empty((rows + 2, columns + 2, count), np.int16)
    p[1:-1, 1:-1] = plane
    p[0, 1:-1], p[-1, 1:-1] = plane[0], plane[-1]
    p[:, 0], p[:, -1] = p[:, 1], p[:, -2]
    nw, n, ne, w, c, e, sw, s, se = (
        p[y : y + rows, x : x + columns] for y in range(3) for x in range(3)
    )
    for orientation in orientations:
        if orientation == 0:
            smooth = p[:-2] + 2 * p[1:-1] + p[2:]
            yield _axis(smooth[:, :-2], smooth[:, 1:-1], smooth[:, 2:], even)
        elif orientation == 2:
            smooth = p[:, :-2] + 2 * p[:, 1:-1] + p[:, 2:]
            yield _axis(smooth[:-2], smooth[1:-1], smooth[2:], even)
        elif orientation == 1:
            yield _diagonal((nw, n + w, c, e + s, se), (ne, sw), even)
        else:
            yield _diagonal((ne, n + e, c, w + s, sw), (nw, se), even)


def _axis(before: Plane, centre: Plane, after: Plane, even: bool) -> list[Plane]:
    pair = [after - before]
    if even:
        pair.append((centre + centre - before - after) >> 1)
    return pair


def _diagonal(along: tuple[Plane, ...], across: tuple[Plane, Plane], even: bool) -> list[Plane]:
    first, before, centre, after, last = along
    pair = [last - first + 2 * (after - before)]
    if even:
        ridge = 16 * centre + 4 * (across[0] + across[1])
        pair.append((ridge - 10 * (first + last) - before - after) >> 3)
    return pair
