"""The fleet's pages."""

import re
from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from markupsafe import Markup

from processors.quality.declarations import Text
from sinks.maps.drawing import draw
from stayscan.dashboard.language import Language, language_of
from stayscan.dashboard.rendering import render
from stayscan.dashboard.services import ForAnyReader, Unchecked
from stayscan.dashboard.vehicles import stays_to_draw

STAYS_LISTED_MAX = 20
STATUS_NAMES = {
    "resolved": Text("Home found", "已识别居住地"),
    "learning": Text("Still learning", "数据不足"),
    "none": Text("No home", "无固定居住地"),
}
_MAP_WORDS = {
    **{"Home": "居住地", "Earlier home": "原居住地", "Work": "工作地"},
    **{"Cluster": "地点", "In no cluster": "零散停留", "stays": "次数", "hours": "小时"},
}
_MAP_TEXT = re.compile(f"(?<=[> ])({'|'.join(_MAP_WORDS)})(?=[< :])")

router = APIRouter(include_in_schema=False)
Vin = Annotated[str, Query()]


@router.get("/fleet")
def fleet(request: Request, services: ForAnyReader) -> Response:
    request.state.stamp = services.index.stamp
    counts = services.index.fleet.counts(datetime.now(services.settings.timezone).date())
    return render(request, "fleet", counts=counts, access=services.access, statuses=STATUS_NAMES)


@router.get("/fleet/vehicle")
def vehicle(vin: Vin, request: Request, services: Unchecked) -> Response:
    """Never refreshes itself: each view is one line of the audit log."""
    say, held = language_of(request), services.vehicles.held(request, vin)
    if not held or not held["residence"]:
        is_erased = bool(held and held["consent"] and not held["consent"]["consented"])
        outcome = "erased" if is_erased else "unknown"
        return render(request, "vehicle", 404, vin=vin, held=None, outcome=outcome)
    if services.settings.vehicles.coarsen_m:
        # Exact stays would undo the coarsening.
        held["stays"] = []
    return render(
        request,
        "vehicle",
        vin=held["vin"],
        held=held,
        status=STATUS_NAMES[held["residence"]["status"]],
        stays=held["stays"][: -STAYS_LISTED_MAX - 1 : -1],
        map=_translated(draw(stays_to_draw(held)), say),
    )


@router.post("/fleet/vehicle")
def erase(vin: Vin, request: Request, services: Unchecked) -> Response:
    outcome = "erased" if services.vehicles.erase(request, vin) else "withdrawn"
    return render(request, "vehicle", vin=vin, held=None, outcome=outcome)


def _translated(drawing: Markup, say: Language) -> Markup:
    """The drawing holds no text but its own few English words."""
    return Markup(_MAP_TEXT.sub(lambda word: say(word[0], _MAP_WORDS[word[0]]), str(drawing)))
