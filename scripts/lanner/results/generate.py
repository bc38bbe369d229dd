"""What `generate` returns."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Bundle:
    core: str
    build: str
    build_id: int
    top: str
    parameters: dict[str, object]
    folder: Path
    files: list[str]
