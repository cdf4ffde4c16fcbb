"""The rules as a Great Expectations suite. This is the only module that imports it."""

from collections.abc import Sequence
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

from haulwatch.quality.rules import Rule
from haulwatch.runtime.arrays import Ints

FEW = 32
_ONE_AT_A_TIME = Lock()
"""Great Expectations keeps its current batch in shared state."""


def expectation(rule: Rule) -> Any:
    if rule.limits is None:
        return gx.expectations.ExpectColumnValuesToNotBeNull(column=rule.column)
    low, high = rule.limits
    return gx.expectations.ExpectColumnValuesToBeBetween(
        column=rule.column, min_value=low, max_value=high
    )


def failing_rows(fixes: pd.DataFrame, rules: Sequence[Rule]) -> dict[Rule, Ints]:
    """The positions of the rows that break each rule. Each distinct value is judged once."""
    failing: dict[Rule, Ints] = {}
    for rule in rules:
        codes, values = pd.factorize(fixes[rule.column], use_na_sentinel=False)
        wrong = _among_few(rule, tuple(values)) if len(values) < FEW else _among(rule, values)
        failing[rule] = np.flatnonzero(np.isin(codes, wrong))
    return failing


@lru_cache
def _among_few(rule: Rule, values: tuple[Any, ...]) -> list[int]:
    """Partition after partition has the same ones in a flag."""
    return _among(rule, pd.Index(values)) if values else []


def _among(rule: Rule, values: pd.Index) -> list[int]:
    with _ONE_AT_A_TIME:
        batch = _batches().get_batch({"dataframe": pd.DataFrame({rule.column: values})})
        outcome = batch.validate(
            expectation(rule),
            result_format={
                "result_format": "COMPLETE",
                "partial_unexpected_count": 0,
                "return_unexpected_index_query": False,
            },
        )
    # An expectation that could not run has no index list, and must not pass for one that held.
    return list(outcome.result["unexpected_index_list"])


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
