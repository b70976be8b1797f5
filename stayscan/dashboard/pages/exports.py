"""The lists as CSV and XLSX, whole, with headings in the reader's language."""

import re
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from io import BytesIO
from itertools import chain
from typing import Literal

from fastapi import APIRouter, Request, Response
from fastapi.responses import StreamingResponse

from processors.quality.rules import DAILY_RULES, MONTHLY_RULES, RULES
from processors.quality.signs import SIGNS
from processors.quality.stored import MonthRecord
from sinks.tables.records import Cell, batches
from sinks.tables.spreadsheets import csv_lines, write_xlsx
from stayscan.dashboard.language import CLASS_NAMES, Language, asked, language_of
from stayscan.dashboard.pages import summaries
from stayscan.dashboard.pages.findings import URGENCIES, monthly_measures, visits_of
from stayscan.dashboard.pages.shops import Viewed
from stayscan.dashboard.pages.views import View
from stayscan.dashboard.services import ForUsers
from stayscan.dashboard.snapshot.index import Index

Sheet = Iterator[list[Cell]]
"""The headings, then the rows."""

_XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
# What Excel would take for a number or a date: 00123, 420526100123, 3E10, 3-12.
_NUMERIC = re.compile(r"\d[\d.,:/Ee+-]*\d")

router = APIRouter(include_in_schema=False)


@router.get("/export/{name}.{ending}")
def export(
    name: Literal["terminals", "visits", "rules"],
    ending: Literal["csv", "xlsx"],
    request: Request,
    view: Viewed,
    services: ForUsers,
) -> Response:
    rows = _SHEETS[name](view, services.index, language_of(request))
    headings = list(map(str, next(rows)))
    headers = {"Content-Disposition": f'attachment; filename="{name}-{view.month}.{ending}"'}
    if ending == "xlsx":
        file = BytesIO()
        write_xlsx(headings, batches(rows), file)
        return Response(file.getvalue(), headers=headers, media_type=_XLSX)
    lines = csv_lines(headings, batches(map(_kept_as_text, rows)))
    content = chain([BOM_UTF8], map(str.encode, lines))
    return StreamingResponse(content, headers=headers, media_type="text/csv")


def _kept_as_text(row: list[Cell]) -> list[Cell]:
    """CSV has no types, but Excel and WPS leave a cell that ends in a tab as it is."""
    return [f"{cell}\t" if type(cell) is str and _NUMERIC.fullmatch(cell) else cell for cell in row]


def _shop_headings(say: Language) -> list[Cell]:
    return [
        *(say("Terminal", "终端编号"), say("Name", "店名"), say("District", "片区")),
        *(say("Manager", "客户经理"), say("Tier", "档位"), say("Month", "月份")),
        *(say("Score", "总分"), say("Grade", "等级"), say("Class", "类别")),
    ]


def _shop(month: MonthRecord, say: Language) -> list[Cell]:
    return [
        *(month.terminal, month.name, month.district, month.manager, month.tier, month.month),
        *(float(month.score), month.grade, say(CLASS_NAMES[month.quality_class])),
    ]


def _terminals(view: View, index: Index, say: Language) -> Sheet:
    headings = [*_shop_headings(say), say("Reasons", "原因"), say("Rules missed", "未达标规则")]
    for rule in MONTHLY_RULES:
        headings += f"{rule.id} {say(rule.name)}", f"{rule.id} {say('limit', '标准')}"
    yield headings + [
        f"{rule.id} {say(rule.name)}{say(' (days)', '（天）')}" for rule in DAILY_RULES
    ]
    limits: dict[tuple[str, object], str] = {}
    for month in filter(None, index.records(view.terminals())):
        measures = monthly_measures(month)
        reasons = [say(SIGNS[sign].explain(value)) for sign, value in month.reasons]
        missed = " ".join(each.rule.id for each in measures if each.met is False)
        row = [*_shop(month, say), say.sentences(reasons), missed]
        for rule, value, limit, _ in measures:
            if (rule.id, limit) not in limits:
                limits[rule.id, limit] = asked(rule, limit)
            row += value, limits[rule.id, limit]
        days = zip(month.fired_days, month.evaluated_days, strict=True)
        yield row + [fired if evaluated else None for fired, evaluated in days]


def _visits(view: View, index: Index, say: Language) -> Sheet:
    yield [
        *(say("Rank", "序号"), say("Need", "缓急"), *_shop_headings(say)),
        *(say("Last sale", "最后销售"), say("Reasons", "原因"), say("Tell the owner", "告知店主")),
    ]
    for rows, is_closed in ((view.to_visit(), False), (view.closed(), True)):
        for rank, (month, _, last_sale, found) in enumerate(visits_of(rows, index, say), 1):
            need = (
                say("Probably closed", "疑似歇业") if is_closed else say(URGENCIES[found.urgency])
            )
            yield [
                *(None if is_closed else rank, need, *_shop(month, say)),
                last_sale.isoformat() if last_sale else None,
                *(say.sentences(found.reasons), say.sentences(found.advice)),
            ]


def _rules(view: View, index: Index, say: Language) -> Sheet:
    yield [
        *(say("Rule", "规则"), say("Name", "名称"), say("Meaning", "含义"), say("Limit", "标准")),
        *(say("Unit", "单位"), say("Evaluated", "评估次数"), say("Broken", "触发次数")),
        say("Terminals", "涉及终端"),
    ]
    firings, limits = summaries.firings(view.chosen), summaries.limits_in_force(view.chosen)
    for rule in RULES.values():
        fired, evaluated, terminals = firings[rule.id]
        in_force = "; ".join(asked(rule, limit) for limit in limits[rule.id])
        texts = rule.id, say(rule.name), say(rule.meaning), in_force, say.unit(rule)
        yield [*texts, evaluated, fired, terminals]


_SHEETS: dict[str, Callable[[View, Index, Language], Sheet]] = {
    "terminals": _terminals,
    "visits": _visits,
    "rules": _rules,
}
