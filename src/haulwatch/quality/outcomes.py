"""The Great Expectations result of each rule, added up over partitions and batches."""

from collections.abc import Iterable

from pydantic import BaseModel, computed_field

from haulwatch.schema.messages import Text

SAMPLES = 5


class Sample(BaseModel):
    file: str
    row: int
    value: Text


class Outcome(BaseModel):
    expectation: str
    column: str
    plain_words: str
    action: str
    element_count: int = 0
    unexpected_count: int = 0
    samples: list[Sample] = []

    @computed_field  # type: ignore[prop-decorator]
    @property
    def success(self) -> bool:
        return not self.unexpected_count


def added_up(outcomes: Iterable[Outcome]) -> list[Outcome]:
    """One for each rule that had anything to check."""
    totals: dict[str, Outcome] = {}
    for outcome in outcomes:
        if total := totals.get(outcome.plain_words):
            total.element_count += outcome.element_count
            total.unexpected_count += outcome.unexpected_count
            total.samples = first_samples([*total.samples, *outcome.samples])
        else:
            totals[outcome.plain_words] = outcome.model_copy()
    return [total for total in totals.values() if total.element_count]


def first_samples(samples: Iterable[Sample]) -> list[Sample]:
    return sorted(samples, key=lambda sample: (sample.file, sample.row))[:SAMPLES]
