"""What `compile_model` returns."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Compiled:
    core: str
    build: str
    build_id: int
    image_bytes: int
    vector_bytes: int
    """What SAPPHIRE reads through its memory port."""
    folder: Path
    files: list[str]
