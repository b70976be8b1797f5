"""The pages, the API and their errors as one web application."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from importlib.metadata import version
from importlib.resources import files
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.openapi.utils import get_openapi
from fastapi.responses import JSONResponse, PlainTextResponse
from starlette.exceptions import HTTPException
from starlette.middleware.gzip import GZipMiddleware
from starlette.requests import ClientDisconnect

from processors.errors import UserError
from stayscan.dashboard import api, exports, fleet_pages, pages
from stayscan.dashboard.intake import KafkaIntake
from stayscan.dashboard.rendering import compile_templates, render
from stayscan.dashboard.services import ForAnyReader, Services
from stayscan.dashboard.shapes import COMPONENTS

RETRY_AFTER_S = 5

_ASSETS = {
    "dashboard.css": ("stayscan.dashboard", "static/dashboard.css", "text/css"),
    "live.js": ("stayscan.dashboard", "static/live.js", "text/javascript"),
    "icon.svg": ("stayscan.dashboard", "static/icon.svg", "image/svg+xml"),
    "zoom.js": ("sinks.maps", "zoom.js", "text/javascript"),
}


def create_app(services: Services) -> FastAPI:
    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        yield
        if isinstance(services.intake, KafkaIntake):
            await services.intake.close()

    # FastAPI's pages of documentation load scripts from the internet, and its traces hold paths.
    app = FastAPI(
        openapi_url=None,
        lifespan=lifespan,
        telemetry={"auto_configure": False, "exclude": lambda scope: True},
    )
    app.state.services = services
    app.add_middleware(GZipMiddleware, compresslevel=1)
    for module in (api, pages, fleet_pages, exports):
        app.include_router(module.router)
    _add_plain_routes(app, services)
    _add_error_pages(app)
    compile_templates()
    return app


def _add_plain_routes(app: FastAPI, services: Services) -> None:
    description = _openapi(app)

    @app.get(f"{api.PREFIX}/openapi.json")
    @app.get("/openapi.json")
    async def openapi() -> Response:
        return JSONResponse(description)

    @app.get("/static/{name}")
    def asset(name: str) -> Response:
        if name not in _ASSETS:
            raise HTTPException(404)
        package, path, kind = _ASSETS[name]
        kept = {"Cache-Control": "max-age=600"}
        return Response(files(package).joinpath(path).read_bytes(), headers=kept, media_type=kind)

    @app.get("/stamp")
    async def stamp(services: ForAnyReader) -> Response:
        return PlainTextResponse(services.index.stamp)

    @app.get("/healthz")
    async def live() -> Response:
        return PlainTextResponse("yes\n")

    @app.get("/readyz")
    async def ready() -> Response:
        is_ready = services.is_warm and not services.index.trouble
        return PlainTextResponse("yes\n" if is_ready else "no\n", 200 if is_ready else 503)


def _openapi(app: FastAPI) -> dict[str, Any]:
    description = get_openapi(title="stayscan", version=version("stayscan"), routes=app.routes)
    schemes = {name: {"type": "http", "scheme": name} for name in ("basic", "bearer")}
    components = {"schemas": COMPONENTS, "securitySchemes": schemes}
    return description | {"components": components, "security": [{name: []} for name in schemes]}


def _add_error_pages(app: FastAPI) -> None:
    @app.exception_handler(pages.NothingStored)
    def nothing_stored(request: Request, error: Exception) -> Response:
        return render(request, "empty")

    @app.exception_handler(HTTPException)
    def refused(request: Request, error: HTTPException) -> Response:
        return _error(request, error.status_code, error.detail, error.headers)

    @app.exception_handler(RequestValidationError)
    def wrong(request: Request, error: RequestValidationError) -> Response:
        first = error.errors()[0]
        return _error(request, 400, f"The parameter {first['loc'][-1]} is wrong: {first['msg']}.")

    @app.exception_handler(UserError)
    def unavailable(request: Request, error: UserError) -> Response:
        return _error(request, 503, str(error), {"Retry-After": str(RETRY_AFTER_S)})

    @app.exception_handler(ClientDisconnect)
    def gone(request: Request, error: Exception) -> Response:
        return _error(request, 400, "The request was cut off.")


def _error(
    request: Request, status: int, message: str, headers: Mapping[str, str] | None = None
) -> Response:
    if request.scope["path"].startswith("/api/"):
        return JSONResponse({"error": message}, status, headers)
    request.state.stamp = ""
    page = render(request, "error", status, code=status, message=message)
    page.headers.update(headers or {})
    return page
