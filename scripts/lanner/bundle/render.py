"""The templates of a bundle."""

from pathlib import Path

import jinja2

TEMPLATES = Path(__file__).with_name("templates")

_ENVIRONMENT = jinja2.Environment(
    loader=jinja2.FileSystemLoader(TEMPLATES),
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
    undefined=jinja2.StrictUndefined,
)


def render(template: str, /, **values: object) -> str:
    return _ENVIRONMENT.get_template(f"{template}.j2").render(values)


def write_files(folder: Path, files: dict[str, str | bytes]) -> None:
    """Write files by their relative paths, with the same line ends on every system."""
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
