"""The bureau's register of the shops, and the truth about them."""

from datetime import date

import numpy as np
import polars as pl

from stayscan.simulators.shops.arrays import HOUR_S
from stayscan.simulators.shops.traits import SITES, STRENGTHS, Behaviour, Shops

_NAMES = "便民 惠民 兴隆 顺达 街口 桥头 新村 东门 西站 南苑 北巷 江滨 学府 市场 广场 园林".split()  # noqa: SIM905
_KINDS = ("烟酒店", "便利店", "商行", "副食店", "小卖部", "超市")
_DISTRICTS = ("城东", "城南", "城西", "城北", "开发区", "近郊")
SHOPS_PER_MANAGER = 40
# The packs a day from which a shop is in tier 2, 3, 4 and 5.
_TIER_FLOORS = (30, 60, 120, 240)


def register(
    terminals: pl.Series, shops: Shops, enrolled: date, random: np.random.Generator
) -> pl.DataFrame:
    count = len(shops)
    managers = max(len(_DISTRICTS), count // SHOPS_PER_MANAGER)
    manager = random.integers(0, managers, count)
    # Tiers follow what a shop buys, which the bureau knows whatever is scanned.
    packs = 2.4 * shops.receipts_per_day * shops.cigarette_share * random.lognormal(0, 0.15, count)
    return pl.select(
        terminal=terminals,
        name=pl.Series(random.choice(_NAMES, count)) + pl.Series(random.choice(_KINDS, count)),
        district=pl.Series(_DISTRICTS).gather(manager % len(_DISTRICTS)),
        manager="M" + pl.Series(manager + 1).cast(pl.String).str.zfill(2),
        tier=pl.Series(1 + np.digitize(packs, _TIER_FLOORS)),
        enrolled=enrolled,
    )


def truth(terminals: pl.Series, shops: Shops) -> pl.DataFrame:
    behaviour = pl.Series([each.name.lower() for each in Behaviour]).gather(shops.behaviour)
    cheats = pl.Series(shops.behaviour > Behaviour.CLOSED)
    return pl.select(
        terminal=terminals,
        label=pl.when(cheats).then(pl.lit("cheating")).otherwise(behaviour),
        behaviour=behaviour,
        strength=pl.when(cheats).then(pl.Series(STRENGTHS).gather(shops.strength)),
        receipts_per_day=pl.Series(shops.receipts_per_day.round(1)),
        open_hours=pl.Series(((shops.closes_s - shops.opens_s) / HOUR_S).round(1)),
        site=pl.Series(SITES).gather(shops.site),
        closes_weekly=pl.Series(shops.closing_weekday >= 0),
        sends_logins=pl.Series(shops.sends_logins),
        sends_heartbeats=pl.Series(shops.sends_heartbeats),
        sends_stock=pl.Series(shops.sends_stock),
        sends_seconds=pl.Series(shops.sends_seconds),
        loses_clock=pl.Series(shops.loses_clock),
    )
