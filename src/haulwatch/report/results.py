"""The results of one job, as the frames that users see."""

import re
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Self

import pandas as pd

from haulwatch.params import Params
from haulwatch.quality import devices as grading
from haulwatch.quality.filling import Fills
from haulwatch.quality.summary import Quality
from haulwatch.report import ranking
from haulwatch.report.language import Language, in_english
from haulwatch.report.place_names import PlaceNames
from haulwatch.report.sketches import with_related
from haulwatch.runtime.errors import InputError
from haulwatch.schema.decisions import CLEARED, LABEL_OF, OPEN, DecisionTable
from haulwatch.schema.findings import MESSAGE, SHAPES, FindingTable
from haulwatch.schema.fixes import DeviceDayTable, SetAsideTable
from haulwatch.schema.parties import PARTIES
from haulwatch.schema.trips import ScoredTripTable, TripTable
from haulwatch.scoring.cases import as_cases
from haulwatch.tracks.cases import Case, cases
from haulwatch.tracks.decisions import joined, pinned
from haulwatch.trips.lanes import NO_LANE

_COLUMNS = [
    *("trip_id", "vehicle_id", "start", "end", "fixes", "distance_km", "verdict", "score"),
    *("score_.*", "unobserved_km", "driving_h", "device_faults", "lane", "waybill_status"),
    *("shared_km", "amount", "amount_at_risk", "excess", "decision", "model", "batch", "note"),
    *(
        *PARTIES,
        "origin",
        "destination",
        "case",
        "priority",
        "status",
        "assignee",
        "withheld",
        "recovered",
    ),
]
"""`trips` has those of these columns that apply. Each is a regular expression."""
_DECIMALS = dict.fromkeys(["distance_km", "unobserved_km", "shared_km", "driving_h"], 3)


@dataclass(frozen=True)
class Results:
    trips: pd.DataFrame
    """Scored trips are in the order of their priority, and those with a decision come last."""
    findings: pd.DataFrame | None
    """This is None if there was no model."""
    quality: Quality
    """The content of `quality.json`, with its notes in English."""
    set_aside: pd.DataFrame
    devices: DeviceDayTable
    account: Quality = field(repr=False)
    """The same as `quality`, with its notes as messages that the report can translate."""
    table: pd.DataFrame = field(repr=False)
    """The rows of `trips`, with all the further columns that the report draws on."""
    evidence: pd.DataFrame | None = field(repr=False)
    """The rows of `findings`, with their messages and their lines for the map."""
    decisions: DecisionTable | None = field(repr=False)
    """The record of decisions, in which each label that has a trip is pinned to its findings."""
    cases: dict[str, Case] = field(repr=False)
    names: PlaceNames = field(repr=False)
    undated: SetAsideTable = field(repr=False)
    """These include the rows that were set aside without a time, which count for no day."""

    @classmethod
    def of(
        cls,
        table: TripTable,
        findings: FindingTable | None,
        quality: Quality,
        set_aside: SetAsideTable,
        devices: DeviceDayTable,
        decisions: DecisionTable | None,
        params: Params,
        fills: Fills,
    ) -> Self:
        zone, say = params.input.zone, Language.named(params.report.language)
        table = table.sort_values(["vehicle_id", "start", "trip_id"], ignore_index=True)
        names = PlaceNames.of(params)
        ends = {str(name): column for name, column in names.of_ends(table).items()}
        parties = _parties(table)
        table = table.assign(**_counted_once(table), **ends, **parties)
        decided: dict[str, Case] = {}
        decisions = None if decisions is None or decisions.empty else decisions
        if findings is not None:
            table, findings = as_cases(table, findings, params.verdict)
            table = with_related(_in_queue_order(_with_verdict_columns(table, say)), findings)
            findings = _rounded(findings, {"lat": 6, "lon": 6, "score": 5})
            findings = findings.sort_values(["score", "finding_id"], ascending=[False, True])
            told = names.with_reasons(findings, zone)
            findings = _in_zone(told.assign(**{name: findings[name] for name in MESSAGE}), zone)
            if parties:
                findings = findings.join(table.set_index("trip_id")[list(parties)], on="trip_id")
            if decisions is not None:
                decisions = joined(decisions, pinned(decisions, table, findings))
                decided = cases(decisions, table, findings)
                table, findings = _with_states(table, decided), _with_statuses(findings, decided)
        table = _in_zone(_rounded(table, _DECIMALS), zone)

        filled = {name: int(table[f"blank_{name}"].sum()) for name in fills.columns}
        totals: dict[str, object] = {
            "device_faults": int(devices["device_faults"].sum()),
            "values_filled": {name: count for name, count in filled.items() if count},
            "notes": [*quality.notes, *grading.notes(devices)],
        }
        if quality.watch:
            totals["watch"] = quality.watch.model_copy(update={"zone": zone})
        account = quality.model_copy(update=totals)
        return cls(
            trips=table[_columns_of_trips(tuple(table.columns))],
            findings=None if findings is None else findings.drop(columns=[*SHAPES, *MESSAGE]),
            quality=Quality.model_validate(account.model_dump(context=in_english)),
            account=account,
            set_aside=with_file_names(set_aside, [source.name for source in quality.sources]),
            devices=devices,
            undated=set_aside,
            table=table,
            evidence=findings,
            decisions=decisions,
            cases=decided,
            names=names,
        )

    @cached_property
    def trackers(self) -> pd.DataFrame:
        """The grades of `devices` for each vehicle as a whole, the worst first."""
        return grading.grade_trackers(self.devices, self.undated)

    def with_undated(self, rows: SetAsideTable) -> Self:
        """Count against the trackers the undated rows that a workspace keeps in a file."""
        return replace(self, undated=rows)

    def count(self, verdict: str) -> int:
        return int((self.trips["verdict"] == verdict).sum())

    def rankings(self, start: ranking.Day = None, end: ranking.Day = None) -> pd.DataFrame:
        """Rank the carriers, the drivers and the customers, each from the worst to the best.

        `start` and `end` are the first and the last day of the period, such as "2026-03-31".
        """
        if self.findings is None:
            raise InputError("trips that were only checked cannot be ranked. Score them first.")
        return ranking.rankings(self.table, start, end)

    @property
    def queue(self) -> pd.DataFrame:
        """Return the rows of `table` that await a decision, but for those in a vehicle's case."""
        waiting = self.table[(self.table["verdict"] != "clear") & self.table["case"].isna()]
        return waiting[waiting["decision"].isna()] if "decision" in waiting else waiting


def with_file_names(set_aside: SetAsideTable, files: list[str]) -> pd.DataFrame:
    named = set_aside.assign(file=pd.array(files, "str").take(set_aside["source"].to_numpy(int)))
    return named[["file", "row", "reason", "detail", "vehicle_id"]].reset_index(drop=True)


def _parties(table: pd.DataFrame) -> dict[str, pd.Series]:
    """Return a column for each kind of party that any waybill names."""
    columns = {role: table[name] for role in PARTIES if (name := f"waybill_{role}") in table}
    return {role: column for role, column in columns.items() if column.count()}


def _counted_once(table: TripTable) -> dict[str, pd.Series]:
    """Return columns that leave a shared drive to the trip that counts it, so that totals are true.

    The whole length of each trip's track stays in `track_km`.
    """
    columns = {"track_km": table["distance_km"], "track_unobserved_km": table["unobserved_km"]}
    if "waybill_shared_km" in table:
        shared = {
            "distance_km": table["waybill_shared_km"].fillna(0),
            "unobserved_km": table["waybill_shared_unobserved_km"].fillna(0),
            "driving_s": table["waybill_shared_driving_s"].fillna(0),
        }
        columns |= {name: (table[name] - part).clip(lower=0) for name, part in shared.items()}
        columns["shared_km"] = shared["distance_km"]
    return columns | {"driving_h": columns.get("driving_s", table["driving_s"]) / 3600}


@lru_cache
def _columns_of_trips(names: tuple[str, ...]) -> list[str]:
    return [name for wanted in _COLUMNS for name in names if re.fullmatch(wanted, name)]


def _rounded(table: pd.DataFrame, decimals: dict[str, int]) -> pd.DataFrame:
    """`DataFrame.round` would take the whole table apart, which is slow for a wide one."""
    names = [name for name in decimals if name in table]
    return table.assign(**{name: table[name].to_numpy().round(decimals[name]) for name in names})


def _in_queue_order(table: ScoredTripTable) -> pd.DataFrame:
    table = table.sort_values("priority", ascending=False, kind="stable")
    return table.assign(queue_position=range(len(table)))


def _with_states(table: pd.DataFrame, decided: dict[str, Case]) -> pd.DataFrame:
    """Add how each case stands. Trips that are confirmed or cleared come last."""
    types = {"status": "str", "assignee": "str", "withheld": "float64", "recovered": "float64"}
    states = [case.state for case in decided.values()]
    frame = pd.DataFrame(states, pd.Index(list(decided), dtype="str"), list(types)).astype(types)
    table = table.join(frame, on="trip_id").fillna({"status": OPEN, "withheld": 0, "recovered": 0})
    table["decision"] = table["status"].where(table["status"].isin(LABEL_OF))
    if "amount_at_risk" in table:
        table.loc[table["status"] == CLEARED, ["amount_at_risk", "excess"]] = 0
    return table.sort_values("decision", key=pd.Series.notna, kind="stable")


def _with_statuses(findings: pd.DataFrame, decided: dict[str, Case]) -> pd.DataFrame:
    known = {id_: case.status_of(id_) for case in decided.values() for id_ in case.finding_ids}
    return findings.assign(status=findings["finding_id"].map(known).astype("str").fillna(OPEN))


def _with_verdict_columns(table: ScoredTripTable, say: Language) -> pd.DataFrame:
    table = _rounded(table, {name: 5 for name in table.columns if name.startswith("score")}).assign(
        lane=table["lane"].astype("Int64").mask(table["lane"] == NO_LANE),
        messages=table["note"],
        note=say.notes(table["note"]),
    )
    if "waybill_amount" in table:
        table["amount"] = table["waybill_amount"]
        table["amount_at_risk"] = table["amount"].where(table["verdict"] == "suspicious", 0)
        excess = table.get("excess", pd.Series(index=table.index, dtype=float)).round(2)
        table["excess"] = table["found_excess"] = excess.where(table["verdict"] == "suspicious", 0)
    return table


def _in_zone(frame: pd.DataFrame, zone: str) -> pd.DataFrame:
    times = {name: frame[name].dt.tz_convert(zone) for name in ("start", "end")}
    return frame.assign(**times).reset_index(drop=True)
