"""The manual's code runs, and prints what the manual shows."""

import re
from pathlib import Path

import pytest

import cvxsvm
from cvxsvm.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"```python\n(.*?)```(?:\n\n```text\n(.*?)```)?", re.DOTALL)


NUMBER = re.compile(r"[-−+]?\d[\d,]*(?:\.\d*)?(?:e[-+]?\d+)?")


def words(text):
    return NUMBER.sub(" # ", text).split()


def assert_shown(printed, shown):
    """Last digits, and residuals at the level of rounding, differ between machines."""
    assert words(printed) == words(shown), printed
    found, expected = (
        [float(it.replace(",", "").replace("−", "-")) for it in NUMBER.findall(text)]
        for text in (printed, shown)
    )
    assert found == pytest.approx(expected, rel=1e-3, abs=1e-9), printed


@pytest.mark.parametrize(
    "page", [p for p in PAGES if EXAMPLE.search(p.read_text("utf-8"))], ids=lambda p: p.name
)
def test_the_code_prints_what_is_shown(page, capsys):
    names = {}
    for code, shown in EXAMPLE.findall(page.read_text("utf-8")):
        exec(code, names)
        assert_shown(capsys.readouterr().out, shown)


def test_the_readme_shows_the_demo(capsys):
    assert main(["demo"]) == 0
    shown = re.search(r"```text\n(.*?)```", PAGES[0].read_text("utf-8"), re.DOTALL)[1]
    assert_shown(capsys.readouterr().out, shown)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_api_page_has_every_public_name():
    text = (ROOT / "docs" / "api.md").read_text("utf-8")
    assert [name for name in cvxsvm.__all__ if f"`{name}" not in text] == []
