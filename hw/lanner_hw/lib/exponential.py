"""2^−x from a table of one octave and a shift."""

from amaranth import Array, Const, Value

from lanner_hw.lib.pipeline import Pipeline


def pipeline_exponential(
    pipeline: Pipeline, exponent: str, power: str, octave: list[int], *, deep: bool = True
) -> None:
    """Add the stage, or if `deep` the two, that turn the value x named `exponent` into `power`.

    power = ⌊octave[x mod n] / 2^⌊x / n⌋⌋, where the table's length n is a power of two.
    """
    fraction = len(octave).bit_length() - 1
    width = max(octave).bit_length()
    x = pipeline[exponent]
    entry = Value.cast(Array(Const(value, width) for value in octave)[x[:fraction]])
    pipeline.stage_if(deep, octave_entry=entry, octave_count=x[fraction:])
    pipeline.stage(**{power: pipeline["octave_entry"] >> pipeline["octave_count"]})
