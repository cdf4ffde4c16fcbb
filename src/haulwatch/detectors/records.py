"""The record that a check leaves on a trip, whether the trip passed it or not.

Scoring stores only numbers, in columns whose names begin with `seen_`. A detector turns those into
records when the results are written, and the report puts the records into words.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from haulwatch.schema.messages import Message

PASSED, FAILED, NOT_CHECKED = "passed", "failed", "not_checked"
Values = Mapping[str, pd.Series | Message]


@dataclass(frozen=True)
class Record:
    """One sentence, for those trips of a table to which it applies."""

    check: str
    applies: pd.Series
    outcome: pd.Series | str
    message_id: str
    values: Values = field(default_factory=dict)
    """A value whose name ends in `_s` is a moment, and is shown as a local time.

    A value whose name ends in the code of a language, such as `town_zh`, is used in that language.
    """


def outcomes(has_failed: pd.Series) -> pd.Series:
    return pd.Series(
        pd.Categorical.from_codes(has_failed.to_numpy(np.int8), pd.Index([PASSED, FAILED])),
        has_failed.index,
    )
