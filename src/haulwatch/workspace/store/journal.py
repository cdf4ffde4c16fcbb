"""Every verdict given and every finding announced, in a folder for each revision."""

import numpy as np
import pandas as pd

from haulwatch.publishing import commit
from haulwatch.report import tables
from haulwatch.scratch import scratch
from haulwatch.tracks.clock import seconds
from haulwatch.tracks.ids import among
from haulwatch.verdicts.findings import COLUMNS, finding_id
from haulwatch.workspace import layout

VERDICT = ["trip_id", "vehicle_id", "start", "end", "verdict", "score", "model", "batch"]
_FINDING = ["finding_id", "trip_id", "vehicle_id", "kind", "start", "end"]


def last_revision() -> int:
    return max((int(folder.name) for folder in layout.JOURNAL.glob("[0-9]*")), default=0)


def record(revision: int, trips: pd.DataFrame, new_findings: pd.DataFrame) -> None:
    with scratch(layout.DATA) as work:
        tables.write_csv(trips[VERDICT].round({"score": 5}), work / "trips.csv")
        tables.write_csv(new_findings[[*_FINDING, "reason"]], work / "findings.csv")
        commit(work, layout.JOURNAL / f"{revision:06d}")


def verdicts_of(trip_id: str) -> pd.DataFrame:
    """The oldest first."""
    revisions = map(tables.read_csv, sorted(layout.JOURNAL.glob("*/trips.csv")))
    return pd.concat([pd.DataFrame(), *(trips[trips["trip_id"] == trip_id] for trips in revisions)])


def announced() -> pd.DataFrame:
    none = pd.DataFrame(columns=_FINDING).assign(revision=0)
    known = [
        tables.read_csv(file)[_FINDING].assign(revision=int(file.parent.name))
        for file in sorted(layout.JOURNAL.glob("*/findings.csv"))
    ]
    kinds = {name: COLUMNS[name] for name in _FINDING} | {"revision": "int64"}
    return pd.concat([frame.astype(kinds) for frame in (none, *known)], ignore_index=True)


def identified(
    found: pd.DataFrame, trips: pd.DataFrame, announced: pd.DataFrame, taken: pd.Series
) -> pd.DataFrame:
    """The findings, each with the id of the announced one that it continues, or else a new id.

    Late fixes can move a trip's start, and with it the trip's id. So a finding also continues one
    of its kind and vehicle that lies within its trip. The ids in `taken` are in use elsewhere.
    """
    spans = trips[["trip_id", "start", "end"]]
    ours = found[["trip_id", "vehicle_id", "kind"]].reset_index().merge(spans, on="trip_id")
    free = announced[~among(announced["finding_id"], taken)]
    pairs = ours.merge(free, on=["vehicle_id", "kind"], suffixes=("", "_was"))
    ends_s, starts_s = (
        [seconds(pairs[name]), seconds(pairs[f"{name}_was"])] for name in ("end", "start")
    )
    overlap_s = np.minimum(*ends_s) - np.maximum(*starts_s)
    pairs["fit"] = np.where(pairs["trip_id"] == pairs["trip_id_was"], np.inf, overlap_s)
    pairs = pairs[pairs["fit"] >= 0].sort_values("fit", ascending=False, kind="stable")

    ids: dict[int, str] = {}
    used: set[str] = set()
    for row, known in zip(pairs["index"], pairs["finding_id"], strict=True):
        if row not in ids and known not in used:
            ids[row] = known
            used.add(known)
    used = set(announced["finding_id"])
    for row, own in zip(found.index, found["finding_id"], strict=True):
        while row not in ids and own in used:
            own = finding_id(own)
        ids.setdefault(row, own)
    return found.assign(finding_id=pd.Series(ids, found.index, "str"))


def with_new(announced: pd.DataFrame, found: pd.DataFrame, revision: int) -> pd.DataFrame:
    new = found[~among(found["finding_id"], announced["finding_id"])]
    return pd.concat([announced, new[_FINDING].assign(revision=revision)], ignore_index=True)
