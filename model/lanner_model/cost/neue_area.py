"""An estimate of NeuE's area at 45 nm, without synthesis."""

from lanner_spec.neue.build import WORD_BYTES, NeueBuild

LOGIC_UM2 = {"fixed": 46784.0, "lanes": 1078.3, "stored_bits": 5.6}
"""The area of one of each of `logic_terms`. bench.exploring fits it to synthesised blocks."""
_SERIAL_UM2 = {"fixed": 18_400, "lanes": 1_300}
"""The same for a serial build with no feature unit, from the blocks of `tiny`."""
_FEATURE_UNIT_UM2 = 12_400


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
    features = _FEATURE_UNIT_UM2 if build.feature_slots else 0
    if build.serial:
        return _SERIAL_UM2["fixed"] + _SERIAL_UM2["lanes"] * build.lanes + features
    whole = sum(LOGIC_UM2[name] * count for name, count in logic_terms(build).items())
    return whole - _FEATURE_UNIT_UM2 + features


def ram_shapes(build: NeueBuild) -> list[tuple[int, int]]:
    return [
        (depth, store.width)
        for store in build.stores.values()
        for depth in store.banks * store.sides
    ]
