import json
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

import polars as pl
import pytest
from polars import col
from polars.testing import assert_frame_equal

from stayscan.simulators.shops import District, district
from stayscan.simulators.shops.catalogue import ean13
from stayscan.simulators.tables import write_events

ZONE = ZoneInfo("Asia/Shanghai")
START = date(2026, 3, 1)
IS_SALE = (col("type") == "scan") & (col("quantity") > 0)
PACKS = col("quantity") * col("unit").replace_strict({"pack": 1, "carton": 10})


@pytest.fixture(scope="module")
def shops():
    return District(150, 31, START, ZONE, seed=3)


@pytest.fixture(scope="module")
def sent(shops):
    return pl.concat(shops.events())


@pytest.fixture(scope="module")
def events(sent):
    return sent.unique("id").filter(col("time").dt.year() == 2026).sort("terminal", "time")


def ranges(shops, measures):
    """The least and the greatest `value` among the shops of each behaviour."""
    spans = measures.drop_nulls().join(shops.truth(), on="terminal").group_by("behaviour")
    rows = spans.agg(least=col("value").min(), most=col("value").max()).rows()
    return {behaviour: (least, most) for behaviour, least, most in rows}


def test_every_cheat_comes_at_every_strength(shops):
    cheats = shops.truth().filter(col("label") == "cheating")
    assert cheats["behaviour"].n_unique() == 7
    assert cheats.select("behaviour", "strength").n_unique() == 21


def test_price_list_has_distinct_valid_codes(shops):
    assert ean13("400638133393") == "4006381333931"
    prices = shops.price_list()
    codes = [*prices["pack_barcode"], *prices["carton_barcode"]]
    assert len(set(codes)) == 2 * len(prices)
    assert all(code.startswith("6901028") and code == ean13(code[:12]) for code in codes)


def test_days_left_out_show_as_days_without_sales(shops, events):
    days = events.filter(IS_SALE).group_by("terminal").agg(value=col("time").dt.date().n_unique())
    spans = ranges(shops, days)
    assert spans["honest"][0] >= 23
    assert max(spans[each][1] for each in ("skipped_days", "dark", "closed")) <= 24


def test_partial_scanning_shows_against_purchases(shops, events):
    bought = PACKS.filter(col("movement") == "purchase").sum().replace(0, None)
    through = events.group_by("terminal").agg(value=PACKS.filter(IS_SALE).sum() / bought)
    # A small shop's few cartons a month make its ratio wander.
    busy = shops.truth().filter(col("receipts_per_day") > 40).select("terminal")
    spans = ranges(shops, through.join(busy, "terminal"))
    assert spans["partial"][1] < 0.75 < spans["honest"][0]


def test_false_prices_show_against_the_price_list(shops, events):
    sales = events.filter(IS_SALE).join(
        shops.price_list(), left_on="barcode", right_on="pack_barcode"
    )
    ratio = col("price") / col("pack_retail")
    off = sales.group_by("terminal").agg(value=(~ratio.is_between(0.89, 1.2)).mean())
    spans = ranges(shops, off)
    assert spans["honest"][1] < 0.05 < 0.2 < spans["false_prices"][0]


def test_part_day_tills_sell_in_few_hours(shops, events):
    hours = col("time").dt.truncate("1h").n_unique() / col("time").dt.date().n_unique()
    busy = shops.truth().filter(col("receipts_per_day") > 25).select("terminal")
    measures = events.filter(IS_SALE).group_by("terminal").agg(value=hours).join(busy, "terminal")
    spans = ranges(shops, measures)
    assert spans["part_day"][1] < 8 < spans["honest"][0]


def test_batches_crowd_receipts_and_timers_space_them_evenly(shops, events):
    receipts = events.filter(IS_SALE).unique(["terminal", "receipt"], maintain_order=True)
    gap_s = col("time").diff().dt.total_seconds()
    crowded = receipts.group_by("terminal").agg(value=(gap_s < 30).mean())
    quiet = shops.truth().filter(col("receipts_per_day") < 100).select("terminal")
    spans = ranges(shops, crowded.join(quiet, "terminal"))
    assert spans["honest"][1] < 0.3 < spans["batch"][0]

    even = receipts.group_by("terminal").agg(value=(gap_s.diff() == 0).mean())
    strong = shops.truth().filter(col("strength").fill_null("strong") == "strong", "sends_seconds")
    spans = ranges(shops, even.join(strong.select("terminal"), "terminal"))
    assert spans["honest"][1] < 0.05 < 0.8 < spans["timer"][0]


def test_an_honest_book_agrees_with_its_counts(shops, events):
    prices = shops.price_list()
    honest = shops.truth().filter(col("label") == "honest").select("terminal")
    change = PACKS * col("movement").replace_strict({"purchase": 1, "count": 0}, default=-1)
    product = col("barcode").replace(prices["carton_barcode"], prices["pack_barcode"])
    ledger = events.join(honest, "terminal", maintain_order="left").with_columns(product=product)
    counts = ledger.with_columns(net=change.cum_sum().over("terminal", "product")).filter(
        col("movement") == "count"
    )
    error = counts.select((col("quantity") - col("net")).diff().over("terminal", "product"))
    assert (error.to_series().drop_nulls() == 0).mean() > 0.85


def test_the_feed_has_repeats_late_uploads_and_wrong_clocks(sent):
    assert sent.n_unique() == sent["id"].n_unique() < len(sent)
    dated = sent.filter(col("time").dt.year() == 2026).unique("id", maintain_order=True)
    assert len(dated) < sent["id"].n_unique()
    assert (dated["time"].cum_max() - dated["time"]).max() > timedelta(hours=12)
    assert dated["time"].min().date() == START
    assert dated["time"].max().date() == date(2026, 3, 31)


def test_a_large_district_comes_in_bounded_frames_that_replay(monkeypatch):
    monkeypatch.setattr(district, "SHOPS_PER_FRAME", 4)
    shops = District(10, 2, START, ZONE)
    frames = list(shops.events())
    assert max(frame["terminal"].n_unique() for frame in frames) == 4
    assert pl.concat(frames)["terminal"].n_unique() > 8
    assert_frame_equal(pl.concat(frames), pl.concat(shops.events()))
    assert not pl.concat(frames).equals(pl.concat(District(10, 2, START, ZONE, seed=2).events()))


def test_all_formats_hold_the_same_events(tmp_path):
    shops = District(3, 2, START, ZoneInfo("America/New_York"))
    expected = pl.concat(shops.events())
    for ending in ("jsonl", "csv", "parquet"):
        assert write_events(shops.events(), tmp_path / f"x.{ending}") == len(expected)
    assert_frame_equal(pl.read_parquet(tmp_path / "x.parquet"), expected)
    as_text = expected.with_columns(time=pl.Series([t.isoformat() for t in expected["time"]]))
    assert_frame_equal(pl.read_csv(tmp_path / "x.csv", schema=as_text.schema), as_text)
    assert [json.loads(line) for line in (tmp_path / "x.jsonl").read_text().splitlines()] == [
        {name: value for name, value in row.items() if value is not None}
        for row in as_text.to_dicts()
    ]


def test_command_writes_four_files_that_end_yesterday(stayscan, tmp_path):
    before = datetime.now(ZONE).date()
    stayscan("simulate", "shops", "-o", "x.parquet", "--terminals", 20, "--days", 2)
    last_day = pl.read_parquet(tmp_path / "x.parquet")["time"][-1].date()
    assert last_day + timedelta(days=1) in (before, datetime.now(ZONE).date())
    assert len(pl.read_csv(tmp_path / "x.truth.csv")) == 20
    assert len(pl.read_csv(tmp_path / "x.terminals.csv")) == 20
    assert len(pl.read_csv(tmp_path / "x.products.csv")) == 120
    refused = stayscan("simulate", "shops", "-o", "x.xlsx", check=False)
    assert "must end in .jsonl, .csv or .parquet" in refused.stderr
