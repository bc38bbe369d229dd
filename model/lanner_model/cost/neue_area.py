"""An estimate of NeuE's area at 45 nm, without synthesis."""

from lanner_spec.neue.build import WORD_BYTES, NeueBuild

LOGIC_UM2 = {"fixed": 46784.0, "lanes": 1078.3, "stored_bits": 5.6}
"""The area of one of each of `logic_terms`. bench.exploring fits it to synthesised blocks."""


def logic_terms(build: NeueBuild) -> dict[str, int]:
    """The counts that the logic grows with."""
    bits = sum(
        store.sides * store.depth * store.width
        for store in build.stores.values()
        if not store.banks
    )
    bits += build.input_fifo_depth * 8 * WORD_BYTES
    return {"fixed": 1, "lanes": build.lanes, "stored_bits": bits}


def logic_um2(build: NeueBuild) -> float:
    return sum(LOGIC_UM2[name] * count for name, count in logic_terms(build).items())


def ram_shapes(build: NeueBuild) -> list[tuple[int, int]]:
    return [
        (depth, store.width)
        for store in build.stores.values()
        for depth in store.banks * store.sides
    ]
