"""What `doctor` returns."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    name: str
    needed_for: str
    required: bool
    found: str | None
    """The tool's version or path; None if it is missing."""
    how_to_get: str
