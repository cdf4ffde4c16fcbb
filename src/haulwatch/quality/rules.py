"""What a usable row looks like, derived from the column declaration."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from haulwatch.runtime.arrays import Array, run_starts
from haulwatch.schema.columns import FIXES
from haulwatch.schema.fixes import RowTable

NO_FIX = "no fix"
ROLLOVER = "GPS week rollover"
ROLLOVER_DAYS = 1024 * 7


@dataclass(frozen=True)
class Rule:
    column: str
    plain_words: str
    reason: str | None
    """Why a row that breaks the rule is set aside. If this is None, only the value is blanked."""
    limits: tuple[float, float] | None = None
    """If this is None, the rule is that the value is present."""


def _declared_rules() -> list[Rule]:
    rules = []
    for column in FIXES.columns:
        name = column.name
        if column.required or name == "vehicle_id":
            reason = NO_FIX if column.limits else f"no usable {name}"
            rules.append(Rule(name, f"{name} is present and readable", reason))
        if column.limits:
            span = "{:.0f}..{:.0f}".format(*column.limits)
            outside = f"{name} outside {span}" if column.required else None
            rules.append(
                Rule(name, f"{name} is within {span} {column.unit}", outside, column.limits)
            )
    return rules


RULES = (
    *_declared_rules(),
    Rule("valid", "the device says that it had a fix", NO_FIX, (1, 1)),
    Rule("at_zero", "the position is not (0, 0), which trackers send for no fix", NO_FIX, (0, 0)),
    Rule("rolled_over", "the date is not 1024 weeks before the others", ROLLOVER, (0, 0)),
)


def days_of(fixes: RowTable) -> Array:
    return fixes["time"].to_numpy(dtype="datetime64[us]").astype("datetime64[D]")


def rolled_over_days(days: Array) -> Array:
    """Return those of the days that lie 1024 weeks, give or take a month, before another one."""
    real = days[days <= np.datetime64("today") + 1]
    near = (real[:, None] + np.arange(-31, 32)).ravel()
    early: Array = days[np.isin(days + ROLLOVER_DAYS, near)]
    return early


def extreme_rows(fixes: RowTable) -> RowTable:
    """Return a few rows that together break every rule that any row breaks.

    They are the least and greatest value or the first blank of each column, and a row of each day.
    """
    if fixes.empty:
        return fixes
    checked, days = checked_columns(fixes, np.array([])), days_of(fixes).view(np.int64)
    changes = np.flatnonzero(run_starts(days))
    rows = changes[~pd.Index(days[changes]).duplicated()].tolist()
    for rule in RULES:
        values = checked[rule.column]
        if rule.limits:
            numbers = values.to_numpy()
            ends = (np.fmin.reduce(numbers), np.fmax.reduce(numbers))
            rows += [(numbers == end).argmax() for end in ends]
        else:
            rows.append(values.isna().argmax())
    return fixes.iloc[np.unique(rows)]


def checked_columns(fixes: RowTable, early_days: Array) -> dict[str, pd.Series]:
    """Return the column of each rule. Two of them are in no file."""
    at_zero = (fixes["lat"].to_numpy() == 0) & (fixes["lon"].to_numpy() == 0)
    rolled_over = np.isin(days_of(fixes), early_days) if len(early_days) else np.zeros_like(at_zero)
    flags = {"at_zero": at_zero, "rolled_over": rolled_over}
    columns = {name: pd.Series(flag.view(np.int8), fixes.index) for name, flag in flags.items()}
    return columns | {name: fixes[name] for name in FIXES.names}
