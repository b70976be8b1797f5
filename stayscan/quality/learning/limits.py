"""Learnt limits as a settings file, and as a table for the person who asked."""

import tomllib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit import TOMLDocument
from tomlkit.items import InlineTable

from processors.errors import UserError
from processors.learning.calibration import Calibration
from processors.quality.settings import QualitySettings
from sinks.tables.records import Record


def read_settings_file(path: Path | None) -> str:
    """Empty if there is no such file yet."""
    if path is None or not path.is_file():
        return ""
    try:
        text = path.read_text(encoding="utf-8-sig")
        tomllib.loads(text)
    except ValueError as error:
        raise UserError(
            f"{path} is not a settings file, so it is left as it is: {error}."
        ) from None
    return text


def with_limits(text: str, calibrations: Sequence[Calibration]) -> str:
    """The settings with the learnt limits in them. Other settings and comments stay."""
    document, new_tables = tomlkit.parse(text), []
    for each in calibrations:
        if each.limit is None:
            continue
        rule = each.rule
        tier = () if each.tier is None else ("tiers", each.tier)
        names = ["quality", *tier, "rules", rule.id]
        table, missing, is_inline = _deepest_table(document, names)
        if missing and not is_inline:
            # As text at the end: tomlkit would put a table amid dotted keys, and so capture them.
            about = f"{rule.name.en} ({rule.unit.en}), by {rule.learnt.value}"
            heading = tomlkit.key(names).as_string()
            new_tables.append(f"\n[{heading}]  # {about}\nlimit = {each.limit}\n")
            continue
        for name in missing:
            table[name] = tomlkit.inline_table()
            table = table[name]
        table["limit"] = each.limit
    return (document.as_string() + "".join(new_tables)).lstrip("\n")


def _deepest_table(document: TOMLDocument, names: list[str]) -> tuple[Any, list[str], bool]:
    """The last table on the path that exists, the names after it, and whether it is in braces."""
    table: Any = document
    is_inline = False
    for depth, name in enumerate(names):
        # A rule's id may be written in lower case.
        key = name.lower() if depth == len(names) - 1 and name not in table else name
        if key not in table:
            return table, names[depth:], is_inline
        table = table[key]
        if not isinstance(table, dict):
            raise UserError(f"The setting {'.'.join(names[: depth + 1])} must be a table.")
        is_inline |= isinstance(table, InlineTable)
    return table, [], is_inline


def limit_rows(calibrations: Sequence[Calibration], before: QualitySettings) -> Iterator[Record]:
    for each in calibrations:
        yield {
            "tier": each.tier,
            "rule": each.rule.id,
            "name": each.rule.name.en,
            "method": each.rule.learnt.value,
            "samples": each.samples,
            "before": before.limit(each.rule.id, each.tier),
            "limit": each.limit,
            "why_not": each.why_not,
        }
