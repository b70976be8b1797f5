"""Holds what a page shows to what the product prints, takes and publishes."""

import json
import re
import shlex
import tomllib
from contextlib import suppress

import typer
from jsonschema import Draft7Validator

from stayscan.cli import app
from stayscan.settings import Settings
from tests.manual.pages import ROOT

SCHEMAS = sorted((ROOT / "docs" / "contracts").glob("*.schema.json"))


def check_output(shown, printed):
    lines = map(_plain, printed.splitlines())
    for line in filter(None, map(_plain, shown)):
        pattern = ".*".join(re.escape(part.strip()) for part in line.split("..."))
        is_found = line == "..." or any(re.fullmatch(pattern, each) for each in lines)
        assert is_found, f"The page shows\n{line}\nand the command prints\n{printed[:3000]}"


def _plain(line):
    return " ".join(re.sub("[\u2500-\u257f]", " ", line).split())


def check_settings(text):
    Settings.model_validate(tomllib.loads(text))


def check_json(text, printed, folder):
    shown = json.loads(text)
    if any(strict_validator(path).is_valid(shown) for path in SCHEMAS):
        return
    written = [path.read_text() for path in folder.rglob("*.json*") if path.suffix != ".gz"]
    objects = [each for output in (printed, *written) for each in _objects(output)]
    shapes = {tuple(each) for each in objects}
    assert set(shown) in map(set, shapes), f"It fits no schema, nor the page's objects: {shapes}"


def strict_validator(path):
    """Stricter than the file, which lets consumers meet new fields: here they must be declared."""
    schema = json.loads(path.read_text())
    Draft7Validator.check_schema(schema)
    for part in (schema, *schema.get("definitions", {}).values()):
        part["additionalProperties"] = False
    return Draft7Validator(schema, format_checker=Draft7Validator.FORMAT_CHECKER)


def _objects(text):
    for piece in (text, *text.splitlines()[:500]):
        with suppress(ValueError):
            if isinstance(found := json.loads(piece), dict):
                yield found


def unknown_words(line):
    """The commands and options in a line's `stayscan` calls that the product does not have."""
    unknown = []
    for call in re.findall(r"(?:^|\| |-- |=\S+ )stayscan ([^|;&<>]+)", line.replace("\\\n", " ")):
        command, words = typer.main.get_command(app), shlex.split(call)
        if words[0][0].islower() and not command.get_command(None, words[0]):
            unknown.append(words[0])
        while words and hasattr(command, "get_command"):
            # `quality FILE` is short for `quality score FILE`.
            if part := command.get_command(None, words[0]):
                command, words = part, words[1:]
            elif part := command.get_command(None, "score"):
                command = part
            else:
                break
        known = {name for each in command.params for name in (*each.opts, *each.secondary_opts)}
        options = [word.partition("=")[0] for word in words if re.match(r"--?[a-z]", word)]
        unknown += [option for option in options if option not in {*known, "--help"}]
    return unknown


def names_nothing(code):
    """Whether inline code is a path, a module or a setting that the project does not have."""
    if re.fullmatch(r"(processors|sinks|streams|stayscan|tests|benchmarks|deploy)/[\w./-]*", code):
        return not (ROOT / code).exists()
    if module := re.match(r"python -m ((?:stayscan|tests|benchmarks)\.[a-z][\w.]*)", code):
        path = ROOT / module[1].replace(".", "/")
        return not (path.with_suffix(".py").exists() or (path / "__main__.py").exists())
    if (name := re.match(r"(\w+)\.([a-z]+_\w+)( =|$)", code)) and name[1] in Settings.model_fields:
        return name[2] not in type(Settings.model_fields[name[1]].default).model_fields
    return False
