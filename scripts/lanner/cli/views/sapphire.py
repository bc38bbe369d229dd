"""A detector's results, for people."""

from collections.abc import Collection

from lanner.cli.views.console import show_table
from lanner.cli.views.power import show_power
from lanner.results.detector import DetectorEvaluation
from lanner_model.cost.device import Device, SystemEnergy


def show_evaluation(result: DetectorEvaluation, dear_path: str, dear_share: float) -> None:
    """`dear_path` is what runs only on the share `dear_share` of the frames."""
    parts = ", ".join(f"{name} {energy:,.2f}" for name, energy in result.energy_parts_uj.items())
    rows = [
        ("Frames", f"{result.images:,}, {result.positives:,} of them positive"),
        ("Coverage", with_interval(result.coverage, result.coverage_interval)),
        ("False positives", f"{result.false_positive_rate:.1%}"),
        ("Frames transmitted", f"{result.frames_transmitted:.1%}"),
        ("The same at 90% coverage", f"{result.frames_transmitted_at_90:.1%}"),
        (f"{dear_path} runs on", f"{dear_share:.1%}"),
        ("Cycles per frame", f"{result.cycles_per_image:,.0f}"),
        ("Estimated energy", f"{result.energy_uj:,.2f} µJ ({parts})"),
        ("Build", result.build),
    ]
    show_table(f"{title('Detector', result.objects)}, if 5% of frames are positive", (), rows)
    show_objects(result)
    show_power(result.power)
    show_table(
        "Other thresholds, chosen on these frames",
        ("Coverage", "Frames transmitted", "Threshold", "Energy gain"),
        [
            (
                f"{point.coverage:.1%}",
                f"{point.frames_transmitted:.1%}",
                f"{point.threshold:+.3f}",
                f"{point.system_energy_gain:.1f}×",
            )
            for point in result.curve
        ],
    )
    show_camera(result.system, result.device)


def title(what: str, objects: Collection[str]) -> str:
    if len(objects) > 1:
        return f"{what}: means over {len(objects)} objects"
    return f"{what} for {next(iter(objects))}"


def show_objects(result: DetectorEvaluation) -> None:
    """A row for each object, if there are several."""
    if len(result.objects) == 1:
        return
    together = [("Any of them", result.any_object)] if result.any_object else []
    show_table(
        "Each object, and the camera that sends a frame when any fires",
        ("Object", "Frames", "Coverage", "False\npositives", "Sent", "Sent at\n90%", "Gain"),
        [
            (
                name,
                f"{own.positives:,}",
                f"{own.coverage:.1%}",
                f"{own.false_positive_rate:.1%}",
                f"{own.frames_transmitted:.1%}",
                f"{own.frames_transmitted_at_90:.1%}",
                f"{own.system_energy_gain:.1f}×",
            )
            for name, own in [*result.objects.items(), *together]
        ],
    )


def with_interval(share: float, interval: tuple[float, float]) -> str:
    return "{:.1%} (95% interval: {:.1%} to {:.1%})".format(share, *interval)


def show_camera(system: SystemEnergy, device: Device) -> None:
    cameras = (
        ("Sending every frame", system.streaming_mj, 0.0, system.streaming_battery_hours),
        ("Filtering", system.filtering_mj, system.idle_mj, system.filtering_battery_hours),
    )
    show_table(
        f"The whole camera at {device.fps:.4g} frames/s: an estimated gain of {system.gain:.1f}×",
        ("", "mJ per frame", "Idle core, mJ", f"Hours on {device.battery_mah:g} mAh"),
        [(name, f"{mj:.2f}", f"{idle:.2f}", f"{hours:.1f}") for name, mj, idle, hours in cameras],
    )
