"""The result of `verify`."""

from lanner.cli.views.console import say, show_table
from lanner.results.verify import Verification


def show_verification(result: Verification) -> None:
    errors = {stage: f"{error:.2%}" for stage, error in result.float_errors.items()}
    stages = dict.fromkeys([*result.stages_reached, *errors])
    show_table(
        "Stages",
        ["Stage", "Images", f"Largest error against float, {result.float_error_images} images"],
        [[name, result.stages_reached.get(name, "-"), errors.get(name, "-")] for name in stages],
    )
    show_table(
        f"Build {result.build}, {result.backend} backend on {result.simulator}",
        [],
        [
            ["Images", f"{result.images:,}"],
            ["Values compared", f"{result.values_compared:,}"],
            ["Compared", "every stage" if result.traced else "scores, and a checksum per stage"],
            ["Cycles per image", f"{result.cycles_per_image:,.0f}"],
            ["Simulated cycles per second", f"{result.simulated_cycles_per_second:,.0f}"],
            *([["Waves", result.waves]] if result.waves else []),
        ],
    )
    if not result.mismatches:
        say("PASS: 0 mismatches; the RTL equals the golden model bit for bit")
