import re
import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("page", ["README.md", "docs/residences.md", "docs/quick-start.zh.md"])
def test_the_first_example_runs(stayscan, page):
    lines = re.search(r"```sh\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)[1].splitlines()
    for line in lines:
        command, *arguments = shlex.split(line)
        assert command == "stayscan"
        assert stayscan(*arguments).stdout or "-o" in arguments
