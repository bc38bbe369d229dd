"""The UPF of a build with power domains."""

from typing import NamedTuple

from lanner.bundle.render import render
from lanner_spec.power import DOMAIN_PATHS
from lanner_tb.design import Design


class _Domain(NamedTuple):
    name: str
    instance: str
    outside: str
    """The supply of the cells that isolate it."""


def power_intent(design: Design) -> str:
    supplies = {"": "always_on"} | {path: f"{name}_supply" for name, path in DOMAIN_PATHS.items()}
    domains = []
    for name in design.power_domains:
        path = DOMAIN_PATHS[name]
        around = max(
            (each for each in supplies if path.startswith(f"{each}.")), key=len, default=""
        )
        domains.append(_Domain(name, path.replace(".", "/"), supplies[around]))
    rams = (ram.path.removesuffix(".ram").replace(".", "/") for ram in design.rams)
    return render("power.upf", top=design.top, domains=domains, rams=rams)
