"""What the engine expects of the blocks that run a pass."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from amaranth import Module, Value
from amaranth.lib import data, stream

from lanner_hw.neue.activation_memory import ActivationMemory
from lanner_hw.neue.shapes import Outputs, Read
from lanner_hw.neue.table import Table


@dataclass(frozen=True)
class Surroundings:
    """What a datapath is given."""

    layer: data.View
    start: Value
    frame: Value
    """The address of the image."""
    table: Table
    memory: ActivationMemory


@dataclass(frozen=True)
class Ends:
    """What a datapath gives back, and what it asks of the memories that it shares."""

    outputs: Outputs
    suspended: Value
    """Ends a pass that has stored partial sums, and so has no outputs."""
    loading: Value
    """Weights are on their way to their memory."""
    table_reads: Sequence[Read]
    urgent_reads: Sequence[Read]
    word_reads: Sequence[stream.Interface]
    writes: Sequence[stream.Interface]
    events: Mapping[str, Value]
    """The increments of the counters, by name."""


class Datapath(ABC):
    """Its attributes are its blocks, under their names in the Verilog."""

    @abstractmethod
    def connect(self, m: Module, around: Surroundings) -> Ends:
        """Wire the blocks to each other, and to their inputs."""
