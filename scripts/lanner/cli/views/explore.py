"""The result of `explore`."""

from lanner.cli.views.console import say, show_table
from lanner.results.explore import GOALS, Exploration, Point, best, describe
from lanner_spec.build import Setting

_BEST = ("Thriftiest", "Fastest", "Smallest", "Most accurate")


def show_exploration(result: Exploration) -> None:
    eligible = [point for point in result.front if point.eligible]
    shown = ({"Start": result.start} if result.start else {}) | {"Chosen": result.chosen}
    for goal, title in zip(GOALS, _BEST, strict=True):
        if (point := best(eligible, goal)) not in shown.values():
            shown[title] = point
    checks = [(c, repr((c.point.algorithm, c.point.build))) for c in result.confirmed]
    rtl = {
        key: "FAIL" if c.mismatches else f"exact, {c.rtl_cycles / c.model_cycles - 1:+.1%} cycles"
        for c, key in checks
    }
    rows = {
        "Accuracy" if result.core == "neue" else "Frames dropped": lambda p: _share(p.accuracy),
        "Energy, µJ": lambda p: f"{p.energy_uj:.3g}",
        "Images/s": lambda p: f"{p.images_per_second:,.0f}",
        "Area, mm²": lambda p: f"{p.area_mm2:.3f}",
        "Power, mW": lambda p: f"{p.power_mw:.1f}",
        "Clock, MHz": lambda p: f"{p.clock_mhz:g}",
    }
    table = [[title, *map(cell, shown.values())] for title, cell in rows.items()]
    settings = [_settings(point) for point in shown.values()]
    for name in settings[0]:
        values = [describe({name: each[name]}).partition("=")[2] for each in settings]
        table += [[name, *values]] * (len(set(values)) > 1)
    show_table(
        f"{len(result.front):,} of {result.points:,} points are on the front. Costs are estimates",
        ["", *shown],
        table,
    )
    for title, point in shown.items():
        if verdict := rtl.pop(repr((point.algorithm, point.build)), None):
            say(f"{title}, in RTL: {verdict}")
    for verdict in rtl.values():
        say(f"Another point of the front, in RTL: {verdict}")
    for note in result.notes:
        say(note)
    say(f"Wrote {result.config} and {result.model}")


def _settings(point: Point) -> dict[str, Setting]:
    return point.algorithm | point.build


def _share(value: float | None) -> str:
    return "-" if value is None else f"{value:.1%}"
