"""The host driver: what software does with a core, on either backend."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from lanner_spec.errors import CheckError
from lanner_spec.image import MemoryImage
from lanner_spec.registers import Kind, fields
from lanner_tb.transport import MEMORY_LATENCY, STREAM_TIMEOUT, Transport, Words, beats_of

_ERROR = "common.error."


class Host:
    """Drives one core through `pins`. Fields are named as in `lanner_spec.registers`."""

    def __init__(self, pins: Transport, core: str) -> None:
        self.pins = pins
        self.fields = fields(core)
        self.errors_seen: set[str] = set()
        self.timeout = STREAM_TIMEOUT
        """Cycles to wait while neither stream moves."""

    def get(self, name: str) -> int:
        field = self.fields[name]
        return field.extract(self._read(field.address))

    def set(self, name: str, value: int = 1) -> bool:
        """Write one field, keeping the settings beside it. False if the core refused."""
        field = self.fields[name]
        kept = self._read(field.address) & ~field.mask if field.kind is Kind.SETTING else 0
        return self.pins.write(field.address, np.array([kept | field.place(value)], np.uint32))

    def set_all(self, values: Mapping[str, int]) -> None:
        for name, value in values.items():
            if not self.set(name, int(value)):
                raise CheckError(f"the core refused a write to {name}")

    def take_errors(self) -> list[str]:
        """The names of the sticky errors that are set; they are cleared."""
        bits = [field for name, field in self.fields.items() if name.startswith(_ERROR)]
        word = self._read(bits[0].address)
        self.pins.write(bits[0].address, np.array([word], np.uint32))
        names = [field.name.removeprefix(_ERROR) for field in bits if field.extract(word)]
        self.errors_seen.update(names)
        return names

    def take_counters(self) -> dict[str, int]:
        """Every counter by name; they are cleared."""
        names = [name for name, field in self.fields.items() if field.kind is Kind.COUNTER]
        counts = {name: self.get(name) for name in names}
        self.set("common.control.clear")
        return counts

    def write_image(self, words: Words) -> None:
        """Offer the words of a memory image, whatever the core makes of them."""
        self.set("common.control.load")
        self.pins.write(self.fields["common.load_data"].address, words)
        self.set("common.control.finish")

    def load(self, image: MemoryImage) -> None:
        """Load a model, and attach what it reads from outside memory."""
        self.pins.attach_memory(image.external, MEMORY_LATENCY)
        self.write_image(image.words())
        if (errors := self.take_errors()) or not self.get("common.status.loaded"):
            raise CheckError(
                f"the core did not load the model: {', '.join(errors) or 'no error set'}"
            )

    def classify(self, images: NDArray[np.uint8]) -> list[Words]:
        """Send RGB images, [N, H, W, 3], back to back, and return their result packets."""
        return self.pins.exchange(beats_of(images), len(images), self.timeout)

    def _read(self, address: int) -> int:
        word = self.pins.read(address)
        if word is None:
            raise CheckError(f"the core refused a read of register {address:#x}")
        return word
