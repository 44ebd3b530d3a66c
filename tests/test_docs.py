"""The manual's code runs, and prints what the manual shows."""

import re
from decimal import Decimal
from pathlib import Path

import pytest

import cvxsvm
from cvxsvm.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"```python\n(.*?)```(?:\n\n```text\n(.*?)```)?", re.DOTALL)
NUMBER = re.compile(r"[-−+]?\d+(?:,\d{3})*(?:\.\d+)?(?:e[-+]?\d+)?")
# How the solver got there is not promised: its times, its counts, and its answer before refinement.
EFFORT = re.compile(
    rf"{NUMBER.pattern}(?= (?:m?s|seconds|calls|iterations)\b)|(?<=OSQP alone: ){NUMBER.pattern}"
)
PROVED = Decimal("1e-6")  # The default f_tol. Digits beyond it may differ between machines.
ROUNDING = Decimal("1e-9")  # Gaps and residuals below this are noise, and are all alike.


def agrees(printed, shown):
    """Equal in the digits shown, as far as those are proved, or both at the level of rounding.

    The last of three or more digits of a decimal may be rounded the other way.
    """
    found, expected = (Decimal(it.replace(",", "").replace("−", "-")) for it in (printed, shown))
    _, digits, exponent = expected.as_tuple()
    last_digit = Decimal(10) ** exponent if "." in shown and len(digits) >= 3 else 0
    is_noise = max(abs(found), abs(expected)) < ROUNDING
    return is_noise or abs(found - expected) <= max(last_digit, PROVED * abs(expected))


def assert_shown(printed, shown):
    """The words must be the same, and each number must agree."""
    texts = [EFFORT.sub("#", text) for text in (printed, shown)]
    found, expected = (NUMBER.sub(" # ", text).split() for text in texts)
    assert found == expected, printed
    pairs = zip(*map(NUMBER.findall, texts), strict=True)
    assert [pair for pair in pairs if not agrees(*pair)] == [], printed


@pytest.mark.parametrize(
    ("printed", "shown"),
    [
        ("[59.3005161312, 59.3005161314]", "[59.3005161311, 59.3005161319]"),
        ("w = -1.308", "w = −1.307"),
        ("gap 3.1e-13", "gap 0.0e+00"),
        ("0.31 s, 12 calls (OSQP alone: 3.1)", "0.08 s, 9 calls (OSQP alone: 3.2)"),
    ],
)
def test_what_differs_between_machines_is_let_through(printed, shown):
    assert_shown(printed, shown)


@pytest.mark.parametrize(
    ("printed", "shown"),
    [
        ("objective 59.3007161312", "objective 59.3005161312"),
        ("w = 1.309", "w = 1.307"),
        ("w = -1.307", "w = 1.307"),
        ("C = 2.1", "C = 2.0"),
        ("w = [2.]", "w = [1.]"),
        ("10,001 support vectors", "10,000 support vectors"),
        ("gap 3.1e-08", "gap 3.1e-13"),
        ("gap nan", "gap 3.1e-13"),
        ("fail", "pass"),
        ("pass", ""),
    ],
)
def test_a_wrong_figure_or_word_is_caught(printed, shown):
    with pytest.raises(AssertionError):
        assert_shown(printed, shown)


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


def test_the_readmes_first_example_needs_no_extra():
    code = EXAMPLE.search(PAGES[0].read_text("utf-8"))[1]
    assert set(re.findall(r"(?m)^(?:from|import) (\S+)", code)) == {"cvxsvm", "numpy"}


def test_the_readme_lists_every_page():
    listed = re.findall(r"(?m)^\| \[.*?\]\(docs/(.*?)\)", PAGES[0].read_text("utf-8"))
    assert sorted(listed) == [page.name for page in PAGES[1:]]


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
