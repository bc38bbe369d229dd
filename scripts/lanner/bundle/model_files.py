"""A compiled model as the files that firmware and test benches read."""

import json

import numpy as np

from lanner.bundle.packet_layout import detected_objects, longest_packet, node_table
from lanner.bundle.render import render
from lanner_model.models.model import Model
from lanner_spec.image import MemoryImage
from lanner_spec.registers import fields

_PLAIN = frozenset(range(0x20, 0x7F)) - frozenset(b'"\\?')


def c_string(text: str) -> str:
    """`text` as a C literal. Octal escapes have a fixed length, and `?` could start a trigraph."""
    data = text.encode(errors="replace")
    return '"' + "".join(chr(b) if b in _PLAIN else f"\\{b:03o}" for b in data) + '"'


def model_files(model: Model, image: MemoryImage, name: str) -> dict[str, str | bytes]:
    """By file name: the memory image as .bin, .hex and C, its facts, and any support vectors."""
    words, build = image.words(), image.build
    values = {
        "name": name,
        "build": build,
        "size": model.size,
        "classes": [c_string(label) for label in model.classes],
        "objects": [c_string(label) for label in detected_objects(model)],
        "nodes": node_table(model),
        "packet_words": longest_packet(model),
        "words": [f"0x{word:08x}" for word in words.tolist()],
        "alignment": 1 << fields("sapphire")["sapphire.base"].low,
        "vectors": [f"0x{byte:02x}" for byte in image.external],
    }
    facts = {
        "core": build.core,
        "build_id": build.build_id,
        "parameters": build.model_dump(mode="json"),
        "size": model.size,
        "classes": model.classes,
    }
    files: dict[str, str | bytes] = {
        f"{name}.bin": words.astype("<u4").tobytes(),
        f"{name}.hex": "".join(f"{word:08x}\n" for word in words.tolist()),
        f"{name}.h": render("model.h", **values),
        f"{name}.c": render("model.c", **values),
        f"{name}.json": json.dumps(facts, indent=2) + "\n",
    }
    if image.external:
        files[f"{name}_vectors.bin"] = image.external
        files[f"{name}_vectors.hex"] = "".join(f"{word:016x}\n" for word in memory_words(image))
    return files


def memory_words(image: MemoryImage) -> list[int]:
    """The support vectors as the 64-bit words of the read port."""
    return np.frombuffer(image.external + bytes(-len(image.external) % 8), "<u8").tolist()
