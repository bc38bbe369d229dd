"""The system's results, for people."""

from lanner.cli.views.console import say, show_table
from lanner.cli.views.power import show_power
from lanner.cli.views.sapphire import show_objects, title, with_interval
from lanner.results.evaluate_system import SystemEvaluation

_CAMERAS = {
    "streaming": "No filter",
    "sapphire_alone": "SAPPHIRE",
    "neue_alone": "NeuE",
    "both": "Both",
    "both_agree": "Both agree",
}


def show_evaluation(result: SystemEvaluation) -> None:
    parts = ", ".join(
        f"{name.replace('_', ' ')} {energy:.2f}" for name, energy in result.energy_parts_uj.items()
    )
    accuracy = "no kept frame has a class that the tree knows"
    if result.accuracy is not None:
        accuracy = f"{result.accuracy:.1%} of {result.named:,} kept frames"
    rows = [
        ("Frames", f"{result.images:,}, {result.positives:,} of them positive"),
        ("Coverage", with_interval(result.coverage, result.coverage_interval)),
        ("Labelled rightly", accuracy),
        ("Cycles per frame", f"{result.cycles_per_image:,.0f}"),
        ("NeuE awake", f"{result.neue_awake_share:.1%} of cycles"),
        ("Estimated energy", f"{result.energy_uj:.1f} µJ ({parts})"),
        ("Build", result.build),
    ]
    show_table(f"{title('System', result.objects)}, if 5% of frames are positive", (), rows)
    show_objects(result)
    show_power(result.power)
    device = result.device
    show_table(
        f"The whole camera, estimated at {device.fps:.4g} frames/s on {device.battery_mah:g} mAh",
        ("", "Coverage", "Sent", "Cores,\nµJ", "All,\nmJ", "Gain", "Idle,\nmJ", "Hours"),
        [
            (
                _CAMERAS[name],
                f"{camera.coverage:.1%}",
                f"{camera.frames_transmitted:.1%}",
                f"{camera.energy_uj:.1f}",
                f"{camera.system_energy_mj:.2f}",
                f"{camera.system_energy_gain:.1f}×",
                f"{camera.idle_mj:.2f}",
                f"{camera.battery_hours:.1f}",
            )
            for name, camera in result.cameras.items()
        ],
    )
    if "both_agree" not in result.cameras:
        lacks = " or ".join(map(repr, result.objects))
        say(f"The tree has no class {lacks}, so NeuE alone sends every frame.")
