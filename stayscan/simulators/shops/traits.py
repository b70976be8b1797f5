"""What each shop is like: its trade, its till and its keeper's habits."""

from dataclasses import dataclass, fields
from enum import IntEnum
from typing import Self

import numpy as np

from stayscan.simulators.shops.arrays import DAY_S, HOUR_S, Flags, Floats, Integers
from stayscan.simulators.shops.catalogue import CIGARETTE_COUNT


class Behaviour(IntEnum):
    HONEST = 0
    CLOSED = 1
    BATCH = 2
    SKIPPED_DAYS = 3
    DARK = 4
    PARTIAL = 5
    FALSE_PRICES = 6
    PART_DAY = 7
    TIMER = 8


CHEATS = tuple(behaviour for behaviour in Behaviour if behaviour > Behaviour.CLOSED)
STRENGTHS = ("mild", "medium", "strong")
SITES = ("street", "offices", "housing", "station")
CHEATING_SHARE = 0.3
CLOSED_SHARE = 0.02

# Opening hour, closing hour, share of shops. 26 is two in the morning.
_HOURS = np.array(
    [
        (7, 22, 0.28),
        (8, 21, 0.24),
        (6.5, 23, 0.14),
        (9, 22.5, 0.12),
        (8, 19, 0.09),
        (8.5, 18, 0.05),
        (11, 26, 0.05),
        (0, 24, 0.03),
    ]
)


@dataclass(frozen=True)
class Shops:
    """One element for each shop."""

    behaviour: Integers
    strength: Integers
    manner: Floats
    """From 0 to 1. Picks among the ways in which one cheat is carried out."""
    receipts_per_day: Floats
    site: Integers
    opens_s: Floats
    closes_s: Floats
    closing_weekday: Integers
    """Monday is 0. Shops that open every day have -1."""
    delivery_weekday: Integers
    cigarette_share: Floats
    breadth: Integers
    markup: Floats
    cash_share: Floats
    missed_share: Floats
    """Even an honest keeper forgets to scan now and then."""
    count_every_days: Integers
    """Shops that never count have 0."""
    sends_logins: Flags
    sends_heartbeats: Flags
    sends_stock: Flags
    sends_payments: Flags
    sends_seconds: Flags
    clock_error_s: Floats
    loses_clock: Flags

    def __len__(self) -> int:
        return len(self.behaviour)

    def __getitem__(self, part: slice) -> Self:
        return type(self)(*(getattr(self, field.name)[part] for field in fields(self)))

    def does(self, behaviour: Behaviour) -> Flags:
        return np.equal(self.behaviour, behaviour)

    def by_strength(self, mild: float, medium: float, strong: float) -> Floats:
        return np.array([mild, medium, strong], dtype=np.float64)[self.strength]


def draw_shops(count: int, random: np.random.Generator) -> Shops:
    def chance(share: float) -> Flags:
        return random.random(count) < share

    behaviour, strength = _deal_behaviours(count, random)
    receipts = random.lognormal(np.log(48), 0.8, count).clip(6, 700)
    # A shop with a steady stream of customers has no use for a timer.
    receipts = np.where(behaviour == Behaviour.TIMER, random.uniform(8, 50, count), receipts)
    opens_h, closes_h, _ = _HOURS[random.choice(len(_HOURS), count, p=_HOURS[:, 2])].T
    never_shuts = opens_h == 0
    shift_s = np.where(never_shuts, 0, random.uniform(-0.5, 0.5, count) * HOUR_S)
    sends_logins = chance(0.93)
    closing_weekday = np.where(chance(0.1) & ~never_shuts, random.choice([0, 5, 6], count), -1)
    return Shops(
        behaviour=behaviour,
        strength=strength,
        manner=random.random(count),
        receipts_per_day=receipts,
        site=random.choice(len(SITES), count, p=[0.4, 0.2, 0.3, 0.1]),
        opens_s=opens_h * HOUR_S + shift_s,
        closes_s=np.where(never_shuts, DAY_S, closes_h * HOUR_S + shift_s),
        closing_weekday=closing_weekday,
        delivery_weekday=random.integers(np.where(closing_weekday == 0, 1, 0), 5),
        cigarette_share=random.uniform(0.35, 0.9, count),
        breadth=(random.uniform(16, 24, count) * receipts**0.3)
        .clip(25, CIGARETTE_COUNT)
        .astype(np.int64),
        markup=random.choice([0.97, 1, 1.04, 1.1], count, p=[0.08, 0.72, 0.15, 0.05]),
        cash_share=random.beta(2.5, 6, count),
        missed_share=np.where(chance(0.5), random.uniform(0, 0.02, count), 0),
        count_every_days=random.choice([0, 1, 7, 30], count, p=[0.15, 0.3, 0.4, 0.15]),
        sends_logins=sends_logins,
        sends_heartbeats=sends_logins & chance(0.87),
        # Without its purchases, a shop that scans half its sales is just a smaller shop.
        sends_stock=chance(0.87) | (behaviour == Behaviour.PARTIAL),
        sends_payments=chance(0.95),
        sends_seconds=chance(0.97),
        clock_error_s=np.where(chance(0.1) & ~never_shuts, random.uniform(-600, 600, count), 0),
        loses_clock=chance(0.03),
    )


def _deal_behaviours(count: int, random: np.random.Generator) -> tuple[Integers, Integers]:
    """Dealt in turn, so that even a small district has every cheat."""
    cheating, closed = round(count * CHEATING_SHARE), round(count * CLOSED_SHARE)
    turn = np.arange(count)
    behaviour = np.full(count, Behaviour.HONEST, dtype=np.int64)
    behaviour[:cheating] = np.resize(CHEATS, cheating)
    behaviour[cheating : cheating + closed] = Behaviour.CLOSED
    order = random.permutation(count)
    return behaviour[order], (turn % len(STRENGTHS))[order]
