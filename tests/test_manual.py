"""Follows each page of the manual as its reader would.

| Block | What is done with it |
|---|---|
| `sh` | Run, in one shell for the page |
| `console` | The same after `$ `. The other lines must be printed; `...` stands for anything |
| `text` | Must have been printed by the block before |
| `toml` | Must load as settings |
| `json` | Must fit a published schema, or have the keys of an object that the page makes |
| A language and a file name | Saved for the commands that follow |
"""

import os
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from urllib.parse import unquote

import pytest

from tests.manual import checks, exempt
from tests.manual.brought import BROUGHT
from tests.manual.pages import PAGES, ROOT, Block, anchors_of, blocks_of, commands_of, inline_of
from tests.manual.terminal import KAFKA, REDIS, Terminal


def follow(blocks, terminal):
    printed, last = "", ""
    for at, block in enumerate(blocks):
        with at_place(block.place):
            if block.language == "toml":
                checks.check_settings(block.text)
            if block.file:
                later = "".join(each.text for each in blocks[at + 1 :])
                assert block.file in (*later.split(), "stayscan.toml"), "No command reads it."
                (terminal.folder / block.file).write_text(block.text, encoding="utf-8")
            elif block.language in ("sh", "console"):
                last = "".join(run(command, terminal) for command in commands_of(block))
                printed += last
            elif block.language == "text" and not exempt.is_diagram(block):
                checks.check_output(block.text.splitlines(), last)
            else:
                assert block.language in ("toml", "json") or exempt.is_diagram(block), __doc__
    terminal.stop_servers()
    for block in blocks:
        if block.language == "json" and not block.file:
            with at_place(block.place):
                checks.check_json(block.text, printed, terminal.folder)


def run(command, terminal):
    with at_place(f"$ {command.text}"):
        printed = "" if exempt.exempts(command.text) else terminal.run(command.text)
        checks.check_output(command.shown, printed)
        return printed


@contextmanager
def at_place(place):
    try:
        yield
    except Exception as error:
        raise AssertionError(f"{place}\n{error}") from None


def follow_page(page, folder, kafka, redis):
    with closing(Terminal(folder, kafka, redis)) as terminal:
        if page in BROUGHT:
            BROUGHT[page](terminal.folder)
        follow(list(blocks_of(page)), terminal)


def typed_on(page):
    return [command.text for block in blocks_of(page) for command in commands_of(block)]


@pytest.fixture(scope="module")
def followed(request, tmp_path_factory):
    """Starts on all the selected pages, since most commands keep only one core busy."""
    items = [item for item in request.session.items if "followed" in item.fixturenames]
    with ThreadPoolExecutor(min(os.cpu_count(), 4)) as pool:
        futures = {}
        for page in (item.callspec.params["page"] for item in items):
            text = "".join(block.text for block in blocks_of(page) if block.language != "toml")
            servers = [
                request.getfixturevalue(name) if address.rpartition("/")[2] in text else None
                for name, address in (("kafka", KAFKA), ("redis", REDIS))
            ]
            futures[page] = pool.submit(
                follow_page, page, tmp_path_factory.mktemp("page"), *servers
            )
        yield futures
        pool.shutdown(cancel_futures=True)


@pytest.mark.parametrize("page", [page for page in PAGES if any(blocks_of(page))])
def test_the_examples_run_and_show_the_truth(followed, page):
    if error := followed[page].exception():
        pytest.fail(str(error), pytrace=False)


@pytest.mark.parametrize("page", PAGES)
def test_commands_that_are_only_shown_exist(page):
    lines = [*filter(exempt.exempts, typed_on(page))]
    lines += [code.content for code in inline_of(page, "code_inline")]
    assert {line: words for line in lines if (words := checks.unknown_words(line))} == {}


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    targets = [link.attrs["href"] for link in inline_of(page, "link_open")]
    targets += [image.attrs["src"] for image in inline_of(page, "image")]

    def exists(target):
        file, _, anchor = unquote(target).partition("#")
        path = (ROOT / page).parent / file if file else ROOT / page
        return path.exists() and (not anchor or anchor in anchors_of(path))

    assert [each for each in targets if not re.match("https?:", each) and not exists(each)] == []


@pytest.mark.parametrize("page", [page for page in PAGES if page != "CHANGELOG.md"])
def test_the_source_files_and_settings_named_exist(page):
    codes = [code.content for code in inline_of(page, "code_inline")]
    assert [code for code in codes if checks.names_nothing(code)] == []


def test_each_exemption_is_needed():
    typed = [line for page in PAGES for line in typed_on(page)]
    assert [
        each for each in exempt.COMMANDS if not any(re.match(each, line) for line in typed)
    ] == []


@pytest.mark.parametrize(
    ("language", "text", "complaint"),
    [
        ("sh", "false | cat", "exited with 1"),
        ("sh", "cat absent.csv", "exited with 1"),
        ("console", "$ echo 12 homes\n13 homes", "The page shows"),
        ("console", "$ printf 'a\\nb\\n'\nb\na", "The page shows"),
        ("text", "12 homes", "The page shows"),
        ("toml", "[vehicles]\nradius = 1", "radius"),
        ("json", '{"consent": true, "colour": 1}', "fits no schema"),
        ("python", "print(1)", "What is done with it"),
    ],
)
def test_an_untrue_example_fails(tmp_path, language, text, complaint):
    with (
        closing(Terminal(tmp_path, None, None)) as terminal,
        pytest.raises(AssertionError, match=complaint),
    ):
        follow([Block("page", language, "", text)], terminal)


def test_a_wrong_name_is_noticed():
    assert all(map(checks.names_nothing, ["sinks/a.py", "python -m tests.a", "worker.a_b = 1"]))
    assert checks.unknown_words("stayscan house") == ["house"]
    assert checks.unknown_words("A=1 stayscan simulate fleet -o a --cars 3") == ["--cars"]
