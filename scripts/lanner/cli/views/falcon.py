"""FALCON's training, growth and evaluation, for people to read."""

from lanner.cli.views.console import say, show_table
from lanner.cli.views.power import show_power
from lanner.results.evaluate_falcon import Baseline, FalconEvaluation


def show_evaluation(result: FalconEvaluation) -> None:
    exact = result.float_accuracy
    beside = "no float weights" if exact is None else f"{exact:.2%} float"
    parts = ", ".join(f"{name} {energy:.3f}" for name, energy in result.energy_parts_uj.items())
    rows = [
        ("Accuracy", f"{result.accuracy:.2%} integer, {beside}"),
        ("Fallback", f"{result.fallback_share:.1%}"),
        ("Not found", f"{result.not_found_share:.1%}"),
        ("MACs", f"{result.macs_per_image:,.0f}"),
        ("Cycles", f"{result.cycles_per_image:,.0f} (latency {result.latency_cycles:,.0f})"),
        ("Energy, estimated", f"{result.energy_uj:.3f} µJ ({parts})"),
        ("Idle power, estimated", f"{result.idle_power_uw:,.0f} µW"),
        ("Build", result.build),
    ]
    show_table(f"{result.images:,} images; costs are per image", (), rows)
    if result.power:
        show_power(result.power)
    shares = [(name, f"{share:.1%}") for name, share in result.node_shares.items()]
    show_table("Paths", ("Node", "Images that ran it"), shares)
    worst = sorted(result.class_accuracy.items(), key=lambda item: item[1])[:5]
    show_table("Hardest classes", ("Class", "Accuracy"), [(n, f"{a:.1%}") for n, a in worst])
    if result.delta_matters:
        _show_curve(result)
    for name, baseline in (result.baselines or {}).items():
        _show_baseline(name, baseline)
    if saved := result.energy_saved_uj:
        steps = [(cause.replace("_", " "), f"{energy:.3f}") for cause, energy in saved.items()]
        show_table("Energy saved, from raw with no zero gating or T-Buffer", ("By", "µJ"), steps)


def _show_curve(result: FalconEvaluation) -> None:
    rows = [
        (
            f"{point.delta:.3f}" + (" (in use)" if point.delta == result.delta else ""),
            f"{point.diverged_share:.1%}",
            f"{point.accuracy:.2%}",
            f"{point.energy_uj:.3f}",
        )
        for point in result.curve
    ]
    title = (
        f"Energy against accuracy: an image diverges if its root's {result.divergence} is under δ"
    )
    show_table(title, ("δ", "Diverged", "Accuracy", "µJ"), rows)


def _show_baseline(name: str, baseline: Baseline | None) -> None:
    if baseline is None:
        say(f"Baseline {name}: none, since one layer cannot read that many pixels.\n")
        return
    rows = [
        (
            ", ".join(rung.inputs),
            "-".join(map(str, rung.widths)) or "none",
            f"{rung.validation_accuracy:.2%}",
            f"{rung.energy_uj:.3f}",
            "yes" if rung == baseline.chosen else "",
        )
        for rung in baseline.ladder
    ]
    header = ("Inputs", "Hidden", "Accuracy", "µJ", "Chosen")
    show_table(f"The {name} ladder, on validation data", header, rows)
    if not baseline.reached:
        say("No flat network reached the tree's validation accuracy; this is the most accurate.")
    seeds = f" (mean of {baseline.seeds} seeds)" if baseline.seeds > 1 else ""
    say(
        f"Baseline {name}: {baseline.accuracy:.2%} at {baseline.energy_uj:.3f} µJ{seeds}, "
        f"{baseline.energy_ratio:.2f}× the tree's energy.\n"
    )
