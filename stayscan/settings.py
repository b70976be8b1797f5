"""Settings: flags first, then STAYSCAN_* variables, then stayscan.toml."""

import os
import tomllib
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo

from pydantic import Field, ValidationError
from pydantic_settings import (
    BaseSettings,
    InitSettingsSource,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
    SettingsError,
)

from processors.errors import UserError
from processors.quality.settings import QualitySettings
from processors.settings import Section
from processors.vehicles.settings import VehicleSettings
from sinks.geocoders.settings import GeocoderSettings
from sinks.kafka.settings import KafkaSecurity
from stayscan.dashboard.settings import DashboardSettings
from streams.gateway.settings import GatewaySettings
from streams.worker.settings import WorkerSettings

DEFAULT_KAFKA = "127.0.0.1:9092"
DEFAULT_STORE = "stayscan.db"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="STAYSCAN_",
        env_nested_delimiter="__",
        env_ignore_empty=True,
        frozen=True,
        use_attribute_docstrings=True,
    )

    kafka: str | None = None
    """Brokers as `HOST:PORT`, separated by commas. Commands that need one try 127.0.0.1:9092."""
    store: Annotated[str | None, Field(repr=False)] = None
    """A `redis://` or `rediss://` URL, or a SQLite path. Commands that need one use stayscan.db."""
    prefix: Annotated[str, Field(pattern=r"^[A-Za-z0-9._-]{1,100}$")] = "stayscan"
    """What the names of topics and keys start with."""
    timezone: ZoneInfo = ZoneInfo("Asia/Shanghai")
    """The zone of nights, trading days and times written with no offset."""
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    """How to read a date such as 01/02/2024 in a file whose other dates do not settle it."""
    metrics: str | None = None
    """`HOST:PORT` for /metrics, /healthz and /readyz."""

    vehicles: VehicleSettings = VehicleSettings()
    quality: QualitySettings = QualitySettings()
    geocoder: GeocoderSettings = GeocoderSettings()
    kafka_security: KafkaSecurity = KafkaSecurity()
    worker: WorkerSettings = WorkerSettings()
    gateway: GatewaySettings = GatewaySettings()
    dashboard: DashboardSettings = DashboardSettings()

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return init_settings, env_settings, InitSettingsSource(settings_cls, _settings_file())


def load_settings(**flags: Any) -> Settings:
    """Flags that are None were not given. A section's flags come as a dict: vehicles={...}."""
    _refuse_misspelt_variables()
    try:
        return Settings(**_given(flags))
    except ValidationError as error:
        # The value is left out of the message: it may be a password.
        first = error.errors()[0]
        name = ".".join(map(str, first["loc"]))
        if first["type"] == "extra_forbidden":
            raise UserError(f"There is no setting named {name}.") from None
        raise UserError(f"The setting {name} is wrong: {first['msg']}.") from None
    except SettingsError as error:
        raise UserError(f"A STAYSCAN_ variable cannot be read: {error}.") from None


def _refuse_misspelt_variables() -> None:
    """Only near misses: Kubernetes sets STAYSCAN_GATEWAY_PORT and the like by itself."""
    fields = Settings.model_fields
    nested = {
        f"{section}_{name}": f"{section}__{name}"
        for section, field in fields.items()
        if isinstance(field.default, Section)
        for name in type(field.default).model_fields
    }
    for variable in os.environ:
        start, _, name = variable.lower().partition("_")
        if start != "stayscan" or name.partition("__")[0] in fields:
            continue
        head, mark, rest = name.partition("__")
        near = [each + mark + rest for each in get_close_matches(head, fields, 1, cutoff=0.8)]
        if meant := nested.get(name) or ("_" not in head and "".join(near)):
            raise UserError(f"{variable} is no setting: did you mean STAYSCAN_{meant.upper()}?")


def _given(flags: dict[str, Any]) -> dict[str, Any]:
    return {
        name: _given(value) if isinstance(value, dict) else value
        for name, value in flags.items()
        if value is not None
    }


def _settings_file() -> dict[str, Any]:
    named = os.environ.get("STAYSCAN_CONFIG")
    path = Path(named or "stayscan.toml")
    if not named and not path.exists():
        return {}
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise UserError(f"The settings file {path} cannot be read: {error}.") from None
