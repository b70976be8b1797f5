"""The base of every group of settings."""

from pydantic import BaseModel, ConfigDict


class Section(BaseModel):
    """A table of stayscan.toml. The docstring under a field is its line in the manual."""

    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True)
