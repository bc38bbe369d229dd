"""Average power, for people."""

from lanner.cli.views.console import say, show_table
from lanner.results.power import Power

_HOURS_IN_A_DAY = 24


def show_power(power: Power) -> None:
    behind = f", behind a {power.camera} camera" if power.camera else ""
    rows = [(name, f"{uw:,.1f} µW") for name, uw in power.parts_uw.items()]
    rows.append(("Average power", f"{power.average_uw:,.1f} µW"))
    rows.append(("On the battery alone", f"{power.battery_hours / _HOURS_IN_A_DAY:,.1f} days"))
    show_table(f"The core at {power.fps:.4g} frames/s{behind}, estimated", (), rows)
    if not power.camera:
        say("No logic is switched off here. For a build that sleeps, add --camera WxH.\n")
