"""The pages of the manual, and the parts of their Markdown that the tests need."""

import re
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]
README = ROOT / "README.md"
PAGES = [README, *sorted(ROOT.glob("docs/**/*.md"))]

FENCED = re.compile(r"^```([^\n]*)\n(.*?)^```\n", re.DOTALL | re.MULTILINE)


@dataclass
class Block:
    """A fenced block. The words after its language, as in `text varies`, are its marks."""

    language: str
    marks: list[str]
    text: str
    line: int
    # The block that follows with no blank line between, which is what this one prints.
    output: "Block | None" = None


def name(page: Path) -> str:
    return str(page.relative_to(ROOT))


def blocks(page: Path) -> list[Block]:
    text = page.read_text()
    found: list[Block] = []
    last_end = None
    for match in FENCED.finditer(text):
        language, *marks = match[1].split() or [""]
        block = Block(language, marks, match[2], text.count("\n", 0, match.start()) + 1)
        if match.start() == last_end and language in ("text", "json"):
            found[-1].output = block
        found.append(block)
        last_end = match.end()
    return found


def prose(page: Path) -> str:
    return FENCED.sub("", page.read_text())
