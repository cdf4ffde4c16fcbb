"""Decide which rows are kept and which are set aside, and notice a feed that is broken."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from pydantic import Field, NonNegativeFloat

from haulwatch.quality import judging
from haulwatch.quality.duplicates import CONFLICT, DUPLICATE, surplus_rows
from haulwatch.quality.outcomes import (
    ExpectationResult,
    Judged,
    Outcome,
    Sample,
    added_up,
    first_samples,
)
from haulwatch.quality.rules import RULES, Rule, checked_columns, days_of, rolled_over_days
from haulwatch.runtime.arrays import Array, Ints
from haulwatch.runtime.section import Section
from haulwatch.schema.columns import FIXES
from haulwatch.schema.fixes import SET_ASIDE, RowTable, SetAsideTable, ValidFixTable
from haulwatch.schema.messages import Message, Text
from haulwatch.sources.source import Source

_FEW = 32
"""Judgements of fewer values are cached, since a flag has the same ones in every partition."""
_passed: dict[Rule, tuple[float, ...]] = {}
"""The widest bounds that have passed each rule in this process."""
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
class Validation:
    """The rows that were set aside, and how each rule fared."""

    set_aside: SetAsideTable
    outcomes: list[Outcome]

    @classmethod
    def concat(cls, parts: Sequence[Self]) -> Self:
        set_aside = pd.concat(part.set_aside for part in parts)
        outcomes = added_up(outcome for part in parts for outcome in part.outcomes)
        return cls(set_aside.sort_values(["source", "row"], ignore_index=True), outcomes)


@dataclass(frozen=True)
class Validator:
    """Validates a fleet's rows, in partitions of whole vehicles.

    Great Expectations first judges the bounds of each column. A rule that holds for those holds for
    all rows, so only the other rules are judged again in each partition.
    """

    on_bounds: dict[Rule, Outcome]
    early_days: Array
    files: list[str]
    params: ValidationParams

    @classmethod
    def of(
        cls,
        extreme_rows: RowTable,
        other_days: Array,
        sources: Sequence[Source],
        params: ValidationParams,
    ) -> Self:
        early_days = rolled_over_days(np.union1d(days_of(extreme_rows), other_days))
        checked = checked_columns(extreme_rows, early_days)
        rules = RULES if len(extreme_rows) else ()
        outcomes = {rule: _judge_bounds(rule, checked[rule.column]) for rule in rules}
        return cls(outcomes, early_days, [source.name for source in sources], params)

    def split(self, fixes: RowTable) -> tuple[ValidFixTable, Validation]:
        """Return the usable rows in order, and the account of the others."""
        checked, outcomes = checked_columns(fixes, self.early_days), []
        listed = fixes[SET_ASIDE.names]
        aside = listed.take(np.flatnonzero(fixes["reason"].notna()))
        for rule, outcome in self.on_bounds.items():
            column = checked[rule.column]
            if not outcome.success:
                outcome, rows = _judge_values(rule, column)
                failed = fixes.iloc[rows]
                failed = failed.assign(reason=rule.reason, detail=_quoted(failed, rule))
                outcome.samples = self._samples(failed)
                if rule.reason:
                    aside = pd.concat([aside, failed[SET_ASIDE.names]])
                else:
                    fixes = fixes.assign(**{rule.column: fixes[rule.column].drop(failed.index)})
            applies_to = int(column.count()) if rule.limits else len(column)
            outcomes.append(outcome.model_copy(update={"element_count": applies_to}))

        aside = aside[~aside.index.duplicated()]
        kept, reasons = surplus_rows(fixes, aside.index, self.params.same_place_m)
        if len(reasons):
            aside = pd.concat([aside, listed.loc[reasons.index].assign(reason=reasons)])
        if len(aside):
            aside = aside.astype({"reason": "str", "detail": "str"})
        valid = fixes.drop(columns=["reason", "detail", "valid"]).take(kept)
        return valid, Validation(aside, outcomes)

    def _samples(self, failed: pd.DataFrame) -> list[Sample]:
        first = failed.sort_values(["source", "row"])[["source", "row", "detail"]]
        return first_samples(
            Sample(file=self.files[source], row=row, value=as_message(value))
            for source, row, value in first.head().itertuples(index=False)
        )


def broken_feeds(
    set_aside: SetAsideTable, sources: Sequence[Source], params: ValidationParams
) -> dict[int, str]:
    """Return a complaint for each source that has too many unusable rows, by its number."""
    if set_aside.empty:
        return {}
    unusable = set_aside[set_aside["reason"] != DUPLICATE]
    # Rows that a file repeats must not lower its share of unusable ones. Rows that it shares with
    # another file count as usable.
    again = set_aside.duplicated(["source", "vehicle_id", "time"])
    repeats = set_aside["source"][again & (set_aside["reason"] == DUPLICATE)].value_counts()
    complaints = {}
    for key, rows in unusable.groupby("source").indices.items():
        number = int(str(key))
        distinct = sources[number].rows - repeats.get(number, 0)
        if len(rows) > params.max_unusable_share * distinct:
            complaints[number] = _complaint(sources[number], unusable.iloc[rows])
    return complaints


def _judge_bounds(rule: Rule, column: pd.Series) -> Outcome:
    """Judge the whole numbers around a column's values or, if it must be there, whether it is.

    The limits are whole numbers too, so rounding changes no result. Neither does including bounds
    that have passed before. Both let a run of small jobs share a few judgements.
    """
    if rule.limits is None:
        bounds: tuple[float, ...] = (np.nan,) if column.hasnans else (1.0,)
    else:
        low, high = np.floor(column.min()), np.ceil(column.max())
        both = (float(low), float(high), *_passed.get(rule, ()))
        bounds = (min(both), max(both)) if low <= high else (np.nan,)
    judgement = judging.judge_few(rule.column, rule.limits, bounds)
    if judgement.success and len(bounds) == 2:
        _passed[rule] = bounds
    return _outcome(rule, judgement, "bounds of all values", len(judgement.failing))


def _judge_values(rule: Rule, column: pd.Series) -> tuple[Outcome, Ints]:
    """Judge each distinct value once. Return the outcome and the positions of the failing rows."""
    codes, values = pd.factorize(column, use_na_sentinel=False)
    if len(values) < _FEW:
        judgement = judging.judge_few(rule.column, rule.limits, tuple(values))
    else:
        judgement = judging.judge(rule.column, rule.limits, values)
    failing = np.flatnonzero(np.isin(codes, judgement.failing))
    return _outcome(rule, judgement, "distinct values of one partition", len(failing)), failing


def _outcome(rule: Rule, given: judging.Judgement, judged: Judged, unexpected: int) -> Outcome:
    return Outcome(
        expectation=given.expectation,
        column=rule.column,
        plain_words=rule.plain_words,
        action="row set aside" if rule.reason else "value left blank",
        unexpected_count=unexpected,
        success=given.success,
        results=[ExpectationResult(judged=judged, success=given.success, result=given.counts)],
    )


def _quoted(failed: pd.DataFrame, rule: Rule) -> pd.Series:
    """Say in words what each failing row holds."""
    if rule.limits is None:
        return failed["detail"].fillna(f"{rule.column} is blank")
    shown = {"at_zero": "lat", "rolled_over": "time"}.get(rule.column, rule.column)
    return f"{shown} is " + failed[shown].astype("str")


def as_message(detail: str) -> Text:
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
