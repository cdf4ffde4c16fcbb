"""The note on a trip: why it is unverifiable, and what the detectors could not judge."""

from collections.abc import Mapping
from functools import cache

import numpy as np
import pandas as pd

from haulwatch.runtime.arrays import Array
from haulwatch.schema.messages import MESSAGES, Message
from haulwatch.schema.trips import TRIP_WAYBILLS, TripTable
from haulwatch.scoring.thresholds import VerdictParams


def why_unverifiable(
    table: TripTable, in_doubt: pd.Series, unjudged: pd.Series, params: VerdictParams
) -> Array:
    """Return, for each trip, the id of the message for the first cause that applies, if any."""
    trusted = table["fixes"] - table["device_faults"]
    observed_km = table["distance_km"] - table["unobserved_km"]
    sites = TRIP_WAYBILLS.complete(table)[["waybill_site_unseen", "waybill_site_only_named"]]
    unseen, only_named = sites.to_numpy(bool, na_value=False).T
    causes = {
        "unverifiable.no_track": table["fixes"] == 0,
        "unverifiable.few_fixes": trusted < params.min_fixes,
        "unverifiable.device_faults": trusted < params.min_observed_share * table["fixes"],
        "unverifiable.unobserved": observed_km < params.min_observed_share * table["distance_km"],
        "unverifiable.site_unseen": unseen & ~only_named,
        "unverifiable.site_only_named": only_named,
        "unverifiable.wild_tracker": in_doubt,
        "unverifiable.not_judged": unjudged,
    }
    return np.select(list(causes.values()), list(causes), "")


def notes(causes: Array, remarks: Mapping[str, Array]) -> list[str]:
    """Return the messages of each trip as JSON: first its cause, and then the detectors' remarks.

    A remark that several detectors make is given once, with all of their names.
    """

    def note(cause: str, *own_remarks: Message | None) -> str:
        detectors: dict[Message, list[str]] = {}
        for name, remark in zip(remarks, own_remarks, strict=True):
            if remark:
                detectors.setdefault(remark, []).append(name)
        messages = [Message(cause)] if cause else []
        for remark, names in detectors.items():
            messages.append(
                Message("remark.by_detectors", detectors=", ".join(names), remark=remark)
            )
        return MESSAGES.dump_json(messages).decode()

    return list(map(cache(note), causes.tolist(), *remarks.values()))
