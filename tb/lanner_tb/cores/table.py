"""The cores, by name."""

from typing import cast

from lanner_tb.cores.neue.core import NEUE
from lanner_tb.cores.sapphire.core import SAPPHIRE
from lanner_tb.cores.system.core import SYSTEM
from lanner_tb.regress.case import AnyCore

# Each takes only its own builds and models, and those come from it alone.
CORES = {core.name: core for core in cast(tuple[AnyCore, ...], (NEUE, SAPPHIRE, SYSTEM))}
