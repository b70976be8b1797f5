"""What the keeper enters of the day's real sales. Days left out are the diary's business."""

import numpy as np

from stayscan.simulators.shops.arrays import DAY_S, MINUTE_S, Integers, queue, spread
from stayscan.simulators.shops.catalogue import CIGARETTE_COUNT, WHOLESALE_SHARE, Catalogue
from stayscan.simulators.shops.diary import Day
from stayscan.simulators.shops.trade import CASH, Lines, Trade
from stayscan.simulators.shops.traits import Behaviour, Shops


class Keeper:
    def __init__(
        self, shops: Shops, trade: Trade, catalogue: Catalogue, random: np.random.Generator
    ) -> None:
        self._shops, self._prices, self._random = shops, catalogue.prices, random
        self._best_sellers = trade.best_sellers
        periods_min = np.where(
            shops.strength == 2,
            random.choice([15, 20, 30], len(shops)),
            random.choice([30, 40, 45, 60], len(shops)),
        )
        self._timer_period_s = periods_min * MINUTE_S

    def entries(self, sales: Lines, day: Day) -> Lines:
        lines = sales[self._is_scanned(sales, day)]
        self._falsify_prices(lines)
        self._put_off(lines, day)
        return lines.followed_by(self._timer_entries(day))

    def _is_scanned(self, sales: Lines, day: Day) -> Integers:
        shops, shop = self._shops, sales.shop
        partial = shops.does(Behaviour.PARTIAL)
        share = 1 - shops.missed_share
        share = np.where(partial, shops.by_strength(0.6, 0.4, 0.2), share)
        share = np.where(shops.does(Behaviour.TIMER), shops.by_strength(1, 0.5, 0), share)
        # Cash leaves no other record, so some hide it first.
        hides_cash = (partial & (shops.manner < 0.5))[shop] & (sales.payment == CASH)
        chosen = sales.lots(self._random) < share[shop] * np.where(hides_cash, 0.5, 1)
        at_till = (sales.time_s >= day.till_from_s[shop]) & (sales.time_s <= day.till_until_s[shop])
        attended = at_till | ~shops.does(Behaviour.PART_DAY)[shop]
        return np.flatnonzero(chosen & attended & day.scans[shop])

    def _falsify_prices(self, lines: Lines) -> None:
        shops = self._shops
        ways = [shops.manner < 0.45, shops.manner < 0.8]
        # Every sale too low; some of them far too low; or too high.
        factor = np.select(
            ways,
            [shops.by_strength(WHOLESALE_SHARE, 0.75, 0.5), shops.by_strength(0.75, 0.6, 0.1)],
            shops.by_strength(1.6, 2, 3),
        )
        share = np.select(ways, [1, shops.by_strength(0.3, 0.5, 0.8)], 0.7)
        share = share * shops.does(Behaviour.FALSE_PRICES)
        false = (lines.product < CIGARETTE_COUNT) & (lines.lots(self._random) < share[lines.shop])
        lines.price[false] *= (factor / shops.markup)[lines.shop[false]]

    def _put_off(self, lines: Lines, day: Day) -> None:
        """Sales are jotted down, and keyed in at one sitting or a few."""
        shops, random = self._shops, self._random
        share = shops.by_strength(0.5, 1, 1) * shops.does(Behaviour.BATCH)
        rows = np.flatnonzero(lines.lots(random) < share[lines.shop])
        rows = rows[np.lexsort((lines.time_s[rows], lines.shop[rows]))]
        _, first, receipt = np.unique(lines.receipt[rows], return_index=True, return_inverse=True)
        order = first.argsort()
        shop, sold_s = lines.shop[rows[first[order]]], lines.time_s[rows[first[order]]]

        pace_s = 4 + 16 * shops.manner
        # The last sitting starts early enough to be over by closing time.
        last_s = np.minimum(day.closes_s, DAY_S - 10 * MINUTE_S)
        last_s = last_s - pace_s * np.bincount(shop, minlength=len(shops))
        sittings = shops.by_strength(1, 3, 1)[shop]
        between_s = (last_s - day.opens_s)[shop] / sittings
        sitting = np.ceil((sold_s - day.opens_s[shop]) / between_s).clip(1, sittings)
        keying_s = pace_s[shop] * random.uniform(0.5, 1.5, len(shop))
        keyed_s = queue(shop, day.opens_s[shop] + sitting * between_s, keying_s)
        lines.time_s[rows] = keyed_s[order.argsort()][receipt]

    def _timer_entries(self, day: Day) -> Lines:
        """One pack, for cash, each time the timer goes."""
        shops, random, period_s = self._shops, self._random, self._timer_period_s
        first_s = day.opens_s + random.uniform(2, 10, len(shops)) * MINUTE_S
        ticks = np.ceil((day.closes_s - first_s) / period_s).astype(np.int64)
        shop, tick = spread(ticks * (shops.does(Behaviour.TIMER) & day.scans))
        count = len(shop)
        jitter_s = shops.by_strength(45, 5, 0)[shop] * random.uniform(-1, 1, count)
        rank = random.integers(0, np.where(shops.manner < 0.5, 1, 12)[shop])
        product = self._best_sellers[shop, rank].astype(np.int64)
        return Lines(
            shop=shop,
            receipt=np.arange(count),
            time_s=first_s[shop] + tick * period_s[shop] + jitter_s,
            product=product,
            quantity=np.ones(count, dtype=np.int64),
            carton=np.zeros(count, dtype=np.bool_),
            price=self._prices[product] * shops.markup[shop],
            payment=np.full(count, CASH),
        )
