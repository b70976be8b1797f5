"""One vehicle's stays, clusters and home as SVG, on a plane in metres with north up.

The drawing is complete without a script or a style sheet. `zoom.js` adds zoom and pan.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from markupsafe import Markup
from numpy.typing import NDArray

from processors.geo.distance import east_north_m

Floats = NDArray[np.float64]
Say = Callable[[str], str]
"""Translates the drawing's few English words."""

WIDTH, HEIGHT = 640, 480
# Paul Tol's vibrant and muted colours, which colour-blind readers can tell apart.
COLOURS = ("#0077bb", "#ee7733", "#009988", "#ee3377", "#33bbee", "#999933", "#aa4499", "#cc3311")
NOISE_COLOUR = "#9aa5b1"
_INK = "#1c2733"
_MARGIN, _SCALE_BAR_MOST = 60, 130
_LEAST_SPAN_M = 300
# A few far journeys would otherwise shrink the everyday places to a dot.
_SHARE_IN_VIEW = 0.9
# Outline, fill and the height of the label. They stand on a pole, so as not to hide the stays.
_HOUSE = "M0 0V-15M0-33 10-24H6V-15H-6V-24H-10Z"
_SYMBOLS = {
    "Home": (_HOUSE, "#cc3311", -37),
    "Earlier home": (_HOUSE, "#fff", -37),
    "Work": ("M0 0V-15M-7-28H7V-15H-7Z", "#ffd23f", -33),
    "True home": ("M-5-5 5 5M-5 5 5-5", "none", 27),
}


@dataclass(frozen=True)
class Stays:
    """One vehicle under one clustering setting, in WGS-84."""

    latitude: Floats
    longitude: Floats
    seconds: NDArray[np.number[Any]]
    cluster: NDArray[np.integer[Any]]
    """Any numbering, with -1 for a stay in no cluster."""
    residence: Mapping[str, Any]
    true_homes: Sequence[tuple[float, float]] = ()

    @property
    def cluster_count(self) -> int:
        return len(np.unique(self.cluster[self.cluster >= 0]))


def draw(stays: Stays, say: Say = str) -> Markup:
    """Holds no text of the user's. Its styles are attributes, which a strict CSP allows."""
    marks = list(_marks(stays))
    latitude = np.concatenate([stays.latitude, [mark[1] for mark in marks]])
    longitude = np.concatenate([stays.longitude, [mark[2] for mark in marks]])
    count = len(stays.latitude)
    points = np.empty((0, 2))
    if len(latitude):
        # The origin goes by the stays alone, so that every setting's panel has the same one.
        middle = np.argsort(latitude[: count or None])[count // 2]
        east, north = east_north_m(latitude[middle], longitude[middle], latitude, longitude)
        points = np.column_stack([east, -north])
    view = _fit(_everyday(points[:count], stays.seconds) if count else points)
    x, y, scale = view
    shift = np.array([WIDTH / 2 - x * scale, HEIGHT / 2 - y * scale])
    home = points[count] if stays.residence.get("home") else (x, y)
    parts = [
        f'<svg class="stay-map" xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}"'
        f' role="img" aria-label="{say("Map of {} stays").format(count)}"'
        ' font-size="14" font-family="sans-serif"'
        f' data-start="{_numbers(*view)}" data-all="{_numbers(*_fit(points))}"'
        f' data-home="{_numbers(*home, HEIGHT / 900)}">'
        f'<rect width="{WIDTH}" height="{HEIGHT}" fill="#fbfcfd"/>'
        f'<g class="ground" transform="translate({_numbers(*shift)}) scale({scale:.6g})"'
        ' fill="none" stroke-linecap="round" stroke-opacity=".6">',
        *_dots(points[:count], stays, say),
        "</g>",
        *(
            _mark(name, point, point * scale + shift, say)
            for (name, *_), point in zip(marks, points[count:], strict=True)
        ),
        _scale_bar(scale),
        "</svg>",
    ]
    return Markup("".join(parts))


def _marks(stays: Stays) -> Iterator[tuple[str, float, float]]:
    residence = stays.residence
    places = [("Home", residence.get("home")), ("Work", residence.get("work"))]
    places += [("Earlier home", move.get("from")) for move in residence.get("moves") or ()]
    yield from ((name, place["latitude"], place["longitude"]) for name, place in places if place)
    yield from (("True home", *position) for position in stays.true_homes)


def _everyday(points: Floats, seconds: NDArray[np.number[Any]]) -> Floats:
    distance_m = np.hypot(*(points - np.median(points, axis=0)).T)
    order = np.argsort(distance_m)
    reach_m = np.quantile(distance_m, _SHARE_IN_VIEW, method="higher")
    half_the_time = seconds[order].cumsum().searchsorted(seconds.sum() / 2)
    reach_m = max(1.5 * reach_m, distance_m[order[half_the_time]])
    return points.compress(distance_m <= reach_m, axis=0)


def _fit(points: Floats) -> tuple[float, float, float]:
    """The middle of a view that holds the points, and its pixels per metre."""
    low, high = (points.min(axis=0), points.max(axis=0)) if len(points) else np.zeros((2, 2))
    room = np.array([WIDTH, HEIGHT]) - 2 * _MARGIN
    x, y = (low + high) / 2
    return x, y, (room / np.maximum(high - low, _LEAST_SPAN_M)).min()


def _dots(points: Floats, stays: Stays, say: Say) -> Iterator[str]:
    """A dot is a round-ended line of no length, so that it keeps its size at any zoom."""
    hours = stays.seconds / 3600
    sizes = np.clip(4 + 4 * np.sqrt(hours), 4, 26).astype(int)
    labels, members = np.unique(stays.cluster, return_inverse=True)
    counts, totals = np.bincount(members), np.bincount(members, hours)
    paths: list[dict[int, dict[str, None]]] = [{} for _ in labels]
    rounded = points.round().astype(int).tolist()
    for member, size, (x, y) in zip(members.tolist(), sizes.tolist(), rounded, strict=True):
        paths[member].setdefault(size, {})[f"M{x} {y}h0"] = None
    # Colours go by time parked, so the main place looks the same under every setting.
    for rank, member in reversed(list(enumerate(np.lexsort((-totals, labels < 0)).tolist()))):
        name, colour = f"{say('Cluster')} {rank + 1}", COLOURS[rank % len(COLOURS)]
        if labels[member] < 0:
            name, colour = say("In no cluster"), NOISE_COLOUR
        yield f'<g stroke="{colour}"><title>{name}: {say("stays")} {counts[member]:,}, '
        yield f"{say('hours')} {totals[member]:,.0f}</title>"
        for size, dots in paths[member].items():
            yield f'<path vector-effect="non-scaling-stroke" stroke-width="{size}"'
            yield f' d="{"".join(dots)}"/>'
        yield "</g>"


def _mark(name: str, point: Floats, pixel: Floats, say: Say) -> str:
    outline, fill, label_y = _SYMBOLS[name]
    return (
        f'<g class="mark" data-at="{_numbers(*point)}" transform="translate({_numbers(*pixel)})"'
        f' pointer-events="none"><path d="{outline}" fill="{fill}" stroke="{_INK}"'
        f' stroke-width="1.5"/><text y="{label_y}" text-anchor="middle" fill="{_INK}"'
        f' stroke="#fff" stroke-width="3" paint-order="stroke">{say(name)}</text></g>'
    )


def _scale_bar(scale: float) -> str:
    power = 10 ** math.floor(math.log10(_SCALE_BAR_MOST / scale))
    metres = next(step * power for step in (5, 2, 1) if step * power * scale <= _SCALE_BAR_MOST)
    label = f"{metres / 1000:g} km" if metres >= 1000 else f"{metres:g} m"
    return (
        f'<g class="scale" transform="translate(16 {HEIGHT - 14})" fill="{_INK}">'
        f'<rect width="{metres * scale:.1f}" height="3"/><text y="-6">{label}</text></g>'
        f'<text x="{WIDTH - 14}" y="24" text-anchor="end" fill="{_INK}">N ↑</text>'
    )


def _numbers(*numbers: float) -> str:
    return " ".join(f"{number:.7g}" for number in numbers)
