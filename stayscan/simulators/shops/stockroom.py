"""The cigarettes really on each shop's shelves, beside the number its till believes in."""

from typing import NamedTuple

import numpy as np

from stayscan.simulators.shops.arrays import Floats, Integers
from stayscan.simulators.shops.catalogue import PACKS_PER_CARTON
from stayscan.simulators.shops.diary import Day
from stayscan.simulators.shops.trade import Lines
from stayscan.simulators.shops.traits import Behaviour, Shops

COVER_DAYS = 16
DAILY_COUNT_SHARE = 0.15
MISCOUNT_SHARE = 0.01


class Movements(NamedTuple):
    shop: Integers
    product: Integers
    quantity: Integers


class Stockroom:
    def __init__(self, shops: Shops, packs_per_day: Floats, random: np.random.Generator) -> None:
        self._shops, self._random = shops, random
        self._stocked = packs_per_day > 0
        self._target = np.ceil(packs_per_day * COVER_DAYS + 2 * self._stocked).astype(np.int32)
        # As if the shop had been trading already, and was last supplied some days ago.
        loose = random.integers(0, PACKS_PER_CARTON, self._target.shape) * self._stocked
        sold = random.poisson(packs_per_day * random.uniform(0, 7, (len(shops), 1)))
        self._real = (self._target + loose - sold).clip(0).astype(np.int32)
        self._book = self._real.copy()
        self._cartons_unbooked = np.zeros_like(self._real)

    def advance(self, day: Day, sales: Lines, entries: Lines) -> tuple[Movements, Movements]:
        """The cartons booked in today, and the packs counted at closing."""
        shops = self._shops
        sold = sales.packs(len(shops))
        weekly = day.trades & (shops.delivery_weekday == day.date.weekday())
        # Nobody sells what they lack: a large order is bought in for the day.
        wanted = np.maximum(self._target * weekly[:, None], sold) - self._real
        cartons = -(-wanted.clip(0) // PACKS_PER_CARTON)
        self._real += cartons * PACKS_PER_CARTON - sold

        # The bureau's delivery notes reach the till whenever it is next on. They cannot be hidden.
        self._cartons_unbooked += cartons
        booked = self._cartons_unbooked * day.till_on[:, None]
        self._cartons_unbooked -= booked
        self._book += booked * PACKS_PER_CARTON - entries.packs(len(shops))

        shop, product = np.nonzero(booked * shops.sends_stock[:, None])
        purchases = Movements(shop, product, booked[shop, product].astype(np.int64))
        return purchases, self._count(day)

    def _count(self, day: Day) -> Movements:
        shops, random = self._shops, self._random
        every = shops.count_every_days
        due = (every > 0) & ((day.index + shops.delivery_weekday) % every.clip(1) == 0)
        shop, product = np.nonzero(self._stocked & (due & day.scans & shops.sends_stock)[:, None])
        chosen = (every[shop] > 1) | (random.random(len(shop)) < DAILY_COUNT_SHARE)
        shop, product = shop[chosen], product[chosen]

        # Every other cheat copies the till's own figure, which hides the gap from a count.
        copies = (shops.behaviour > Behaviour.CLOSED) & (shops.manner * 100 % 1 < 0.5)
        packs = np.where(copies[shop], self._book[shop, product], self._real[shop, product])
        slip = (random.random(len(shop)) < MISCOUNT_SHARE) * random.choice([-1, 1], len(shop))
        packs = (packs + slip).clip(0)
        self._book[shop, product] = packs
        return Movements(shop, product, packs)
