"""Let Great Expectations judge a rule. This is the only module that imports it."""

from functools import cache, lru_cache
from threading import Lock
from typing import Any

import great_expectations as gx
import numpy as np
import pandas as pd
from great_expectations.data_context.types.base import (
    DataContextConfig,
    InMemoryStoreBackendDefaults,
    ProgressBarsConfig,
)

from haulwatch.quality.outcomes import ExpectationResult, Judged, Outcome
from haulwatch.quality.rules import Rule
from haulwatch.runtime.arrays import Ints

FEW = 32
"""Results on fewer values are cached, since a flag has the same ones in every partition."""
_ONE_AT_A_TIME = Lock()
"""Great Expectations keeps its current batch in shared state."""


def judge(rule: Rule, column: pd.Series, judged: Judged) -> tuple[Outcome, Ints]:
    """Judge each distinct value once. Return the outcome and the positions of the failing rows."""
    codes, values = pd.factorize(column, use_na_sentinel=False)
    given = _validate_few(rule, tuple(values)) if len(values) < FEW else _validate(rule, values)
    # An expectation that could not run has no index list, and must not pass for one that held.
    failing = np.flatnonzero(np.isin(codes, given.result["unexpected_index_list"]))
    counts = {name: value for name, value in given.result.items() if not isinstance(value, list)}
    outcome = Outcome(
        expectation=given.expectation_config.type,
        column=rule.column,
        plain_words=rule.plain_words,
        action="row set aside" if rule.reason else "value left blank",
        unexpected_count=len(failing),
        success=given.success,
        results=[ExpectationResult(judged=judged, success=given.success, result=counts)],
    )
    return outcome, failing


@lru_cache
def _validate_few(rule: Rule, values: tuple[Any, ...]) -> Any:
    return _validate(rule, pd.Index(values))


def _validate(rule: Rule, values: pd.Index) -> Any:
    with _ONE_AT_A_TIME:
        batch = _batches().get_batch({"dataframe": pd.DataFrame({rule.column: values})})
        return batch.validate(
            _expectation(rule),
            result_format={
                "result_format": "COMPLETE",
                "partial_unexpected_count": 0,
                "return_unexpected_index_query": False,
            },
        )


def _expectation(rule: Rule) -> Any:
    if rule.limits is None:
        return gx.expectations.ExpectColumnValuesToNotBeNull(column=rule.column)
    low, high = rule.limits
    return gx.expectations.ExpectColumnValuesToBeBetween(
        column=rule.column, min_value=low, max_value=high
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
