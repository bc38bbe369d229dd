"""SAPPHIRE's results, for people."""

from typing import TYPE_CHECKING

from lanner.views.console import say, show_table

if TYPE_CHECKING:
    from lanner.api.evaluate_sapphire import SapphireEvaluation
    from lanner.api.filter import Filtering
    from lanner.api.train_sapphire import SapphireTraining
    from lanner_model.cost.device import Device, SystemEnergy


def show_training(result: "SapphireTraining") -> None:
    frames = f"{result.images_used:,}, {result.positives:,} of them positive"
    if result.images_used < result.images:
        frames += f" (a sample of {result.images:,}: see --max-frames)"
    vectors = f", {result.support_vectors} support vectors" if result.support_vectors else ""
    held_out = result.validation
    rows = [
        ("Frames", frames),
        ("Kernel", result.kernel + vectors),
        ("Coverage on held-out folds", f"{held_out.coverage:.1%}"),
        ("Frames sent, if 5% are positive", f"{held_out.frames_transmitted:.1%}"),
    ]
    show_table(f"Detector for {result.positive}", (), rows)
    say(f"Wrote {result.model}")


def show_evaluation(result: "SapphireEvaluation") -> None:
    parts = ", ".join(f"{name} {energy:.1f}" for name, energy in result.energy_parts_uj.items())
    rows = [
        ("Frames", f"{result.images:,}, {result.positives:,} of them positive"),
        ("Coverage", f"{result.coverage:.1%}"),
        ("False positives", f"{result.false_positive_rate:.1%}"),
        ("Frames transmitted", f"{result.frames_transmitted:.1%}"),
        ("The same at 90% coverage", f"{result.frames_transmitted_at_90:.1%}"),
        ("Polynomial runs on", f"{result.polynomial_share:.1%}"),
        ("Cycles per frame", f"{result.cycles_per_image:,.0f} ({result.build} build)"),
        ("Estimated energy", f"{result.energy_uj:.1f} µJ ({parts})"),
    ]
    show_table(f"Detector for {result.positive}, if 5% of frames are positive", (), rows)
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
    _show_camera(result.system, result.device)


def show_filtering(result: "Filtering") -> None:
    rows = [
        ("Frames", f"{result.frames:,}, of which {result.frames_examined:,} were examined"),
        ("Sent", f"{result.frames_sent:,} ({result.frames_transmitted:.1%})"),
        ("Cycles per frame", f"{result.cycles_per_image:,.0f} ({result.build} build)"),
        ("Estimated energy", f"{result.energy_uj:.1f} µJ per frame"),
    ]
    if events := result.persistence:
        rows.append(("Events caught", f"{events.events_caught:,} of {events.events:,}"))
        if events.coverage is not None:
            rows.append(("Coverage", f"{events.coverage:.1%} of the positive frames examined"))
        if events.frames_per_event is not None:
            rows.append(("Persistence", f"{events.frames_per_event:.1f} frames per event"))
    engine = "the RTL, which matched the golden model" if result.rtl else "the golden model"
    show_table(f"Filtered by {engine}", (), rows)
    _show_camera(result.system, result.device)
    say(f"Wrote {result.output}")


def _show_camera(system: "SystemEnergy", device: "Device") -> None:
    cameras = (
        ("Sending every frame", system.streaming_mj, system.streaming_battery_hours),
        ("Filtering", system.filtering_mj, system.filtering_battery_hours),
    )
    show_table(
        f"The whole camera at {device.fps:.4g} frames/s: an estimated gain of {system.gain:.1f}×",
        ("", "mJ per frame", f"Hours on {device.battery_mah:g} mAh"),
        [(name, f"{energy:.2f}", f"{hours:.1f}") for name, energy, hours in cameras],
    )
