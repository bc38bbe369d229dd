"""The `--clock` option, for any target."""

from lanner_spec.errors import InputError


def checked_clock(clock_mhz: float | None, default: float) -> float:
    """The clock to aim for."""
    if clock_mhz is not None and not 1 <= clock_mhz <= 10_000:
        raise InputError(f"--clock {clock_mhz:g}: expected 1 to 10000 MHz")
    return clock_mhz or default
