"""Made-up goods, most popular first. Cigarettes come before all other goods."""

from dataclasses import dataclass
from itertools import product

import numpy as np
import polars as pl
from numpy.typing import NDArray

PACKS_PER_CARTON = 10
WHOLESALE_SHARE = 0.87

_BRANDS = "青岚 白鹭洲 望江亭 松涛 远帆 晴川 叠翠 南屏 溪桥 听雨 映月 长汀 秋浦 云栈 石泉".split()  # noqa: SIM905
_STYLES = "硬 软 细支 中支 硬蓝 软红 硬金 软珍".split()  # noqa: SIM905
CIGARETTE_COUNT = len(_BRANDS) * len(_STYLES)
OTHER_GOODS_COUNT = 200

_PACK_PRICES = np.array([7, 8, 10, 11, 13, 14, 15, 16, 18, 20, 23, 26, 30, 35, 45, 65, 100.0])
_OTHER_PRICES = np.array([1, 1.5, 2, 2.5, 3, 3.5, 4, 5, 6, 8, 10, 12, 15, 28])


def ean13(digits: str) -> str:
    """Twelve digits and their check digit."""
    total = sum(int(digit) * (3 if place % 2 else 1) for place, digit in enumerate(digits))
    return f"{digits}{-total % 10}"


@dataclass(frozen=True)
class Catalogue:
    names: list[str]
    barcodes: pl.Series
    """One for each product, followed by the cigarettes' carton codes."""
    prices: NDArray[np.float64]
    """Yuan for a pack, or for one of any other good."""

    def price_list(self) -> pl.DataFrame:
        pack_prices = self.prices[:CIGARETTE_COUNT]
        return pl.DataFrame(
            {
                "name": self.names,
                "pack_barcode": self.barcodes[:CIGARETTE_COUNT],
                "carton_barcode": self.barcodes[-CIGARETTE_COUNT:],
                "carton_wholesale": (pack_prices * PACKS_PER_CARTON * WHOLESALE_SHARE).round(1),
                "carton_retail": pack_prices * PACKS_PER_CARTON,
                "pack_retail": pack_prices,
            }
        )


def make_catalogue() -> Catalogue:
    """The same for every seed, so that one price list serves any simulated district."""
    random = np.random.default_rng(6901028)
    names = [f"{brand}({style})" for brand, style in product(_BRANDS, _STYLES)]
    numbers = random.choice(100_000, 2 * CIGARETTE_COUNT, replace=False)
    cigarettes = [ean13(f"6901028{number:05}") for number in numbers]
    # Codes that begin with 2 are for use within a shop, so they name no real product.
    others = [ean13(f"2{number:011}") for number in range(1, OTHER_GOODS_COUNT + 1)]
    price_steps = random.binomial(len(_PACK_PRICES) - 1, random.beta(2.5, 3, CIGARETTE_COUNT))
    return Catalogue(
        names=random.permutation(names).tolist(),
        barcodes=pl.Series(cigarettes[:CIGARETTE_COUNT] + others + cigarettes[CIGARETTE_COUNT:]),
        prices=np.concatenate(
            [_PACK_PRICES[price_steps], random.choice(_OTHER_PRICES, OTHER_GOODS_COUNT)]
        ),
    )
