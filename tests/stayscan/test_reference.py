from pathlib import Path

from stayscan.reference.__main__ import pages

DOCS = Path(__file__).parents[2] / "docs"


def test_the_generated_pages_are_current():
    expected = pages()
    names = {*expected, *(f"contracts/{path.name}" for path in DOCS.glob("contracts/*.json"))}
    stale = [each for each in names if (DOCS / each).read_text("utf-8") != expected.get(each)]
    assert stale == [], "Run `make docs`."
