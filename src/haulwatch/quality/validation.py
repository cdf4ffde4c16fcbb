"""Split rows into kept and set aside, and tell a feed that is broken."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from pydantic import Field, NonNegativeFloat

from haulwatch.quality.duplicates import CONFLICT, DUPLICATE, surplus_rows
from haulwatch.quality.outcomes import Outcome, Sample, first_samples
from haulwatch.quality.rules import RULES, Rule, days_of, rolled_over_days, with_checked_columns
from haulwatch.runtime.arrays import Array
from haulwatch.runtime.section import Section
from haulwatch.schema.columns import FIXES
from haulwatch.schema.messages import Message, Text
from haulwatch.sources.source import Source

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
    """A file with a larger share of unusable rows is refused. Its repeats do not count."""
    same_place_m: NonNegativeFloat = 25
    """Two rows for one instant are duplicates within this distance, and conflict beyond it."""


@dataclass(frozen=True)
class Validator:
    """Takes a fleet's rows in partitions of whole vehicles."""

    broken_rules: list[Rule]
    early_days: Array
    files: Mapping[int, str]
    params: ValidationParams

    @classmethod
    def of(
        cls,
        extreme_rows: pd.DataFrame,
        other_days: Array,
        sources: Sequence[Source],
        params: ValidationParams,
    ) -> Self:
        """A rule that holds for the witnesses holds for all rows, and is not tried on them."""
        from haulwatch.quality.expectations import failing_rows  # Takes seconds to import.

        early_days = rolled_over_days(np.union1d(days_of(extreme_rows), other_days))
        failing = failing_rows(with_checked_columns(extreme_rows, early_days), RULES)
        files = dict(enumerate(source.name for source in sources))
        return cls([rule for rule in RULES if len(failing[rule])], early_days, files, params)

    def split(self, fixes: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame, list[Outcome]]:
        """The rows kept, in order; the rows set aside; and how each rule fared."""
        from haulwatch.quality.expectations import failing_rows

        checked = with_checked_columns(fixes, self.early_days)
        failing = failing_rows(checked, self.broken_rules) if self.broken_rules else {}
        outcomes = {rule: _held(rule, checked[rule.column]) for rule in RULES}
        unusable = [fixes.loc[fixes["reason"].notna(), SET_ASIDE]]
        for rule, rows in failing.items():
            failed = fixes.iloc[rows]
            failed = failed.assign(reason=rule.reason, detail=_quoted(failed, rule))
            outcomes[rule].unexpected_count = len(failed)
            outcomes[rule].samples = self._samples(failed)
            if rule.reason:
                unusable.append(failed[SET_ASIDE])
            else:
                fixes = fixes.assign(**{rule.column: fixes[rule.column].drop(failed.index)})

        aside = pd.concat(unusable)
        aside = aside[~aside.index.duplicated()]
        kept, surplus = surplus_rows(fixes, aside.index, self.params.same_place_m)
        aside = pd.concat([aside, fixes.loc[surplus.index, SET_ASIDE].assign(reason=surplus)])
        return (
            fixes.drop(columns=["reason", "detail", "valid"]).take(kept),
            aside.astype({"reason": "str", "detail": "str"}),
            list(outcomes.values()),
        )

    def _samples(self, failed: pd.DataFrame) -> list[Sample]:
        first = failed.sort_values(["source", "row"])[["source", "row", "detail"]]
        return first_samples(
            Sample(file=self.files[source], row=row, value=_as_message(value))
            for source, row, value in first.head().itertuples(index=False)
        )


def broken_feeds(
    set_aside: pd.DataFrame, sources: Sequence[Source], params: ValidationParams
) -> dict[int, str]:
    """What is wrong with each source most of whose rows are unusable."""
    unusable = set_aside[set_aside["reason"] != DUPLICATE]
    # A file that repeats itself is no sounder for that. One that overlaps another is no worse.
    again = set_aside.duplicated(["source", "vehicle_id", "time"])
    repeats = set_aside["source"][again & (set_aside["reason"] == DUPLICATE)].value_counts()
    complaints = {}
    for key, rows in unusable.groupby("source").indices.items():
        number = int(str(key))
        distinct = sources[number].rows - repeats.get(number, 0)
        if len(rows) > params.max_unusable_share * distinct:
            complaints[number] = _complaint(sources[number], unusable.iloc[rows])
    return complaints


def _held(rule: Rule, values: pd.Series) -> Outcome:
    return Outcome(
        expectation=f"expect_column_values_to_{'be_between' if rule.limits else 'not_be_null'}",
        column=rule.column,
        plain_words=rule.plain_words,
        action="row set aside" if rule.reason else "value left blank",
        element_count=int(values.count()) if rule.limits else len(values),
    )


def _quoted(failed: pd.DataFrame, rule: Rule) -> pd.Series:
    """What each failing row holds, in words."""
    if rule.limits is None:
        return failed["detail"].fillna(f"{rule.column} is blank")
    shown = {"at_zero": "lat", "rolled_over": "time"}.get(rule.column, rule.column)
    return f"{shown} is " + failed[shown].astype("str")


def _as_message(detail: str) -> Text:
    """A stored `detail` is either `<column> is <value>` or the text of a malformed row."""
    name, _, value = detail.partition(" is ")
    if name not in FIXES.names:
        return detail
    if value == "blank":
        return Message("sample.blank", name=name)
    return Message("sample.value", name=name, value=value)


def _complaint(source: Source, unusable: pd.DataFrame) -> str:
    reason, count = Counter(unusable["reason"]).most_common(1)[0]
    first = unusable[unusable["reason"] == reason].nsmallest(1, "row").iloc[0]
    detail = "" if pd.isna(first["detail"]) else f", {first['detail']}"
    remedy = _QUESTIONS.get(reason, "Leave the file out, or raise validation.max_unusable_share.")
    return (
        f"{source.name}: {len(unusable):,} of {source.rows:,} rows are unusable, {count:,} of them "
        f"for '{reason}' (first: row {first['row']}{detail}). {remedy}"
    )
