"""The docs are current, and their links lead somewhere."""

import re
from pathlib import Path

import pytest

from docs import make_api

ROOT = Path(__file__).resolve().parents[1]


@pytest.fixture(scope="module")
def modules():
    return make_api.public_modules()


def test_every_public_name_has_a_docstring(modules):
    assert "Memory" in {name for module in modules for name in make_api.exported(module)}
    assert make_api.undocumented(modules) == []


def test_the_api_reference_is_current(modules):
    stored = {path.name: path.read_text("utf-8") for path in make_api.FOLDER.glob("*.md")}
    fresh = make_api.pages(modules)
    stale = sorted(name for name in stored | fresh if stored.get(name) != fresh.get(name))
    assert stale == [], "run `python docs/make_api.py`"


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_every_link_leads_to_a_file_and_a_heading():
    broken = []
    for page in (ROOT / "README.md", *ROOT.glob("docs/**/*.md")):
        text = re.sub(r"`[^`\n]*`", "", prose(page))
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", text):
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.relative_to(ROOT)}: {file}#{anchor}")
    assert broken == []
