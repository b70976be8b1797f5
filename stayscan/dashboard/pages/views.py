"""What the address of a list asks for: a month, some terminals, an order and a page."""

from dataclasses import dataclass
from datetime import date
from math import ceil
from typing import Literal, NamedTuple

import polars as pl
from pydantic import Field

from processors.quality.rules import RULES
from processors.quality.signs import SIGNS
from stayscan.dashboard.language import Refused
from stayscan.dashboard.pages.summaries import is_silent
from stayscan.dashboard.snapshot import lists
from stayscan.dashboard.snapshot.shops import Shops


class PageQuery(lists.Filters):
    rule: str = Field("", pattern=f"^({'|'.join([*RULES, *SIGNS])})?$")
    """Only the terminals that broke this rule or showed this sign."""
    show: Literal["", "silent", "closed"] = ""
    sort: str = Field("score", pattern=f"^-?({'|'.join(lists.SORTS)})$")
    by: Literal["", "district", "manager", "tier"] = ""
    """What the overview compares."""
    page: int = Field(1, ge=1)


class Pager(NamedTuple):
    number: int
    last: int
    first: int
    """The place in the list of the page's first row, from 0."""
    total: int
    rows: pl.DataFrame


@dataclass(frozen=True)
class View:
    shops: Shops
    query: PageQuery

    def __post_init__(self) -> None:
        if self.month not in self.shops.months:
            raise Refused(
                404, f"Nothing is stored for {self.month}.", f"没有 {self.month} 的数据。"
            )

    @property
    def month(self) -> str:
        return self.query.month or self.shops.opening_month

    @property
    def today(self) -> date:
        return self.shops.today(self.month)

    @property
    def rows(self) -> pl.DataFrame:
        """Before any filter."""
        return self.shops.rows(self.month)

    @property
    def chosen(self) -> pl.LazyFrame:
        return self.rows.lazy().filter(self.condition)

    @property
    def condition(self) -> pl.Expr:
        condition = self.query.condition()
        if self.query.rule:
            condition &= lists.breaks(self.query.rule)
        if self.query.show:
            condition &= lists.IS_CLOSED if self.query.show == "closed" else is_silent(self.today)
        return condition

    def choices(self) -> dict[str, list[str]]:
        return lists.choices(self.rows, self.query)

    def terminals(self) -> pl.DataFrame:
        return lists.listed(self.rows, self.condition, self.query.sort)

    def to_visit(self) -> pl.DataFrame:
        return lists.to_visit(self.rows, self.condition)

    def closed(self) -> pl.DataFrame:
        return lists.closed(self.rows, self.condition)

    def paged(self, rows: pl.DataFrame, size: int) -> Pager:
        """A list may have shrunk since the link was made."""
        last = max(ceil(len(rows) / size), 1)
        number = min(self.query.page, last)
        first = (number - 1) * size
        return Pager(number, last, first, len(rows), rows.slice(first, size))
