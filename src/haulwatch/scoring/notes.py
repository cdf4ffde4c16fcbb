"""The note on a trip: why it is unverifiable, and what the detectors could not judge."""

from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np

from haulwatch.runtime.arrays import Array, Bools
from haulwatch.schema.messages import MESSAGES, Message
from haulwatch.schema.trips import NOT_SEEN_TO_LEAVE, NOT_TRACKED
from haulwatch.scoring.thresholds import VerdictParams
from haulwatch.tracks.trips import Trips

POOR_TRACKS = ["unverifiable.few_fixes", "unverifiable.device_faults", "unverifiable.unobserved"]


def why_unverifiable(
    trips: Trips, doubts: Sequence[Array], in_doubt: Bools, unjudged: Bools, params: VerdictParams
) -> Array:
    """Return, for each trip, the id of the message for the first cause that applies, if any.

    `doubts` are those of the detectors that look up names. Without any, a name is never checked.
    """
    fixes, km, status = map(trips.column, ("fixes", "distance_km", "waybill_status"))
    trusted, observed_km = fixes - trips.column("device_faults"), km - trips.column("unobserved_km")
    has_times = trips.column("waybill_depart_s") <= trips.column("waybill_due_s")
    is_dispatch = np.isnan(trips.column("waybill_arrive_s"))
    unseen, only_named = (
        trips.table[name].to_numpy(bool, na_value=False) if name in trips.table else np.False_
        for name in ("waybill_site_unseen", "waybill_site_only_named")
    )
    causes = {
        "unverifiable.not_tracked": (status == NOT_TRACKED) & has_times,
        "unverifiable.not_left": (status == NOT_SEEN_TO_LEAVE) & is_dispatch,
        "unverifiable.no_track": fixes == 0,
        "unverifiable.few_fixes": trusted < params.min_fixes,
        "unverifiable.device_faults": trusted < params.min_observed_share * fixes,
        "unverifiable.unobserved": observed_km < params.min_observed_share * km,
        "unverifiable.site_unseen": unseen,
        "unverifiable.site_only_named": only_named & (len(doubts) == 0),
        "unverifiable.wild_tracker": in_doubt,
        "unverifiable.not_judged": unjudged,
    }
    first = np.select(list(causes.values()), list(causes), "")
    for doubt in doubts:
        first = np.where(first == "", doubt, first)
    return first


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
