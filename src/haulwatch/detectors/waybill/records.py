"""What each check of a waybill saw, as records."""

from collections.abc import Iterator

import pandas as pd

from haulwatch.detectors.records import FAILED, NOT_CHECKED, PASSED, Record, Values, outcomes
from haulwatch.detectors.waybill import names
from haulwatch.schema.messages import Message
from haulwatch.schema.trips import DID_NOT_GO, NOT_SEEN_TO_LEAVE, NOT_TRACKED, WENT

ENDS = {"origin": "origin", "dest": "destination"}
PARTS = {"origin": Message("unchecked.origin"), "dest": Message("unchecked.destination")}
_OF_EACH_END = ("miss_km", "from_s", "to_s", "is_open", "lat", "lon", "source", "town", "town_zh")
SEEN = [
    *(f"{end}_{name}" for end in ENDS for name in _OF_EACH_END),
    *("most_km", "usual_amount", "late_h"),
]
"""These facts are kept with each trip, beside the strength of each check."""
_SOURCES = {
    names.LEARNED: (PASSED, "checked.name_learned"),
    names.TOWN: (PASSED, "checked.name_is_town"),
    names.VAGUE: (NOT_CHECKED, "checked.name_vague"),
    names.UNKNOWN: (NOT_CHECKED, "checked.name_unknown"),
}


def records(table: pd.DataFrame, is_flagged: pd.Series) -> Iterator[Record]:
    """A check has failed only if it is past its limit on a trip that the detector has flagged."""

    def failed(check: str) -> pd.Series:
        return is_flagged & (table[f"seen_{check}"] >= 1)

    status = table["waybill_status"]
    is_lost = status == NOT_TRACKED
    has_times = table["waybill_depart_s"] <= table["waybill_due_s"]
    yield Record("departure", is_lost & has_times, NOT_CHECKED, "unverifiable.not_tracked")
    yield Record("departure", is_lost & ~has_times, NOT_CHECKED, "unverifiable.no_track")
    yield Record("departure", status == NOT_SEEN_TO_LEAVE, NOT_CHECKED, "unverifiable.not_left")
    times = {"from_s": table["start"], "to_s": table["end"]}
    has_stood = outcomes(failed("no_haul"))
    yield Record("departure", status == DID_NOT_GO, has_stood, "checked.stayed", times)
    yield Record(
        "departure", status == WENT, has_stood, "checked.went", times | {"km": table["track_km"]}
    )

    for end, check in ENDS.items():
        yield from _of_place(table, end, failed(f"{check}_not_visited"))
    yield Record("direction", failed("wrong_direction"), FAILED, "finding.wrong_direction")
    in_order = table["seen_origin_to_s"] <= table["seen_dest_from_s"]
    yield Record("direction", in_order & ~failed("wrong_direction"), PASSED, "checked.direction")

    rival = {"rival": table["waybill_rival"]}
    is_placed = table[["waybill_origin_lat", "waybill_dest_lat", "waybill_arrive_s"]].notna()
    yield Record("other_waybills", failed("double_haul"), FAILED, "finding.double_haul", rival)
    is_alone = is_placed.all(axis=1) & table["waybill_rival"].isna()
    yield Record("other_waybills", is_alone, PASSED, "checked.no_rival")
    in_two_trucks, was_driven = failed("driver_in_two_trucks"), status == WENT
    has_driver = table["waybill_driver"].notna()
    yield Record("driver", in_two_trucks, FAILED, "checked.driver_elsewhere")
    yield Record("driver", has_driver & was_driven & ~in_two_trucks, PASSED, "checked.driver")

    billed_km, amount = table["waybill_distance_km"], table["waybill_amount"]
    measures = {
        "date": (
            "created_after_haul",
            Message("unchecked.date"),
            "checked.date",
            {"created_s": table["waybill_created_s"], "hours": table["seen_late_h"]},
        ),
        "distance": (
            "distance_overbilled",
            Message("unchecked.distance"),
            "checked.distance",
            {"billed": billed_km, "most": table["seen_most_km"]},
        ),
        "amount": (
            "amount_out_of_line",
            Message("unchecked.amount"),
            "checked.amount",
            {"billed": amount, "usual": table["seen_usual_amount"]},
        ),
    }
    for name, (check, part, message_id, values) in measures.items():
        is_made = table[f"seen_{check}"].notna()
        is_stated = next(iter(values.values())).notna()
        is_in_time = table["seen_late_h"] <= 0 if name == "date" else is_made & False
        yield Record(name, is_in_time, PASSED, "checked.in_time", values)
        yield Record(name, is_made & ~is_in_time, outcomes(failed(check)), message_id, values)
        yield Record(name, is_stated & ~is_made, NOT_CHECKED, "checked.no_measure", {"part": part})
        is_lacking = status.notna() & ~is_stated
        yield Record(name, is_lacking, NOT_CHECKED, "checked.not_stated", {"part": part})


def _of_place(table: pd.DataFrame, end: str, has_failed: pd.Series) -> Iterator[Record]:
    check, part = ENDS[end], {"part": PARTS[end]}
    seen = {name: table[f"seen_{end}_{name}"] for name in _OF_EACH_END}
    text = table[f"waybill_{end}_place"].fillna(table[f"waybill_{end}_county"])
    is_stated = text.notna() | table[f"waybill_{end}_lat"].notna()
    is_lacking = table["waybill_id"].notna() & ~is_stated
    yield Record(check, is_lacking, NOT_CHECKED, "checked.not_stated", part)

    named: dict[str, pd.Series | Message] = {**part, "name": text}
    is_site = table[f"waybill_{end}_radius_m"] > 0
    yield Record(f"{check}_name", is_site, PASSED, "checked.name_is_site", named)
    town = {"town": seen["town"], "town_zh": seen["town_zh"]}
    for source, (outcome, message_id) in _SOURCES.items():
        values = named | town if source == names.TOWN else named
        yield Record(f"{check}_name", seen["source"] == source, outcome, message_id, values)

    is_wide, has_stood = (
        seen["source"].isin([names.TOWN, names.VAGUE]),
        seen["to_s"] > seen["from_s"],
    )
    times: Values = {**part, "from_s": seen["from_s"], "to_s": seen["to_s"]}
    stays = {
        "checked.stood_at": ~is_wide & (seen["is_open"] == 0),
        "checked.stood_at_least": ~is_wide & (seen["is_open"] == 1),
        "checked.stood_near": is_wide & (seen["is_open"] == 0),
        "checked.stood_near_at_least": is_wide & (seen["is_open"] == 1),
    }
    for message_id, applies in stays.items():
        yield Record(check, has_stood & applies, PASSED, message_id, times)
    yield Record(check, seen["to_s"] == seen["from_s"], PASSED, "checked.seen_at", times)

    missed: Values = {**part, "km": seen["miss_km"]}
    is_near_miss = (seen["miss_km"] > 0) & ~has_failed
    yield Record(check, has_failed, FAILED, "checked.missed", missed)
    yield Record(check, is_near_miss & seen["source"].isna(), PASSED, "checked.missed", missed)
    yield Record(
        check, is_near_miss & seen["source"].notna(), NOT_CHECKED, "checked.missed", missed
    )
    is_unseen = is_stated & seen["miss_km"].isna() & (seen["source"] != names.UNKNOWN)
    yield Record(check, is_unseen, NOT_CHECKED, "checked.unseen", part)
