"""Every relative link and anchor resolves, and every page can be found."""

import re
from pathlib import Path

import pytest

from pages import PAGES, README, ROOT, name, prose

# Folders whose comments and messages may name a page.
SOURCES = ["benches", "clients", "deploy", "examples", "scripts", "src", "tests"]


def links(page: Path) -> list[tuple[Path, str]]:
    """The file and the anchor of each relative link."""
    targets = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in targets]


def anchors(page: Path) -> set[str]:
    """The anchors that GitHub makes of the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_resolve(page: Path) -> None:
    broken = [
        f"{name(target)}#{anchor}"
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_the_readme_leads_to_every_page() -> None:
    assert set(PAGES) - {target for target, _ in links(README)} == {README}


def test_pages_named_in_the_source_exist() -> None:
    files = (path for folder in SOURCES for path in (ROOT / folder).rglob("*") if path.is_file())
    named = {
        page
        for path in files
        if "node_modules" not in path.parts
        for page in re.findall(r"\bdocs/[\w/-]+\.md", path.read_text(errors="replace"))
    }
    assert named
    assert named - set(map(name, PAGES)) == set()
