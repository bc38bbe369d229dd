"""The result of `filter`."""

from lanner.cli.views.console import say, show_table
from lanner.cli.views.power import show_power
from lanner.cli.views.sapphire import show_camera
from lanner.results.filter import Filtering
from lanner_model.evaluate.detection import Persistence


def show_filtering(result: Filtering) -> None:
    rows = [
        ("Frames", f"{result.frames:,}, of which {result.frames_examined:,} were examined"),
        ("Computed", f"{result.frames_computed:,} ({result.computed_share:.1%})"),
        ("Sent", f"{result.frames_sent:,} ({result.frames_transmitted:.1%})"),
        ("Cycles per frame", f"{result.cycles_per_image:,.0f} ({result.build} build)"),
        ("Estimated energy", f"{result.energy_uj:,.2f} µJ per frame"),
    ]
    if events := result.persistence:
        rows.append(("Events caught", _caught(events)))
        if events.coverage is not None:
            rows.append(("Coverage", f"{events.coverage:.1%} of the positive frames examined"))
        if events.frames_per_event is not None:
            rows.append(("Persistence", f"{events.frames_per_event:.1f} frames per event"))
    engine = "the RTL, which matched the golden model" if result.rtl else "the golden model"
    show_table(f"Filtered by {engine}", (), rows)
    if len(result.objects) > 1:
        objects = [
            (name, f"{own.frames_fired:,}", _caught(own.persistence))
            for name, own in result.objects.items()
        ]
        show_table("Each object", ("Object", "Frames fired", "Events caught"), objects)
    show_power(result.power)
    show_camera(result.system, result.device)
    say(f"Wrote {result.output}")


def _caught(events: Persistence | None) -> str:
    return f"{events.events_caught:,} of {events.events:,}" if events else "-"
