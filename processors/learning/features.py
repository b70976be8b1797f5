"""What the forest sees of a terminal's month."""

import numpy as np
from numpy.typing import NDArray

from processors.quality.rules import DAILY_RULES, MONTHLY_RULES

Features = NDArray[np.float64]
"""A row for each terminal-month, and a column for each of FEATURE_RULES."""

# n3 is the days on which D3 fired, and m3 is 1 if M3 was met.
FEATURE_RULES = {f"n{rule.id[1:]}": rule for rule in DAILY_RULES} | {
    f"m{rule.id[1:]}": rule for rule in MONTHLY_RULES
}
FEATURE_NAMES = tuple(FEATURE_RULES)


def as_whole_months(features: Features, month_shares: NDArray[np.float64]) -> Features:
    """Five bad days out of five are not five out of thirty."""
    scaled = np.array(features, dtype=np.float64)
    scaled[:, : len(DAILY_RULES)] /= np.reshape(month_shares, (-1, 1))
    return scaled
