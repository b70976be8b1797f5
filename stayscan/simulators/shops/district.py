"""A district of tobacco shops: real trade, then what is entered, then what reaches the bureau."""

from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl

from stayscan.simulators.shops import records
from stayscan.simulators.shops.catalogue import CIGARETTE_COUNT, OTHER_GOODS_COUNT, make_catalogue
from stayscan.simulators.shops.diary import Diary
from stayscan.simulators.shops.keeper import Keeper
from stayscan.simulators.shops.stockroom import Stockroom
from stayscan.simulators.shops.till import record_day
from stayscan.simulators.shops.trade import PAYMENTS, Trade
from stayscan.simulators.shops.traits import draw_shops
from stayscan.simulators.shops.uplink import Uplink

# A till sends about 250 events a day, so a frame has about half a million.
SHOPS_PER_FRAME = 2000
# Both in the order of till.Kind.
_TYPES = pl.Series(["login", "heartbeat", "stock", "scan", "stock", "logout"])
_MOVEMENTS = pl.Series([None, None, "purchase", None, "count", None])


class District:
    def __init__(
        self, terminals: int, days: int, start: date, timezone: ZoneInfo, seed: int = 1
    ) -> None:
        self.days, self.start, self.timezone, self._seed = days, start, timezone, seed
        self._catalogue = make_catalogue()
        self._shops = draw_shops(terminals, np.random.default_rng([seed, 0]))
        numbers = pl.int_range(1, terminals + 1, eager=True).cast(pl.String)
        self.terminals = "T" + numbers.str.zfill(max(3, len(str(terminals))))

    def price_list(self) -> pl.DataFrame:
        return self._catalogue.price_list()

    def register(self) -> pl.DataFrame:
        random = np.random.default_rng([self._seed, 1])
        return records.register(self.terminals, self._shops, self.start, random)

    def truth(self) -> pl.DataFrame:
        return records.truth(self.terminals, self._shops)

    def events(self) -> Iterator[pl.DataFrame]:
        """Day after day, and each till's events in the order they arrive. No frame is empty."""
        blocks = [self._block(first) for first in range(0, len(self._shops), SHOPS_PER_FRAME)]
        for _ in range(self.days):
            yield from (frame for frame in map(next, blocks) if len(frame))

    def _block(self, first: int) -> Iterator[pl.DataFrame]:
        random = np.random.default_rng([self._seed, 2, first])
        shops = self._shops[first : first + SHOPS_PER_FRAME]
        diary = Diary(shops, self.start, self.days, random)
        trade = Trade(shops, self._catalogue, random)
        keeper = Keeper(shops, trade, self._catalogue, random)
        stockroom = Stockroom(shops, trade.packs_per_day(), random)
        uplink = Uplink(shops, self._midnight_s(self.days), random)

        # A function, so that a block holds none of a day's arrays while the others take turns.
        def live(index: int) -> pl.DataFrame:
            day = diary.day(index)
            sales = trade.sales(day)
            entries = keeper.entries(sales, day)
            purchases, counts = stockroom.advance(day, sales, entries)
            events = record_day(shops, day, entries, purchases, counts, random)
            arrived = uplink.upload(events, self._midnight_s(index), self._midnight_s(index + 1))
            return self._in_words(arrived, first)

        return map(live, range(self.days))

    def _midnight_s(self, index: int) -> int:
        day = self.start + timedelta(days=index)
        return int(datetime.combine(day, time(), self.timezone).timestamp())

    def _in_words(self, events: pl.DataFrame, first: int) -> pl.DataFrame:
        terminal = self.terminals.gather(events["shop"] + first)
        carton = events["carton"].cast(pl.Int16)
        code = events["product"] + carton * (CIGARETTE_COUNT + OTHER_GOODS_COUNT)
        return events.select(
            id=pl.concat_str(pl.lit(terminal), "number", separator="-"),
            type=_TYPES.gather(events["kind"]),
            terminal=terminal,
            time=(pl.col("stamp_s") * 1000).cast(pl.Datetime("ms", self.timezone.key)),
            receipt=pl.concat_str(pl.lit("R"), "receipt"),
            barcode=self._catalogue.barcodes.gather(code),
            quantity="quantity",
            unit=pl.when(pl.col("product") < CIGARETTE_COUNT).then(
                pl.Series(["pack", "carton"]).gather(carton)
            ),
            price="price",
            payment=pl.Series(PAYMENTS).gather(events["payment"]),
            movement=_MOVEMENTS.gather(events["kind"]),
        )
