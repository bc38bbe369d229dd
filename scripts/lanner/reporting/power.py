"""Average power against frame rate."""

import numpy as np
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from lanner.reporting.charts import Chart
from lanner.results.power import Power


def power_chart(power: Power) -> str:
    chart = Chart(width=5)
    with chart as axes:
        axes.semilogx(*np.array(power.curve).T, "o-", markersize=4, label="Other rates")
        axes.plot(power.fps, power.average_uw, "o", markersize=9, label="This page's rate")
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
        axes.xaxis.set_minor_formatter(NullFormatter())
        axes.set(xlabel="Frames per second", ylabel="Average power, µW")
        axes.set_ylim(0, 1.1 * max(uw for _, uw in power.curve))
        axes.legend(loc="best")
    return chart.svg
