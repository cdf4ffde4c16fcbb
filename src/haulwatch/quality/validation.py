"""Split rows into kept and set aside, and stop on a feed that is broken."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field, NonNegativeFloat

from haulwatch.arrays import Array
from haulwatch.errors import InputError
from haulwatch.quality.duplicates import CONFLICT, DUPLICATE, surplus_rows
from haulwatch.quality.rules import RULES, Rule, with_checked_columns
from haulwatch.readers.source import Source
from haulwatch.section import Section

SAMPLES = 5
SET_ASIDE = ["source", "row", "reason", "detail", "vehicle_id", "time"]
_QUESTIONS = {
    "lat outside -90..90": "Are lat and lon swapped?",
    "lon outside -180..180": "Are the positions in degrees?",
    "no usable time": "Export the times too, or name the right column in input.columns.",
    CONFLICT: "Is the vehicle column missing, or have the times lost their seconds?",
}


class ValidationParams(Section):
    """When a row, or a whole file, is unusable."""

    max_unusable_share: float = Field(0.5, ge=0, le=1)
    """A file with a larger share of unusable rows stops the run. Duplicates do not count."""
    same_place_m: NonNegativeFloat = 25
    """Two rows for one instant are duplicates within this distance, and conflict beyond it."""


class Sample(BaseModel):
    file: str
    row: int
    value: str


class Outcome(BaseModel):
    """The Great Expectations result of one rule, over all rows."""

    expectation: str
    column: str
    plain_words: str
    action: str
    success: bool = True
    element_count: int = 0
    unexpected_count: int = 0
    samples: list[Sample] = []


@dataclass
class Validator:
    """Takes a fleet's rows in batches of whole vehicles, and keeps the totals."""

    sources: Sequence[Source]
    early_days: Array
    params: ValidationParams
    outcomes: dict[Rule, Outcome] = field(default_factory=dict)

    def split(self, fixes: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The rows kept, and the rows set aside."""
        from haulwatch.quality.expectations import failing_rows  # Takes seconds to import.

        checked = with_checked_columns(fixes, self.early_days)
        rules = [
            rule for rule in RULES if rule.limits is None or checked[rule.column].notna().any()
        ]
        fixes = fixes.copy(deep=False)
        for rule, rows in failing_rows(checked, rules).items():
            values = _quoted(fixes.iloc[rows], rule)
            self._record(
                rule,
                checked[rule.column].count() if rule.limits else len(fixes),
                fixes.iloc[rows],
                values,
            )
            if rule.reason is None:
                fixes.loc[values.index, rule.column] = np.nan
            else:
                fresh = values[fixes["reason"].iloc[rows].isna()]
                fixes.loc[fresh.index, "reason"] = rule.reason
                fixes.loc[fresh.index, "detail"] = fresh

        surplus = surplus_rows(fixes[fixes["reason"].isna()], self.params.same_place_m)
        fixes.loc[surplus.index, "reason"] = surplus
        aside = fixes["reason"].notna()
        return fixes[~aside].drop(columns=["reason", "detail", "valid"]), fixes.loc[
            aside, SET_ASIDE
        ]

    def results(self) -> list[Outcome]:
        return [self.outcomes[rule] for rule in RULES if rule in self.outcomes]

    def check_feeds(self, set_aside: pd.DataFrame) -> None:
        """Raise if most rows of some file are unusable."""
        for number, rows in set_aside.groupby("source").indices.items():
            source, aside = self.sources[int(str(number))], set_aside.iloc[rows]
            unusable = aside[aside["reason"] != DUPLICATE]
            distinct = source.rows - (len(aside) - len(unusable))
            if len(unusable) > self.params.max_unusable_share * distinct:
                raise InputError(_broken_feed(source, unusable))
        if len(set_aside) == sum(source.rows for source in self.sources):
            raise InputError(f"{self.sources[0].name}: no row is usable. Export it again.")

    def _record(self, rule: Rule, checked: int, failed: pd.DataFrame, values: pd.Series) -> None:
        kind = "be_between" if rule.limits else "not_be_null"
        outcome = self.outcomes.setdefault(
            rule,
            Outcome(
                expectation=f"expect_column_values_to_{kind}",
                column=rule.column,
                plain_words=rule.plain_words,
                action="row set aside" if rule.reason else "value left blank",
            ),
        )
        outcome.element_count += int(checked)
        outcome.unexpected_count += len(failed)
        outcome.success = not outcome.unexpected_count
        first = failed.nsmallest(SAMPLES, ["source", "row"])
        outcome.samples += [
            Sample(file=self.sources[source].name, row=row, value=value)
            for source, row, value in zip(
                first["source"], first["row"], values[first.index], strict=True
            )
        ]
        outcome.samples = sorted(outcome.samples, key=lambda s: (s.file, s.row))[:SAMPLES]


def _quoted(failed: pd.DataFrame, rule: Rule) -> pd.Series:
    """What each failing row holds, in words."""
    if rule.limits is None:
        return failed["detail"].fillna(f"{rule.column} is blank")
    shown = {"at_zero": "lat", "rolled_over": "time"}.get(rule.column, rule.column)
    return f"{shown} is " + failed[shown].astype("str")


def _broken_feed(source: Source, unusable: pd.DataFrame) -> str:
    reason, count = Counter(unusable["reason"]).most_common(1)[0]
    first = unusable[unusable["reason"] == reason].nsmallest(1, "row").iloc[0]
    detail = "" if pd.isna(first["detail"]) else f", {first['detail']}"
    remedy = _QUESTIONS.get(reason, "Leave the file out, or raise validation.max_unusable_share.")
    return (
        f"{source.name}: {len(unusable):,} of {source.rows:,} rows are unusable, {count:,} of them "
        f"for '{reason}' (first: row {first['row']}{detail}). {remedy}"
    )
