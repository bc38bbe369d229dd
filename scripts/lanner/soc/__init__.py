"""Lanner's cores in a LiteX SoC: the peripheral, and a whole example around it. See docs/soc.md."""

import importlib.util
import warnings

from lanner_spec.errors import ToolError

if not all(map(importlib.util.find_spec, ("litex", "migen", "pythondata_cpu_vexriscv"))):
    raise ToolError("the SoC needs LiteX: in Lanner's folder, pip install '.[soc]'")

# LiteX's own modules warn of their escape sequences when Python first compiles them.
with warnings.catch_warnings(action="ignore", category=SyntaxWarning):
    import litex.soc.cores.cpu
    import litex.soc.integration.export  # noqa: F401

from lanner.soc.peripheral import Peripheral, add_lanner

__all__ = ["Peripheral", "add_lanner"]
