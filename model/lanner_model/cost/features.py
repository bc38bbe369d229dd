"""The feature unit's energy, from its event counts."""

from lanner_spec.neue.features import Feature, Size

# Picojoules per event. A window step includes the line buffer's read and write.
CYCLE_PJ = 0.5
READ_PJ = 1.5
WINDOW_PJ = 9.0
ADDITION_PJ = 0.2
OUTPUT_PJ = 2.5


def logic_pj(name: str, size: Size) -> float:
    """An estimate for one run: all but the image's reads, the result's writes and leakage."""
    events = Feature.parse(name).events(size)
    return (
        CYCLE_PJ * events.cycles
        + READ_PJ * events.pixel_reads
        + WINDOW_PJ * events.windows
        + ADDITION_PJ * events.additions
        + OUTPUT_PJ * events.outputs
    )
