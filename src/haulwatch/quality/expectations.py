"""Run an expectation. This is the only module that imports Great Expectations."""

import pickle
from contextlib import suppress
from functools import cache
from typing import Any, BinaryIO

import great_expectations as gx
import pandas as pd
from great_expectations.data_context.types.base import (
    DataContextConfig,
    InMemoryStoreBackendDefaults,
    ProgressBarsConfig,
)

_RESULT_FORMAT = {
    "result_format": "COMPLETE",
    "partial_unexpected_count": 0,
    "return_unexpected_index_query": False,
}


def validate(
    column: str, limits: tuple[float, float] | None, values: Any
) -> tuple[str, bool, dict[str, Any], list[int]]:
    """Return the fields of a `Judgement`."""
    batch = _batches().get_batch({"dataframe": pd.DataFrame({column: pd.Index(values)})})
    given = batch.validate(_expectation(column, limits), result_format=_RESULT_FORMAT)
    counts = {name: value for name, value in given.result.items() if not isinstance(value, list)}
    # An expectation that could not run has no index list, and must not pass for one that held.
    failing = given.result["unexpected_index_list"]
    return given.expectation_config.type, given.success, counts, failing


def _expectation(column: str, limits: tuple[float, float] | None) -> Any:
    if limits is None:
        return gx.expectations.ExpectColumnValuesToNotBeNull(column=column)
    low, high = limits
    return gx.expectations.ExpectColumnValuesToBeBetween(
        column=column, min_value=low, max_value=high
    )


@cache
def _batches() -> Any:
    context = gx.get_context(
        mode="ephemeral",
        project_config=DataContextConfig(
            store_backend_defaults=InMemoryStoreBackendDefaults(init_temp_docs_sites=False),
            analytics_enabled=False,
            progress_bars=ProgressBarsConfig(globally=False),
        ),
    )
    asset = context.data_sources.add_pandas("exports").add_dataframe_asset("fixes")
    return asset.add_batch_definition_whole_dataframe("all")


def answer(questions: BinaryIO, answers: BinaryIO) -> None:
    """Answer what `judging.py` sends from another process, until its pipe closes."""
    _batches()
    with suppress(EOFError, BrokenPipeError):
        while True:
            pickle.dump(validate(*pickle.load(questions)), answers)
            answers.flush()
