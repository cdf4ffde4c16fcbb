"""Flatten nested JSON records into one table, whose headers are keys such as `device.id`."""

from typing import Any

import numpy as np
import pandas as pd

from haulwatch.runtime.errors import InputError
from haulwatch.sources import limits
from haulwatch.sources.headers import HeaderScore, Wanted
from haulwatch.sources.vocabulary import WRAPPERS, squash

_BATCH = 2000
"""Records are flattened this many at a time, so that a file with too many keys is refused early."""
_PROBE = 20
"""A list is judged by this many of its first items, in this many of the first records."""
_IDS = ("vehicle_id", "trip_id")
_LINE_TIMES = ("coordtimes", "times", "timestamps", "time")


def flatten(
    items: dict[int, Any], wanted: Wanted, is_list: bool
) -> tuple[pd.DataFrame, dict[int, str]]:
    """Return the records, indexed by row number, and the text of each item that is no record.

    Where the records lie in lists inside other objects, they take their ids from those objects.
    """
    table, malformed = _split(items)
    owner = "vehicle" if is_list else ""
    while key := _inner_list(table, wanted):
        inner = table[key].explode().dropna()
        ids = _ids(table, owner, wanted).loc[inner.index].set_axis(range(1, len(inner) + 1))
        table, malformed = _split(dict(enumerate([*inner, *malformed.values()], start=1)))
        own = wanted.match(list(table.columns))
        lacking = [name for name in ids.columns if not wanted.match([name]).keys() & own.keys()]
        table, owner = table.join(ids[lacking]), _owner(key)
    return _with_geometry(table), malformed


def _split(items: dict[int, Any]) -> tuple[pd.DataFrame, dict[int, str]]:
    records = {number: item for number, item in items.items() if isinstance(item, dict)}
    return _table(records), {k: str(item) for k, item in items.items() if k not in records}


def _table(records: dict[int, dict[str, Any]]) -> pd.DataFrame:
    values, parts, keys = list(records.values()), [], set[str]()
    for first in range(0, len(values), _BATCH):
        batch = values[first : first + _BATCH]
        is_nested = any(dict in map(type, record.values()) for record in batch)
        parts.append(pd.json_normalize(batch) if is_nested else pd.DataFrame(batch, dtype=object))
        keys.update(parts[-1].columns)
        limits.check_columns(len(keys))
    return pd.concat(parts).set_axis(list(records)) if parts else pd.DataFrame()


def _inner_list(table: pd.DataFrame, wanted: Wanted) -> str | None:
    """Return the column whose lists hold better records than the table's own, if there is one."""
    scores = _list_scores(table, wanted)
    best = [key for key, score in scores.items() if score == max(scores.values())]
    if not best:
        return None
    own, inner = _score(table, wanted), scores[best[0]]
    if own.is_complete and inner.is_complete:
        # A vehicle's last position may come with its history, and a fix with its rare events.
        if table[best[0]].explode().count() <= len(table):
            return None
    elif inner < own:
        return None
    complete = [key for key, score in scores.items() if score.is_complete]
    if len(rivals := complete or best) > 1:
        raise InputError(f"holds several lists of records ({', '.join(rivals[:5])}). Export one.")
    return best[0]


def _list_scores(table: pd.DataFrame, wanted: Wanted) -> dict[str, HeaderScore]:
    """Return, for each column of lists, the score of the best records at any depth in it."""
    scores = {}
    for key in table.columns[table.dtypes == np.dtype(object)]:
        cells = table[key].tolist()
        if list not in map(type, cells):
            continue
        lists = [cell for cell in cells if isinstance(cell, list) and cell]
        first = [
            item for cell in lists[:_PROBE] for item in cell[:_PROBE] if isinstance(item, dict)
        ]
        if first:
            inner = _table(dict(enumerate(first)))
            scores[key] = max([_score(inner, wanted), *_list_scores(inner, wanted).values()])
    return scores


def _score(table: pd.DataFrame, wanted: Wanted) -> HeaderScore:
    return wanted.header_score(list(_with_geometry(table.head(_PROBE)).columns))


def _owner(key: str) -> str:
    """Return what each object in a list is: a trip in `trips`, but a vehicle in plain `data`."""
    name = squash(key.rpartition(".")[2])
    is_generic = name in {*WRAPPERS, "result", "results", "items"}
    return "vehicle" if is_generic else name.removesuffix("s")


def _ids(table: pd.DataFrame, owner: str, wanted: Wanted) -> pd.DataFrame:
    """Return the columns that name a vehicle or a trip. A bare `name` or `id` names the owner."""
    preferred = ("id", "name") if owner == "trip" else ("name", "id")
    bare = [key for key in preferred if key in table]
    named = wanted.match(list(table.columns))
    ids = table[[table.columns[named[field].position] for field in _IDS if field in named]]
    header = f"{owner} ({bare[0]})" if owner and bare else ""
    if wanted.match([header]).keys() & set(_IDS) - named.keys():
        return ids.assign(**{header: table[bare[0]]})
    return ids


def _with_geometry(table: pd.DataFrame) -> pd.DataFrame:
    """Give a GeoJSON point's coordinates their own columns, and each point of a line its row."""
    key = next((key for key in table if str(key).endswith(".coordinates")), "")
    kind = f"{str(key).rpartition('.')[0]}.type"
    if kind not in table:
        return table
    if times := _times_of_lines(table):
        # A line's points are exploded once, and those of a line in several parts twice.
        for kinds in (["LineString", "MultiLineString"], ["MultiLineString"]):
            timed = table[kind].isin(kinds) & table[times].map(_is_list)
            parts = [table[timed].explode([key, times]), table[~timed]]
            table = pd.concat(parts).sort_index(kind="stable")
        table = table.rename(columns={times: "time"}).set_axis(range(1, len(table) + 1))
    points = [
        cell[:3] if isinstance(cell, list) and list not in map(type, cell) else []
        for cell in table[key]
    ]
    axes = pd.DataFrame(points, table.index, dtype=object)
    names = ["geometry.lon", "geometry.lat", "geometry.altitude (m)"]
    return table.assign(**{names[k]: axes[k].to_numpy() for k in range(axes.shape[1])})


def _times_of_lines(table: pd.DataFrame) -> str | None:
    """Return the property that lists a time for each point, as converters from GPX write it."""
    named = (key for key in table.columns if squash(key.rpartition(".")[2]) in _LINE_TIMES)
    return next((key for key in named if table[key].map(_is_list).any()), None)


def _is_list(cell: object) -> bool:
    return isinstance(cell, list)
