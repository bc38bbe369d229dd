"""The frames that are computed, on a simulated core."""

from collections.abc import Callable
from dataclasses import replace

from lanner.filtering.run import Simulate
from lanner_model.data import Pixels
from lanner_model.data.video import Frame
from lanner_model.models.model import Model
from lanner_spec.errors import CheckError
from lanner_spec.image import MemoryImage
from lanner_tb.check import check_batch
from lanner_tb.design import core_design
from lanner_tb.host import Host
from lanner_tb.run import Setup, run


def on_rtl(model: Model, image: MemoryImage, play: Callable[[Simulate], None]) -> None:
    """Call `play` with one simulated core, whose every result must be the golden model's."""

    def scenario(host: Host) -> None:
        def simulate(frames: list[Frame], images: Pixels) -> int:
            outcome = check_batch(host, model, images)
            if outcome.first:
                first = replace(outcome.first, image=frames[outcome.first.image].number)
                raise CheckError(f"the RTL differs from the golden model: {first}")
            return outcome.cycles

        host.load(image)
        play(simulate)

    # The traced build is the one that `lanner verify` compiles, so the two share it.
    run(core_design(image.build.changed({"trace": True})), image.build.core, scenario, Setup())
