"""A page of maps that loads nothing: map tiles would tell their server where the homes are."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from sinks.maps.drawing import COLOURS, NOISE_COLOUR, Stays, draw
from sinks.tables.files import replacing
from sinks.templates import templates_of

# What a browser still opens in a second or two.
PAGE_BYTES_MOST = 20 << 20


def write_map(
    path: Path, vehicles: Iterable[Mapping[str, Stays]], vehicle_count: int, columns: int = 0
) -> int:
    """Each vehicle comes as its panels by their headings, and `columns` of them go in a row.

    Takes vehicles until the page is full, and returns how many that was.
    """
    environment = templates_of("sinks.maps")
    vehicle_template = environment.get_template("vehicle.html.jinja")
    shown, size_bytes = [], 0
    for panels in vehicles:
        html = vehicle_template.render(panels=panels, draw=draw)
        shown.append((next(iter(panels.values())).residence, html))
        columns = columns or min(len(panels), 3)
        size_bytes += len(html)
        if size_bytes > PAGE_BYTES_MOST:
            break
    page = environment.get_template("page.html.jinja").render(
        vehicles=shown,
        vehicle_count=vehicle_count,
        columns=columns or 1,
        colours=COLOURS,
        noise_colour=NOISE_COLOUR,
    )
    with replacing(path) as file:
        file.write(page.encode(errors="replace"))
    return len(shown)
