"""What customers really buy in a day, whatever the keeper then enters."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from stayscan.simulators.shops.arrays import (
    HOUR_S,
    SHOP_STRIDE_S,
    Flags,
    Floats,
    Integers,
    queue,
    spread,
)
from stayscan.simulators.shops.catalogue import (
    CIGARETTE_COUNT,
    OTHER_GOODS_COUNT,
    PACKS_PER_CARTON,
    Catalogue,
)
from stayscan.simulators.shops.diary import Day
from stayscan.simulators.shops.traits import Shops

PAYMENTS = ("cash", "wechat", "alipay", "card")
CASH = 0

_EXTRA_LINES_MEAN = 0.5
_CARTON_SHARE = 0.025
_RETURN_SHARE = 0.003
_DISCOUNT_SHARE = 0.02
# The mean of a cigarette line, cartons included.
_PACKS_PER_LINE = 1.6
# Flattens the head of Zipf's law: the best seller has about a tenth of the sales.
_ZIPF_OFFSET = 3

# Customers in each clock hour, for each of traits.SITES.
_FOOTFALL = np.array(
    [
        [2, 1, 1, 1, 1, 2, 4, 7, 9, 9, 9, 10, 11, 9, 8, 8, 9, 11, 12, 11, 10, 8, 6, 4],
        [1, 1, 1, 1, 1, 1, 2, 7, 16, 9, 6, 14, 34, 17, 6, 6, 7, 13, 14, 7, 5, 3, 2, 1],
        [2, 1, 1, 1, 1, 2, 6, 11, 8, 5, 5, 6, 7, 5, 4, 5, 7, 13, 19, 19, 16, 12, 8, 4],
        [3, 2, 1, 1, 2, 5, 12, 24, 20, 9, 7, 8, 9, 8, 7, 8, 12, 23, 21, 11, 8, 7, 5, 4],
    ]
)
_WEEKEND_TRADE = np.array([1.05, 0.55, 1.2, 0.9])
# Two days for each site, end to end, so that one curve serves all and late closers fit.
_SITE_S = 48 * HOUR_S
_CUSTOMERS_SO_FAR = np.concatenate([[0], np.tile(_FOOTFALL, 2).cumsum()])
_HOUR_STARTS_S = np.arange(len(_CUSTOMERS_SO_FAR)) * HOUR_S


@dataclass
class Lines:
    """The lines of a day's receipts, each receipt's together."""

    shop: Integers
    receipt: Integers
    time_s: Floats
    """Of the receipt."""
    product: Integers
    quantity: Integers
    carton: Flags
    price: Floats
    payment: Integers

    def __len__(self) -> int:
        return len(self.shop)

    def __getitem__(self, rows: Flags | Integers) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    def followed_by(self, other: Self) -> Self:
        """The other's receipts are numbered after these."""
        names = [field.name for field in fields(self)]
        both = type(self)(*(np.append(getattr(self, name), getattr(other, name)) for name in names))
        both.receipt[len(self) :] += self.receipt.max(initial=0) + 1
        return both

    def lots(self, random: np.random.Generator) -> Floats:
        """A number from 0 to 1 that the lines of a receipt share."""
        return random.random(int(self.receipt.max(initial=0)) + 1)[self.receipt]

    def packs(self, shop_count: int) -> Integers:
        """Net packs by shop and cigarette."""
        rows = self.product < CIGARETTE_COUNT
        packs = self.quantity * np.where(self.carton, PACKS_PER_CARTON, 1)
        cell = self.shop * CIGARETTE_COUNT + self.product
        totals = np.bincount(cell[rows], packs[rows], shop_count * CIGARETTE_COUNT)
        return totals.astype(np.int64).reshape(shop_count, CIGARETTE_COUNT)


class Trade:
    def __init__(self, shops: Shops, catalogue: Catalogue, random: np.random.Generator) -> None:
        self._shops, self._prices, self._random = shops, catalogue.prices, random
        taste = random.normal(0, 0.7, (len(shops), CIGARETTE_COUNT))
        self.best_sellers = (np.log1p(np.arange(CIGARETTE_COUNT)) + taste).argsort().astype(np.int8)

    def packs_per_day(self) -> Floats:
        """What each shop expects to sell of each cigarette."""
        shops = self._shops
        ranks = np.minimum(np.arange(CIGARETTE_COUNT + 1), shops.breadth[:, None])
        weights = np.diff(np.log(ranks + _ZIPF_OFFSET))
        lines = shops.receipts_per_day * (1 + _EXTRA_LINES_MEAN) * shops.cigarette_share
        by_rank = weights * (lines * _PACKS_PER_LINE / weights.sum(axis=1))[:, None]
        return np.take_along_axis(by_rank, self.best_sellers.argsort(), axis=1)

    def sales(self, day: Day) -> Lines:
        lines = self._baskets(*self._customers(day))
        returned = lines[~lines.carton & (self._random.random(len(lines)) < _RETURN_SHARE)]
        returned.quantity[:] = -1
        time_left_s = (day.closes_s[returned.shop] - returned.time_s).clip(0)
        returned.time_s += 20 + time_left_s * self._random.random(len(returned)) ** 3
        return lines.followed_by(returned)

    def _customers(self, day: Day) -> tuple[Integers, Floats]:
        shops, random = self._shops, self._random
        mood = random.gamma(25, 1 / 25, len(shops))
        if day.date.weekday() >= 5:
            mood *= _WEEKEND_TRADE[shops.site]
        shop, _ = spread(random.poisson(shops.receipts_per_day * mood * day.trades))

        site_s = shops.site * _SITE_S
        first, last = (
            np.interp(site_s + time_s, _HOUR_STARTS_S, _CUSTOMERS_SO_FAR)[shop]
            for time_s in (day.opens_s, day.closes_s)
        )
        arrival_s = np.interp(random.uniform(first, last), _CUSTOMERS_SO_FAR, _HOUR_STARTS_S)
        stride_s = shop * SHOP_STRIDE_S
        arrival_s = np.sort(arrival_s - site_s[shop] + stride_s) - stride_s
        # Some come in company, and pay one after the other.
        company = np.flatnonzero((random.random(len(shop)) < 0.08)[1:] & (shop[1:] == shop[:-1]))
        arrival_s[company + 1] = arrival_s[company]
        return shop, queue(shop, arrival_s, 8 + random.gamma(2, 9, len(shop)))

    def _baskets(self, customer_shop: Integers, time_s: Floats) -> Lines:
        shops, random, customers = self._shops, self._random, len(customer_shop)
        receipt, place = spread(1 + random.poisson(_EXTRA_LINES_MEAN, customers))
        shop, count = customer_shop[receipt], len(receipt)

        cigarette = random.random(count) < shops.cigarette_share[shop]
        choices = np.where(cigarette, shops.breadth[shop], OTHER_GOODS_COUNT)
        zipf = _ZIPF_OFFSET * (1 + choices / _ZIPF_OFFSET) ** random.random(count) - _ZIPF_OFFSET
        rank = np.minimum(zipf.astype(np.int64), choices - 1)
        product = CIGARETTE_COUNT + rank
        product[cigarette] = self.best_sellers[shop[cigarette], rank[cigarette]]

        quantity = random.geometric(0.8, count)
        carton = cigarette & (random.random(count) < _CARTON_SHARE)
        # A wedding: about one in three months for a shop of middling size.
        wedding = cigarette & (place == 0) & (rank < 15) & (random.random(count) < 0.0006)
        quantity[wedding] = random.integers(6, 31, wedding.sum())
        carton |= wedding

        price = self._prices[product] * shops.markup[shop]
        price = np.where(carton, price * PACKS_PER_CARTON, price)
        discounted = random.random(count) < np.where(carton, 0.6, _DISCOUNT_SHARE)
        price[discounted] *= random.uniform(0.88, 0.98, discounted.sum())

        cash = random.random(customers) < shops.cash_share[customer_shop]
        payment = np.where(cash, CASH, random.choice([1, 2, 3], customers, p=[0.68, 0.29, 0.03]))
        return Lines(
            shop, receipt, time_s[receipt], product, quantity, carton, price, payment[receipt]
        )
