"""The manual's pages, and the examples in them."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[3]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/**/*.md"))]


def text(page):
    return (ROOT / "docs" / page).read_text("utf-8")


def blocks(page, language):
    """The page's fenced examples in that language; there must be one."""
    found = re.findall(rf"^```{language}\n(.*?)^```", text(page), re.MULTILINE | re.DOTALL)
    assert found
    return found
