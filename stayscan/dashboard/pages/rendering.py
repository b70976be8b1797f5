"""Turns a template into a page in the reader's language."""

from collections.abc import Mapping
from datetime import datetime
from urllib.parse import quote, urlencode

from fastapi import Request
from fastapi.responses import HTMLResponse

from processors.quality.job import JOB_NAME as QUALITY
from processors.quality.rules import CLASSES, DAILY_RULES, GRADES, MONTHLY_RULES, RULES
from processors.quality.signs import HABITS, SIGNS
from processors.vehicles.job import JOB_NAME as VEHICLES
from sinks.templates import templates_of
from stayscan.dashboard import language
from stayscan.dashboard.language import COOKIE, language_of
from stayscan.dashboard.pages import findings
from stayscan.dashboard.services import services_of
from stayscan.dashboard.snapshot import lists

KEPT_FILTERS = ("month", *lists.GROUPS)
"""These follow the reader from page to page."""
_YEAR_S = 365 * 86_400

_templates = templates_of("stayscan.dashboard.pages", "templates")
_templates.globals.update(
    **{"RULES": RULES, "DAILY_RULES": DAILY_RULES, "MONTHLY_RULES": MONTHLY_RULES},
    **{"SIGNS": SIGNS, "HABITS": HABITS, "GRADES": GRADES, "CLASSES": CLASSES},
    **{"CLASS_NAMES": language.CLASS_NAMES, "URGENCIES": findings.URGENCIES},
    **{"CLOSED_DAYS_MIN": lists.CLOSED_DAYS_MIN, "NOTHING": language.NOTHING},
    **{"measure": language.measure, "asked": language.asked},
    NO_RESIDENCE=language.NO_RESIDENCE,
    monthly_measures=findings.monthly_measures,
)
_templates.filters.update(total=language.total, count="{:,}".format, percent=language.percent)


class Links:
    def __init__(self, request: Request) -> None:
        self._path = request.scope["raw_path"].decode()
        self.query = {name: text for name, text in request.query_params.items() if text}
        self.query.pop("lang", None)

    def here(self, **changes: object) -> str:
        """This view with some of its query changed. None takes a part out."""
        return _address("/" + self._path.lstrip("/\\"), self.query | changes)

    def to(self, path: str, **query: object) -> str:
        return _address(path, {name: self.query.get(name) for name in KEPT_FILTERS} | query)

    def terminal(self, terminal: str, **query: object) -> str:
        return self.to(f"/terminals/{quote(terminal, safe='')}", **query)

    def export(self, name: str, ending: str) -> str:
        return _address(f"/export/{name}.{ending}", self.query | {"page": None})


def compile_templates() -> None:
    for name in _templates.list_templates():
        _templates.get_template(name)


def render(request: Request, name: str, status: int = 200, /, **context: object) -> HTMLResponse:
    services, say = services_of(request), language_of(request)
    index = services.index
    changed_ms = index.changed_ms[VEHICLES if name in ("fleet", "vehicle") else QUALITY]
    changed = datetime.fromtimestamp(changed_ms / 1000, services.settings.timezone)
    page = _templates.get_template(f"{name}.html.jinja").render(
        context,
        t=say,
        links=Links(request),
        changed=changed if changed_ms else None,
        trouble=index.trouble,
        stamp=getattr(request.state, "stamp", ""),
    )
    response = HTMLResponse(page, status)
    if "lang" in request.query_params:
        response.set_cookie(COOKIE, say.code, _YEAR_S, httponly=True)
    return response


def _address(path: str, query: Mapping[str, object]) -> str:
    given = urlencode({name: value for name, value in query.items() if value not in (None, "")})
    return f"{path}?{given}" if given else path
