"""How tensors lie in the activation memory, and which bytes each one gets."""

from collections.abc import Sequence
from dataclasses import dataclass

from lanner_model.models.falcon import PIXELS, FalconModel
from lanner_spec.neue.build import PARTIAL_BYTES, WORD_BYTES, NeueBuild
from lanner_spec.neue.formats import Precision


def is_packed(model: FalconModel, name: str, build: NeueBuild) -> bool:
    """Whether a byte holds two of the tensor's values. Only the zero checker can read those."""
    tensor = model.tensors[name]
    if build.serial or tensor.precision is not Precision.INT4 or tensor.shape[2] % 2:
        return False
    return not any(
        name == layer.residual or (name in layer.inputs and layer.geometry.channelwise)
        for layer in model.layers
    )


def stored_bytes(model: FalconModel, name: str, build: NeueBuild) -> int:
    """A pixel takes four bytes, so that one read gives the feature unit all its channels."""
    size = model.tensors[name].size
    return size // 3 * PARTIAL_BYTES if name == PIXELS else size >> is_packed(model, name, build)


def column_bytes(model: FalconModel, name: str, build: NeueBuild) -> int:
    """From one position of a tensor to the next."""
    height, width, _ = model.tensors[name].shape
    return stored_bytes(model, name, build) // (height * width)


def whole_words(size: int) -> int:
    return -(-size // WORD_BYTES) * WORD_BYTES


@dataclass(eq=False)
class Buffer:
    """Bytes that are in use from one layer to another, in the order of `model.layers`."""

    size: int
    first: int
    last: int
    address: int = 0

    def meets(self, other: "Buffer") -> bool:
        """Whether both are in use at some time."""
        return self.first <= other.last and other.first <= self.last


def allocate(buffers: Sequence[Buffer], floor: int) -> int:
    """Give each buffer an address from `floor` on, the tighter of two ways. Returns the top."""

    def top(places: dict[Buffer, int]) -> int:
        return max(place + whole_words(buffer.size) for buffer, place in places.items())

    largest_first = _stack(sorted(buffers, key=lambda buffer: -buffer.size))
    places = min(largest_first, _from_both_ends(buffers), key=top)
    for buffer, place in places.items():
        buffer.address = floor + place
    return floor + top(places)


def _stack(buffers: Sequence[Buffer]) -> dict[Buffer, int]:
    """Each in turn takes the lowest place that is free for its life."""
    places: dict[Buffer, int] = {}
    for buffer in buffers:
        place = 0
        for rival in sorted(filter(buffer.meets, places), key=places.__getitem__):
            if place + buffer.size > places[rival]:
                place = max(place, places[rival] + whole_words(rival.size))
        places[buffer] = place
    return places


def _from_both_ends(buffers: Sequence[Buffer]) -> dict[Buffer, int]:
    """Each takes the end that is less in use. A chain of layers then wastes nothing."""
    ends: tuple[list[Buffer], list[Buffer]] = [], []
    for buffer in sorted(buffers, key=lambda buffer: (buffer.first, -buffer.size)):
        min(ends, key=lambda end: sum(b.size for b in end if b.meets(buffer))).append(buffer)
    low, high = map(_stack, ends)
    reach = {buffer: place + whole_words(buffer.size) for buffer, place in (low | high).items()}
    crossing = (
        reach[below] + reach[above] for below in low for above in high if below.meets(above)
    )
    size = max([*reach.values(), *crossing])
    return low | {buffer: size - reach[buffer] for buffer in high}
