"""Lanner's cores in a LiteX SoC: the peripheral, and a whole example around it. See docs/soc.md."""

import importlib.util

from lanner_spec.errors import ToolError

if not all(map(importlib.util.find_spec, ("litex", "migen", "pythondata_cpu_vexriscv"))):
    raise ToolError("the SoC needs LiteX: in Lanner's folder, pip install '.[soc]'")

from lanner.soc.peripheral import Peripheral, add_lanner

__all__ = ["Peripheral", "add_lanner"]
