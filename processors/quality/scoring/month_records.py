"""From the columns of some scored months to their records."""

import numpy as np

from processors.quality.calendar import date_text, month_text
from processors.quality.declarations import Figures
from processors.quality.policy import Policy
from processors.quality.results import Month, plain_lists
from processors.quality.roster import Roster
from processors.quality.rows import Integers, Rows
from processors.quality.rules import CLASSES, GRADES
from processors.quality.scoring.scores import MonthScores
from processors.quality.signs import SIGNS


def month_records(
    rows: Integers,
    totals: Rows,
    scores: MonthScores,
    facts: Figures,
    roster: Roster,
    policy: Policy,
) -> list[Month]:
    """`rows` picks the months from `scores` and `facts`. `totals` has a row for each."""
    terminals = totals["terminal"].tolist()
    tiers = roster.entries["tier"][totals["terminal"]].tolist()
    reasons = [
        [reason for reason in zip(SIGNS, values, strict=True) if reason[1] is not None]
        for values in plain_lists(scores.reasons[:, rows].T)
    ]
    fact = {name: column[rows].tolist() for name, column in facts.items() if column.ndim == 1}
    day_scores = zip(plain_lists(facts["day_scores"][rows]), fact["calendar_days"], strict=True)
    evaluated = scores.evaluated[:, rows]
    columns = (
        map(roster.names.__getitem__, terminals),
        map(month_text, totals["month"].tolist()),
        totals["version"].tolist(),
        fact["final"],
        plain_lists(scores.totals[rows].round(2)),
        map(GRADES.__getitem__, scores.grades[rows].tolist()),
        map(CLASSES.__getitem__, scores.classes[rows].tolist()),
        reasons,
        plain_lists(scores.daily_means[rows].round(2)),
        fact["scored_days"],
        fact["active_days"],
        plain_lists(np.where(evaluated, scores.values[:, rows], np.nan).T),
        np.where(evaluated, scores.met[:, rows], np.array(None)).T.tolist(),
        map(policy.limits.__getitem__, tiers),
        scores.fired_days[:, rows].T.tolist(),
        scores.evaluated_days[:, rows].T.tolist(),
        [row[:length] for row, length in day_scores],
        *(
            [date_text(day) if day else None for day in fact[name]]
            for name in ("last_day", "last_sale", "last_event")
        ),
        fact["idle_days"],
        fact["feed"],
    )
    shops = map(roster.shops.__getitem__, terminals)
    return [
        Month(*fields, shop.name, shop.district, shop.manager, shop.tier)  # type: ignore[call-arg]
        for *fields, shop in zip(*columns, shops, strict=True)
    ]
