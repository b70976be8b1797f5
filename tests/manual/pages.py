"""The manual's pages, as blocks and commands."""

import re
import subprocess
from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = [
    str(path.relative_to(ROOT)) for path in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
]


class Block(NamedTuple):
    place: str
    language: str
    file: str
    text: str


class Command(NamedTuple):
    text: str
    shown: list[str]


def tokens_of(page):
    return MarkdownIt().enable("table").parse((ROOT / page).read_text(encoding="utf-8"))


def inline_of(page, kind):
    return [part for token in tokens_of(page) for part in token.children or () if part.type == kind]


def blocks_of(page):
    for token in tokens_of(page):
        if token.type in ("fence", "code_block"):
            language, _, file = token.info.partition(" ")
            yield Block(f"{page}:{token.map[0] + 1}", language, file, token.content)


def anchors_of(page):
    tokens = tokens_of(page)
    titles = [
        tokens[at + 1].content for at, each in enumerate(tokens) if each.type == "heading_open"
    ]
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def commands_of(block):
    """In a `console` block a command follows `$ `, and the other lines are its output."""
    if block.language not in ("sh", "console") or block.file:
        return []
    commands, lines = [], []
    for line in block.text.splitlines():
        if lines:
            lines.append(line)
        elif block.language == "sh" or line.startswith("$ "):
            lines = [line.removeprefix("$ ")]
        else:
            assert commands, f"{block.place}: a console block starts with '$ '. Commands alone: sh"
            commands[-1].shown.append(line)
        if lines and _is_whole(text := "\n".join(lines)):
            lines = []
            if text := re.sub(r"(^|\s+)#[^\n'\"]*\Z|\s{2,}# [^\n]*\Z", "", text).strip():
                commands.append(Command(text, []))
    assert not lines, f"{block.place}: the shell cannot read {lines[0]}"
    return commands


def _is_whole(text):
    # An open here-document is only a warning.
    return not text.endswith("\\") and not _complaint(text)


def _complaint(text):
    return subprocess.run(["bash", "-n"], input=text, capture_output=True, encoding="utf-8").stderr
