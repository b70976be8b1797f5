"""What the API takes and gives, for its OpenAPI description. The results are the topics' own."""

from datetime import date
from typing import Any, Generic, Literal, TypeVar

import msgspec

from processors.vehicles.residences import Residence

Item = TypeVar("Item")


class Event(msgspec.Struct, kw_only=True):
    """What a till reports. One with an `id` can be sent again and still counts once."""

    id: str | None = None
    type: Literal["scan", "login", "logout", "heartbeat", "stock"] = "scan"
    terminal: str
    time: str
    receipt: str | None = None
    barcode: str | None = None
    quantity: float = 1
    unit: Literal["pack", "carton"] | None = None
    price: float | None = None
    payment: str | None = None
    movement: Literal["purchase", "count"] | None = None


class Refusal(msgspec.Struct):
    """`index` is the event's place in the request, from 0."""

    index: int
    reason: str


class Outcome(msgspec.Struct):
    """The accepted events are safe. Sending a refused one again would not help."""

    accepted: int
    refused: list[Refusal]


class FiredRule(msgspec.Struct):
    id: str
    value: float | None
    limit: float


class Day(msgspec.Struct):
    """A message of the daily topic."""

    schema: Literal[1]
    terminal: str
    date: date
    version: int
    final: bool
    score: float
    rules: list[FiredRule]
    not_evaluated: list[str]


class MonthlyRule(FiredRule):
    met: bool | None
    within: tuple[float, float] | msgspec.UnsetType = msgspec.UNSET


class Reason(msgspec.Struct):
    id: str
    value: float
    text: str


class Month(msgspec.Struct, rename={"quality_class": "class"}):
    """A message of the monthly topic."""

    schema: Literal[1]
    terminal: str
    month: str
    version: int
    final: bool
    score: float
    grade: Literal["A", "B", "C", "D", "E"]
    quality_class: Literal["high", "normal", "abnormal"]
    reasons: list[Reason]
    rules: list[MonthlyRule]
    not_evaluated: list[str]
    daily_mean: float
    scored_days: int
    active_days: int
    days_fired: dict[str, int]


class Terminal(Month):
    """A terminal's month, with its line of the register."""

    name: str | None
    district: str | None
    manager: str | None
    tier: str | None
    last_sale: date | None
    last_event: date | None


class Page(msgspec.Struct, Generic[Item]):
    """`next` is the path of the following page, or null after the last."""

    items: list[Item]
    total: int
    next: str | None


class Error(msgspec.Struct):
    error: str


TERMINAL_FIELDS = Terminal.__struct_fields__[len(Month.__struct_fields__) :]

_NAMED = {
    **{"Residence": Residence, "Outcome": Outcome, "Error": Error, "Event": Event},
    **{"Terminals": Page[Terminal], "Days": Page[Day], "Months": Page[Month]},
}
_references, COMPONENTS = msgspec.json.schema_components(
    list(_NAMED.values()), ref_template="#/components/schemas/{name}"
)
SCHEMAS = dict(zip(_NAMED, _references, strict=True))


def answer(description: str, shape: str = "Error") -> dict[str, Any]:
    return {"description": description, "content": {"application/json": {"schema": SCHEMAS[shape]}}}
