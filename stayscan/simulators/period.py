"""The days that a simulation covers."""

from datetime import date, datetime, timedelta, tzinfo

from processors.errors import UserError


def first_day(start: date | None, days: int, zone: tzinfo) -> date:
    """With no start, the data ends yesterday."""
    start = start or datetime.now(zone).date() - timedelta(days)
    # A frame's year counts from 2000, and a wrong clock may be ten years ahead.
    if not 2001 <= start.year <= 2090:
        raise UserError(f"The start {start} is outside the years 2001 to 2090.")
    return start
