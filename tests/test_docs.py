"""The links in the docs lead somewhere."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_every_link_leads_to_a_file_and_a_heading():
    broken = []
    for page in (*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")):
        text = re.sub(r"`[^`\n]*`", "", prose(page))
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", text):
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.relative_to(ROOT)}: {file}#{anchor}")
    assert broken == []


def test_every_image_is_shown_and_every_page_that_the_code_names_exists():
    manual = "".join(
        page.read_text("utf-8") for page in (ROOT / "README.md", *ROOT.glob("docs/*.md"))
    )
    assert [i.name for i in ROOT.glob("docs/images/*") if f"images/{i.name}" not in manual] == []
    folders = ("execstate", "examples", "benchmarks")
    code = "".join(f.read_text("utf-8") for name in folders for f in (ROOT / name).rglob("*.py"))
    assert [
        page for page in re.findall(r"docs/[\w/-]+\.md", code) if not (ROOT / page).exists()
    ] == []
