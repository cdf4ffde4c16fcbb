"""Rank carriers, drivers and customers by the share of their hauls that were flagged.

One flagged haul out of one proves less than ten out of fifty, so the ranks follow a lower
confidence bound on that share. `scripts/ranking.js` repeats the sums for the period that a reader
of the page chooses.
"""

from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from haulwatch.runtime.errors import InputError
from haulwatch.schema.parties import PARTIES, RANKINGS

Z = 1.96
"""The bound is the lower end of a 95% confidence interval."""
MAX_UNFLAGGED = 1000
"""The page lists every party that has a flagged haul, and this many of the busiest others."""
OUTCOMES = ("clear", "unverifiable", "suspicious", "confirmed")

Day = date | str | None


def rankings(trips: pd.DataFrame, start: Day = None, end: Day = None) -> pd.DataFrame:
    """Return the `RANKINGS` of the trips that began from day `start` to day `end`, inclusive."""
    days, first, last = _days(trips), _day(start), _day(end)
    if first > last:
        raise InputError(f"the period starts on {start} and ends on {end}. Swap the two days.")
    if start or end:
        trips = trips[days.notna() & ~(days < first) & ~(days > last)]
    ranked = [_ranked(trips, role) for role in PARTIES if role in trips]
    return pd.concat([RANKINGS.empty(), *ranked], ignore_index=True).astype(RANKINGS.dtypes)


def lower_bound(flagged: pd.Series, judged: pd.Series) -> pd.Series:
    """Return the lower end of Wilson's interval with a continuity correction, or 0."""
    spread = Z**2 - 2 - 1 / judged + 4 * flagged * (judged - flagged + 1) / judged
    bound = (2 * flagged + Z**2 - 1 - Z * spread.clip(lower=0) ** 0.5) / (2 * (judged + Z**2))
    return bound.where(flagged > 0, 0)


def daily_tallies(trips: pd.DataFrame) -> dict[str, Any]:
    """Return, for the page, each party's hauls by day and outcome, as columns of numbers."""
    return {role: _daily_tally(trips, role) for role in PARTIES if role in trips}


def _ranked(trips: pd.DataFrame, role: str) -> pd.DataFrame:
    outcome = _outcomes(trips)
    counts = pd.DataFrame(
        {
            "hauls": 1,
            "unverifiable": outcome == "unverifiable",
            "flagged": outcome.isin(["suspicious", "confirmed"]),
            "confirmed": outcome == "confirmed",
            "amount_at_risk": trips.get("amount_at_risk", np.nan),
        }
    )
    table = counts.groupby(trips[role].rename("name")).sum(min_count=1).reset_index()
    judged = table["hauls"] - table["unverifiable"]
    table["share"] = (table["flagged"] / judged).round(5)
    table["least_share"] = lower_bound(table["flagged"], judged).round(5)
    table = table.sort_values(["least_share", "hauls"], ascending=False, kind="stable")
    rank = table["least_share"].rank(method="min", ascending=False)
    return table.assign(role=role, rank=rank)[RANKINGS.names]


def _outcomes(trips: pd.DataFrame) -> pd.Series:
    """An analyst's decision overrides the verdict."""
    decision = trips.get("decision", pd.Series(None, trips.index, "str"))
    return decision.replace("cleared", "clear").fillna(trips["verdict"])


def _daily_tally(trips: pd.DataFrame, role: str) -> dict[str, Any]:
    outcome = _outcomes(trips)
    hauls = trips[role].value_counts(sort=False).sort_index()
    is_flagged = hauls.index.isin(trips[role][outcome.isin(["suspicious", "confirmed"])])
    names = hauls.index[is_flagged].union(hauls[~is_flagged].nlargest(MAX_UNFLAGGED).index)
    days = _days(trips)
    known_days = pd.Index(days.dropna().unique()).sort_values()
    rows = pd.DataFrame(
        {
            "party": names.get_indexer(pd.Index(trips[role])),
            "day": known_days.get_indexer(pd.Index(days)),
            "outcome": pd.Index(OUTCOMES).get_indexer(pd.Index(outcome)),
            "hauls": 1,
            "at_risk": trips.get("amount_at_risk", 0),
        }
    )
    tally = rows[rows["party"] >= 0].groupby(["party", "day", "outcome"], as_index=False).sum()
    columns = {str(name): values.round().astype(int).tolist() for name, values in tally.items()}
    return {
        "names": names.tolist(),
        "days": known_days.astype("str").tolist(),
        "of_all": len(hauls),
        **columns,
    }


def _days(trips: pd.DataFrame) -> pd.Series:
    """Return the local day on which each trip began."""
    days: pd.Series = trips["start"].fillna(trips["end"]).dt.tz_localize(None).dt.normalize()
    return days


def _day(given: Day) -> Any:
    try:
        return pd.NaT if given is None else pd.Timestamp(date.fromisoformat(str(given)[:10]))
    except ValueError:
        raise InputError(f"{given!r} is not a day. Write it as in 2026-03-31.") from None
