"""How each rule fared, added up over partitions and batches."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Literal

from pydantic import BaseModel

from haulwatch.schema.messages import Text

MOST_LISTED = 5
"""An outcome lists at most this many samples, and this many results."""

Judged = Literal["bounds of all values", "distinct values of one partition"]


class Sample(BaseModel):
    file: str
    row: int
    value: Text


class ExpectationResult(BaseModel):
    """What one run of Great Expectations gave, without its lists of values and positions."""

    judged: Judged
    """What it was given. The counts in `result` are of these values, and not of rows."""
    success: bool
    result: dict[str, int | float | None]


class Outcome(BaseModel):
    expectation: str
    column: str
    plain_words: str
    action: str
    element_count: int = 0
    """The number of rows to which the rule applies."""
    unexpected_count: int = 0
    """The number of rows that hold a value which Great Expectations rejected."""
    samples: list[Sample] = []
    success: bool
    """Whether every run of Great Expectations succeeded."""
    results: list[ExpectationResult] = []
    """The first distinct results of those runs, failures first. Batches of format 1 have none."""


def added_up(outcomes: Iterable[Outcome]) -> list[Outcome]:
    """Return one outcome for each rule that had anything to check."""
    by_rule = defaultdict(list)
    for outcome in outcomes:
        by_rule[outcome.plain_words].append(outcome)
    return [total for total in map(_total, by_rule.values()) if total.element_count]


def first_samples(samples: Iterable[Sample]) -> list[Sample]:
    return sorted(samples, key=lambda sample: (sample.file, sample.row))[:MOST_LISTED]


def _total(parts: list[Outcome]) -> Outcome:
    results = {(r.judged, *r.result.items()): r for part in parts for r in part.results}
    sums = {
        "element_count": sum(part.element_count for part in parts),
        "unexpected_count": sum(part.unexpected_count for part in parts),
        "samples": first_samples(sample for part in parts for sample in part.samples),
        "success": all(part.success for part in parts),
        "results": sorted(results.values(), key=lambda result: result.success)[:MOST_LISTED],
    }
    return parts[0].model_copy(update=sums)
