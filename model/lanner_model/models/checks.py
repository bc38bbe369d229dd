"""Checks on what a model file holds. Each raises ValueError and names the field."""

import unicodedata

import numpy as np
from numpy.typing import DTypeLike


def check_class_name(name: str) -> None:
    """Names go to terminals and into files, so they hold no control code and no broken UTF-8."""
    if any(unicodedata.category(letter) in ("Cc", "Cs") for letter in name):
        raise ValueError(f"class name {name!r:.60} is not plain text")


def check_integer(name: str, value: object, low: int, high: int) -> None:
    if type(value) is not int or not low <= value <= high:
        raise ValueError(f"{name} must be an integer from {low} to {high}, not {value!r:.40}")


def check_array(
    name: str,
    array: object,
    dtype: DTypeLike,
    shape: tuple[int | None, ...],
    *,
    low: int | None = None,
    high: int | None = None,
) -> None:
    """`shape` has None for an axis of any length."""
    if not isinstance(array, np.ndarray) or array.dtype != dtype:
        raise ValueError(f"{name} must be an array of {np.dtype(dtype)}")
    if array.ndim != len(shape) or any(
        want not in (None, got) for want, got in zip(shape, array.shape, strict=True)
    ):
        wanted = ", ".join("any" if length is None else str(length) for length in shape)
        raise ValueError(f"{name} has the shape {array.shape}, not ({wanted})")
    if low is not None and (array < low).any():
        raise ValueError(f"{name} holds a value below {low}")
    if high is not None and (array > high).any():
        raise ValueError(f"{name} holds a value above {high}")
