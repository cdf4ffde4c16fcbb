"""For detectors that are a list of checks, each measured as a multiple of its limit."""

import pandas as pd


def failed_checks(strengths: pd.DataFrame) -> list[list[str]]:
    """For each trip, the checks past their limits or else the nearest, strongest first."""
    return [
        own[(own >= min(1, own.max())) & (own > 0)].sort_values(ascending=False).index.tolist()
        for _, own in strengths.iterrows()
    ]
