"""Run as a module, this writes docs/rules.md again."""

from pathlib import Path

import pytest

from processors.errors import UserError
from processors.quality.declarations import ONLINE, SHARE, Feed
from processors.quality.rules import DAILY_RULES, MONTHLY_RULES, RULES
from processors.quality.signs import HABITS, REMARKS, SIGNS
from stayscan.settings import load_settings

PAGE = Path(__file__).parents[3] / "docs" / "rules.md"
TEMPLATE = """\
# Rules

[Terminal quality](quality.md) defines the terms and says how to change a limit. Only D1's subject
and D3's 8 hours are the paper's. The other rules and defaults are ours: starting points, not fitted
to real tobacco shops. This page is generated from the code.

A rule whose feed lacks what it needs is not evaluated. *Follows* names the honest shops that miss a
rule through their size alone; their class, but not their score, excuses them.

## Daily rules

Each one that fires takes 5 points off the day's 100. Only D1 and D2 can fire on a day with no sale.
Those marked * can fire on a running day.

| Id | Name | 名称 | Meaning | Fires when | Needs | Follows | Limit from |
|---|---|---|---|---|---|---|---|
{daily}

## Monthly rules

A month with no sale meets none. M2 is not evaluated without packs sold in the same month a year
before, and M9 is not met without a purchase.

| Id | Name | 名称 | Measure | Met when | Needs | Follows | Limit from |
|---|---|---|---|---|---|---|---|
{monthly}

## Reasons for a class

The first seven are the [signs of false data](quality.md#classes).

| Id | Name | 名称 | Meaning | What to tell the owner |
|---|---|---|---|---|
{signs}
"""


def row(*cells):
    return f"| {' | '.join(cells)} |"


def rule_row(rule):
    limit = rule.limit if not isinstance(rule.limit, tuple) else "{} to {}".format(*rule.limit)
    unit = "" if rule.unit == SHARE else f" ({rule.unit.en})"
    needs = {Feed.NOTHING: "", ONLINE: "logins or heartbeats"}.get(
        rule.needs, rule.needs.name.lower()
    )
    comparison = {">=": "≥", "<=": "≤"}.get(rule.comparison, rule.comparison)
    return row(
        rule.id + "*" * rule.irrevocable,
        *rule.name,
        rule.meaning.en,
        f"{comparison} {limit}{unit}",
        *(needs, rule.follows or "", rule.learnt.value),
    )


def page():
    return TEMPLATE.format(
        daily="\n".join(map(rule_row, DAILY_RULES)),
        monthly="\n".join(map(rule_row, MONTHLY_RULES)),
        signs="\n".join(
            row(f"`{sign.id}`", *sign.name, sign.meaning.en, sign.advice.en)
            for sign in (*HABITS, *REMARKS)
        ),
    )


def test_the_manual_is_current():
    assert PAGE.read_text(encoding="utf-8") == page(), "run `make docs`"


def test_the_stored_order_stays():
    assert list(RULES) == [*(f"D{n}" for n in range(1, 21)), *(f"M{n}" for n in range(1, 10))]
    assert [sign.id for sign in HABITS] == [
        *("batch_entry", "skipped_days", "gone_dark", "partial_scanning", "false_prices"),
        *("part_day", "timer_entries"),
    ]


def test_every_text_is_in_both_languages():
    texts = [
        text
        for each in (*RULES.values(), *SIGNS.values())
        for text in (each.name, each.meaning, each.advice)
    ]
    texts += [sign.explain(0.5) for sign in SIGNS.values()]
    assert all(text.en.isascii() and not text.zh.isascii() for text in texts)


@pytest.mark.parametrize(
    ("quality", "cause"),
    [
        ({"rules": {"D21": {"limit": 1}}}, "no rule D21"),
        ({"rules": {"D9": {"limit": 60}}}, "share from 0 to 1"),
        ({"rules": {"D3": {"limit": [1, 2]}}}, "one number"),
        ({"tiers": {"1": {"rules": {"M9": {"limit": 1}}}}}, "a pair"),
        ({"grades": [60, 70, 80, 90]}, "must fall"),
    ],
)
def test_a_wrong_setting_names_its_cause(quality, cause):
    with pytest.raises(UserError, match=cause):
        load_settings(quality=quality)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
