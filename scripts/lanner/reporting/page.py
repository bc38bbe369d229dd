"""The page itself. Every value is escaped, so that users' names stay text."""

import base64
import io
from pathlib import Path

import jinja2
from PIL import Image

_ENVIRONMENT = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    undefined=jinja2.StrictUndefined,
)
_ENVIRONMENT.filters |= {
    "share": lambda value: f"{value:.1%}",
    "whole": lambda value: f"{value:,.0f}",
    "figure": lambda value: f"{value:,.0f}" if abs(value) >= 100 else f"{value:#.3g}",
}


def render(kind: str, **values: object) -> bytes:
    """The page for a kind of model. A file name that is not UTF-8 gets question marks."""
    return _ENVIRONMENT.get_template(f"{kind}.html").render(values).encode(errors="replace")


def data_url(picture: Image.Image, form: str) -> str:
    """A picture that needs no file of its own."""
    content = io.BytesIO()
    picture.save(content, form)
    return f"data:image/{form};base64,{base64.b64encode(content.getvalue()).decode()}"
