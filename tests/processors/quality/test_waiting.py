"""A very busy terminal's events wait before they are merged, and that changes no result."""

import random
from datetime import datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from processors.quality.days import waiting
from tests.processors.quality.bench import Bench, in_time_order, scan
from tests.processors.quality.untidy import closed_results, untidy_events

EVERY_SALE = {"D12": {"limit": 0}}


def sales(first, count, day=1):
    return [scan("T", day, 8 + n / 3600, id=f"e{n}") for n in range(first, first + count)]


@pytest.fixture
def bench():
    """With 100 events waiting."""
    bench = Bench(rules=EVERY_SALE)
    bench.feed(sales(0, 6000))
    assert bench.feed(sales(6000, 60)) == bench.feed(sales(6060, 40)) == []
    return bench


def test_the_bytes_written_grow_no_faster_than_the_events():
    def bytes_written(count):
        bench, total = Bench(), 0
        for first in range(0, count, 250):
            bench.take(sales(first, 250))
            before = dict(bench.tables["events"]) | bench.tables["waiting"]
            bench.checkpoint()
            after = bench.tables["events"] | bench.tables["waiting"]
            total += sum(len(record) for _, record in after.items() - before.items())
        return total

    assert bytes_written(40_000) < 4 * bytes_written(10_000)


def test_waiting_events_are_scored_in_a_time_that_follows_the_size_of_the_day(bench):
    bench.now_ms += 359
    assert bench.checkpoint() == []
    bench.now_ms += 1
    bench.checkpoint()
    assert bench.fired("T", 1)["D12"] == 6100 and not bench.tables["waiting"]


def test_waiting_events_outlive_a_crash_and_are_not_counted_twice(bench):
    bench.restart()
    bench.feed(sales(6090, 20))
    assert bench.fired("T", 1)["D12"] == 6110 and not bench.tables["waiting"]


def test_no_day_closes_without_its_waiting_events(bench):
    bench.feed(sales(0, 1, day=2))
    assert bench.day("T", 1)["final"] and bench.fired("T", 1)["D12"] == 6100


@settings(max_examples=10)
@given(st.integers(0, 10**6))
def test_the_results_are_those_of_merging_at_once(seed):
    chance, last_day = random.Random(seed), datetime(2026, 3, 31)
    events = in_time_order(untidy_events(chance, last_day - timedelta(11), 12))
    at_once, bench = Bench(late_days=2), Bench(late_days=2)
    at_once.feed(events)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(waiting, "LARGE_EVENTS", 4)
        patch.setattr(waiting, "WAITING_SHARE", 5)
        for start in range(0, len(events), 10):
            bench.feed(events[max(start - 1, 0) : start + 10])
            if chance.random() < 0.1:
                bench.restart()
        assert closed_results(bench, last_day) == closed_results(at_once, last_day)
