"""Jinja set up so that users' text stays text and a missing value is an error."""

from jinja2 import Environment, PackageLoader, StrictUndefined


def templates_of(package: str, folder: str = ".") -> Environment:
    return Environment(
        loader=PackageLoader(package, folder),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
