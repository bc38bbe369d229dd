"""Drives a Lanner core from your own cocotb test, wherever its ports come out."""

from pathlib import Path

import numpy as np
from cocotb.handle import LogicObject
from cocotb.task import bridge
from numpy.typing import NDArray

from lanner_model import kinds
from lanner_model.io.files import StrPath
from lanner_model.models.file import as_model
from lanner_model.models.model import Model
from lanner_spec.config import read_record
from lanner_spec.errors import InputError
from lanner_tb.buses import Buses
from lanner_tb.cocotb_transport import CocotbTransport
from lanner_tb.host import Host
from lanner_tb.simulate import Dut
from lanner_tb.transport import Words


class Agent:
    """The host, the camera, the result sink and any vector memory of the core in `bundle`.

    It takes the ports of `dut` whose names start with `prefix`. The test runs the clock. The clock
    and the reset are `dut.clk` and `dut.rst` unless given; `reset_low` suits an ARESETn. A `stress`
    seed adds gaps and stalls.
    """

    def __init__(
        self,
        dut: Dut,
        bundle: StrPath,
        *,
        prefix: str = "",
        clock: LogicObject | None = None,
        reset: LogicObject | None = None,
        reset_low: bool = False,
        stress: int | None = None,
    ) -> None:
        self.build, _ = read_record(Path(bundle))
        self.buses = Buses(
            dut, stress, prefix=prefix, clock=clock, reset=reset, reset_low=reset_low
        )
        self.buses.frames_at_once = self.build.frames_at_once
        self._host = Host(CocotbTransport(self.buses), self.build.core)

    async def reset(self) -> None:
        """Pulse the reset, with any `test_en` low."""
        await self.buses.set_test_enable(False)
        await self.buses.reset()

    async def load(self, model: StrPath | Model) -> None:
        """Compile a model, or a model file, for the bundle's build, and load it."""
        await bridge(self._host.load)(kinds.compile_model(as_model(model), self.build))

    async def classify(self, images: NDArray[np.uint8]) -> list[Words]:
        """Send RGB images, [N, H, W, 3], back to back, and return their result packets."""
        if images.dtype != np.uint8 or images.ndim != 4 or images.shape[3] != 3:
            raise InputError(f"expected uint8 [N, H, W, 3], not {images.dtype} {images.shape}")
        return await bridge(self._host.classify)(images)

    async def get(self, field: str) -> int:
        """A register's field, such as `common.status.busy`."""
        return await bridge(self._host.get)(field)

    async def set(self, field: str, value: int = 1) -> bool:
        """Write a register's field. False if the core refused."""
        return await bridge(self._host.set)(field, value)

    async def take_errors(self) -> list[str]:
        """The names of the sticky errors that are set; they are cleared."""
        return await bridge(self._host.take_errors)()
