"""The tables of stretches of time."""

from typing import Annotated

import pandas as pd

from haulwatch.schema.columns import FIXES
from haulwatch.schema.table import Column, Schema

SPANS = Schema(
    "spans",
    (
        *FIXES.only("vehicle_id"),
        Column("start_s", "number", "The first moment of the span, since 1970", "s"),
        Column("end_s", "number", "The first moment after it", "s"),
    ),
)
SpanTable = Annotated[pd.DataFrame, SPANS]
