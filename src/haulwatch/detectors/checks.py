"""Some detectors are a list of checks. The strength of a check is a multiple of its limit."""

import pandas as pd


def failed_checks(strengths: pd.DataFrame) -> list[list[str]]:
    """Return each trip's failed checks, the strongest first, or else the one nearest to failing."""
    return [
        own[(own >= min(1, own.max())) & (own > 0)].sort_values(ascending=False).index.tolist()
        for _, own in strengths.iterrows()
    ]
