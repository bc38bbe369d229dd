"""The result of `demo`."""

from lanner.cli.views.console import say, show_table
from lanner.results.demo import Demo
from lanner_model.evaluate.coverage import coverage_interval


def show_demo(result: Demo) -> None:
    tree, detector = result.falcon, result.detector
    checks = (result.neue, result.sapphire)
    low, high = coverage_interval(round(detector.coverage * detector.positives), detector.positives)
    passed = (
        f"{detector.coverage:.1%} ({low:.0%} to {high:.0%}) of {detector.positive} kept, "
        f"{detector.frames_transmitted:.1%} sent"
    )
    show_table(
        "Crops of eight photographs, tested on regions that training never saw",
        ["", "FALCON on NeuE", "SAPPHIRE"],
        [
            ["Result", f"{tree.accuracy:.1%} right", passed],
            ["Estimated µJ per image", *(f"{each.energy_uj:.3g}" for each in (tree, detector))],
            ["Cycles per image, RTL", *(f"{each.cycles_per_image:,.0f}" for each in checks)],
            ["Images under cocotb", *(each.images for each in checks)],
            ["Values compared", *(f"{each.values_compared:,}" for each in checks)],
            ["Mismatches", *(each.mismatches for each in checks)],
        ],
    )
    say(f"The images, models and Verilog are in {result.folder}")
