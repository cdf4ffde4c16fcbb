"""The rules as a Great Expectations suite. This is the only module that imports it."""

from collections.abc import Sequence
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

from haulwatch.arrays import Ints
from haulwatch.quality.rules import Rule

_ONE_AT_A_TIME = Lock()
"""Great Expectations keeps its current context in a global."""


def expectation(rule: Rule) -> Any:
    if rule.limits is None:
        return gx.expectations.ExpectColumnValuesToNotBeNull(column=rule.column)
    low, high = rule.limits
    return gx.expectations.ExpectColumnValuesToBeBetween(
        column=rule.column, min_value=low, max_value=high
    )


def failing_rows(fixes: pd.DataFrame, rules: Sequence[Rule]) -> dict[Rule, Ints]:
    """The positions of the rows that break each rule."""
    with _ONE_AT_A_TIME:
        return _failing_rows(fixes, rules)


def _failing_rows(fixes: pd.DataFrame, rules: Sequence[Rule]) -> dict[Rule, Ints]:
    context = gx.get_context(
        mode="ephemeral",
        project_config=DataContextConfig(
            store_backend_defaults=InMemoryStoreBackendDefaults(init_temp_docs_sites=False),
            analytics_enabled=False,
            progress_bars=ProgressBarsConfig(globally=False),
        ),
    )
    suite = gx.ExpectationSuite("fixes")
    for number, rule in enumerate(rules):
        suite.add_expectation(expectation(rule).copy(update={"meta": {"rule": number}}))
    asset = context.data_sources.add_pandas("exports").add_dataframe_asset("fixes")
    checked = fixes[sorted({rule.column for rule in rules})].reset_index(drop=True)
    batch = asset.add_batch_definition_whole_dataframe("all").get_batch({"dataframe": checked})
    results = batch.validate(
        suite,
        result_format={
            "result_format": "COMPLETE",
            "partial_unexpected_count": 0,
            "return_unexpected_index_query": False,
        },
    ).results
    # An expectation that could not run has no index list, and must not pass for one that held.
    failing = {
        r.expectation_config.meta["rule"]: r.result["unexpected_index_list"] for r in results
    }
    return {rule: np.array(failing[k], dtype=np.int64) for k, rule in enumerate(rules)}
