"""The results of one job, as the frames that users see."""

from dataclasses import dataclass, field
from typing import Self

import pandas as pd

from haulwatch.params import Params
from haulwatch.quality import devices as grading
from haulwatch.quality.filling import Fills
from haulwatch.quality.summary import Quality
from haulwatch.report import ranking
from haulwatch.report.language import Language, in_english
from haulwatch.report.place_names import PlaceNames
from haulwatch.runtime.errors import InputError
from haulwatch.schema.columns import LabelTable
from haulwatch.schema.findings import SHAPES, FindingTable
from haulwatch.schema.fixes import DeviceDayTable, SetAsideTable
from haulwatch.schema.parties import PARTIES
from haulwatch.schema.trips import ScoredTripTable, TripTable
from haulwatch.tracks.labels import attach
from haulwatch.trips.lanes import NO_LANE

DECISIONS = {1.0: "confirmed", 0.0: "cleared"}
_COLUMNS = [
    *("trip_id", "vehicle_id", "start", "end", "fixes", "distance_km", "verdict", "score"),
    *("score_.*", "unobserved_km", "driving_h", "device_faults", "lane", "waybill_status"),
    *("shared_km", "amount", "amount_at_risk", "excess", "decision", "model", "batch", "note"),
    *(*PARTIES, "origin", "destination"),
]
"""`trips` has those of these columns that apply. Each is a regular expression."""
_DECIMALS = dict.fromkeys(["distance_km", "unobserved_km", "shared_km", "driving_h"], 3)


@dataclass(frozen=True)
class Results:
    trips: pd.DataFrame
    """Scored trips are in the order of their scores, and those with a decision come last."""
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
    """The rows of `findings`, with their lines for the map."""
    labels: LabelTable | None = field(repr=False)
    names: PlaceNames = field(repr=False)

    @classmethod
    def of(
        cls,
        table: TripTable,
        findings: FindingTable | None,
        quality: Quality,
        set_aside: SetAsideTable,
        devices: DeviceDayTable,
        labels: LabelTable | None,
        params: Params,
        fills: Fills,
    ) -> Self:
        zone, say = params.input.zone, Language.named(params.report.language)
        table = table.sort_values(["vehicle_id", "start", "trip_id"], ignore_index=True)
        names = PlaceNames.of(params)
        table = table.join(names.of_ends(table))
        table = _counted_once(table)
        table["driving_h"] = table["driving_s"] / 3600
        parties = _parties(table)
        table = table.join(parties, on="trip_id")
        if findings is not None:
            table = _ranked(_with_verdict_columns(table, say), labels)
            findings = findings.round({"lat": 6, "lon": 6, "score": 5})
            findings = findings.sort_values(["score", "finding_id"], ascending=[False, True])
            findings = _in_zone(names.with_reasons(findings, zone), zone)
            findings = findings.join(parties, on="trip_id")
        table = _in_zone(table.round(_DECIMALS), zone)

        filled = {name: int(table[f"blank_{name}"].sum()) for name in fills.columns}
        totals = {
            "device_faults": int(devices["device_faults"].sum()),
            "values_filled": {name: count for name, count in filled.items() if count},
            "notes": [*quality.notes, *grading.notes(devices)],
        }
        account = quality.model_copy(update=totals)
        return cls(
            trips=pd.concat([table.filter(regex=f"^{name}$") for name in _COLUMNS], axis=1),
            findings=None if findings is None else findings.drop(columns=SHAPES),
            quality=Quality.model_validate(account.model_dump(context=in_english)),
            account=account,
            set_aside=with_file_names(set_aside, [source.name for source in quality.sources]),
            devices=devices,
            table=table,
            evidence=findings,
            labels=labels,
            names=names,
        )

    def count(self, verdict: str) -> int:
        return int((self.trips["verdict"] == verdict).sum())

    def rankings(self, start: ranking.Day = None, end: ranking.Day = None) -> pd.DataFrame:
        """Rank the carriers, the drivers and the customers, each from the worst to the best.

        `start` and `end` are the first and the last day of the period, such as "2026-03-31".
        """
        if self.findings is None:
            raise InputError("trips that were only checked cannot be ranked. Score them first.")
        return ranking.rankings(self.trips, start, end)

    @property
    def queue(self) -> pd.DataFrame:
        """Return the rows of `table` that await a decision."""
        waiting = self.table[self.table["verdict"] != "clear"]
        return waiting[waiting["decision"].isna()] if "decision" in waiting else waiting


def with_file_names(set_aside: SetAsideTable, files: list[str]) -> pd.DataFrame:
    named = set_aside.assign(file=pd.array(files, "str").take(set_aside["source"].to_numpy(int)))
    return named[["file", "row", "reason", "detail"]].reset_index(drop=True)


def _parties(table: pd.DataFrame) -> pd.DataFrame:
    """Return a column for each kind of party that any waybill names, indexed by the trip's id."""
    named = table.set_index("trip_id").filter([f"waybill_{role}" for role in PARTIES])
    return named.dropna(axis=1, how="all").rename(columns=lambda n: n.removeprefix("waybill_"))


def _counted_once(table: TripTable) -> TripTable:
    """Leave a drive that several trips share to the one that counts it, so that totals are true.

    The whole length of each trip's track stays in `track_km`.
    """
    table = table.assign(track_km=table["distance_km"], track_unobserved_km=table["unobserved_km"])
    if "waybill_shared_km" not in table:
        return table
    shared = {
        "distance_km": table["waybill_shared_km"].fillna(0),
        "unobserved_km": table["waybill_shared_unobserved_km"].fillna(0),
        "driving_s": table["waybill_shared_driving_s"].fillna(0),
    }
    own = {name: (table[name] - part).clip(lower=0) for name, part in shared.items()}
    return table.assign(**own, shared_km=shared["distance_km"])


def _ranked(table: ScoredTripTable, labels: LabelTable | None) -> pd.DataFrame:
    """Sort the trips by score, and add the decisions. Trips that have one come last."""
    table = table.sort_values("score", ascending=False, kind="stable")
    if labels is None:
        return table
    found = attach(table, labels)
    table = table.assign(
        decision=found["label"].map(DECISIONS).astype("str"), labelled_as=found["labelled_as"]
    )
    if "amount_at_risk" in table:
        table.loc[found["label"] == 0, ["amount_at_risk", "excess"]] = 0
    return table.sort_values("decision", key=pd.Series.notna, kind="stable")


def _with_verdict_columns(table: ScoredTripTable, say: Language) -> pd.DataFrame:
    table = table.round(dict.fromkeys(table.filter(regex="^score"), 5)).assign(
        lane=table["lane"].astype("Int64").mask(table["lane"] == NO_LANE),
        messages=table["note"],
        note=say.notes(table["note"]),
    )
    if "waybill_amount" in table:
        table["amount"] = table["waybill_amount"]
        table["amount_at_risk"] = table["amount"].where(table["verdict"] == "suspicious", 0)
        excess = table.get("excess", pd.Series(index=table.index, dtype=float)).round(2)
        table["excess"] = excess.where(table["verdict"] == "suspicious", 0)
    return table


def _in_zone(frame: pd.DataFrame, zone: str) -> pd.DataFrame:
    times = {name: frame[name].dt.tz_convert(zone) for name in ("start", "end")}
    return frame.assign(**times).reset_index(drop=True)
