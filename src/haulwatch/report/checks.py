"""Put the record of every check into words, for `checks.parquet` and for the page.

A fleet may have millions of records but far fewer distinct values, so each value is formatted once
and Arrow joins the sentences.
"""

from collections.abc import Iterator
from pathlib import Path
from string import Formatter
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from haulwatch.detectors.records import FAILED, NOT_CHECKED, PASSED, Record, Values, outcomes
from haulwatch.detectors.registry import DETECTORS, SUMMARIES
from haulwatch.report.language import Language
from haulwatch.runtime.arrays import Ints
from haulwatch.schema.findings import CHECKS
from haulwatch.schema.messages import Message
from haulwatch.tracks.clock import from_seconds, seconds
from haulwatch.tracks.ids import among

OUTCOMES = [PASSED, FAILED, NOT_CHECKED]
_TRIPS_AT_ONCE = 100_000


def write(table: pd.DataFrame, findings: pd.DataFrame, say: Language, path: Path) -> None:
    starts = range(0, max(len(table), 1), _TRIPS_AT_ONCE)
    parts = (rows(table[start : start + _TRIPS_AT_ONCE], findings, say) for start in starts)
    first = next(parts)
    # Without Arrow's own schema, readers get plain text instead of categories.
    with pq.ParquetWriter(path, first.schema, store_schema=False, write_statistics=False) as writer:
        writer.write_table(first)
        for part in parts:
            writer.write_table(part)


def for_page(table: pd.DataFrame, findings: pd.DataFrame, say: Language) -> dict[str, Any]:
    """Return each distinct record once, and for each trip the numbers of its own."""
    records = rows(table, findings, say).to_pandas()
    by_record = records.groupby(["outcome", "record"], sort=False, observed=True)
    numbers = by_record.ngroup().to_numpy()
    ends = np.cumsum(np.bincount(records["trip_id"].cat.codes, minlength=len(table)))
    return {
        "records": [list(record) for record in by_record.size().index],
        "of_trips": [own.tolist() for own in np.split(numbers, ends)[:-1]],
    }


def rows(table: pd.DataFrame, findings: pd.DataFrame, say: Language) -> pa.Table:
    """Return the `CHECKS` of some rows of `Results.table`, trip by trip."""
    table = table.reset_index(drop=True)
    checks: dict[str, int] = {}
    columns: list[list[Any]] = [[np.empty(0, np.int32)] * 4]
    sentences = [pa.array([], pa.string())]
    days = _local_days(table["start"])
    for record in _records(table, findings):
        trips = np.flatnonzero(record.applies.to_numpy(bool, na_value=False))
        if not len(trips):
            continue
        if isinstance(record.outcome, str):
            outcome = np.full(len(trips), OUTCOMES.index(record.outcome))
        else:
            outcome = pd.Categorical(record.outcome.iloc[trips], OUTCOMES).codes
        numbers, texts = _sentences(record, trips, days, table["start"].dt.tz, say)
        check = np.full(len(trips), checks.setdefault(record.check, len(checks)))
        columns.append([trips, check, outcome, numbers + sum(map(len, sentences))])
        sentences.append(texts)
    codes = [np.concatenate(column).astype(np.int32) for column in zip(*columns, strict=True)]
    distinct = pa.concat_arrays(sentences).dictionary_encode()
    codes[3] = distinct.indices.to_numpy()[codes[3]]
    order = np.argsort(codes[0], kind="stable")
    words = [pa.array(some, pa.string()) for some in (table["trip_id"], list(checks), OUTCOMES)]
    arrays = zip(codes, [*words, distinct.dictionary], strict=True)
    return pa.table([pa.DictionaryArray.from_arrays(c[order], w) for c, w in arrays], CHECKS.names)


def _records(table: pd.DataFrame, findings: pd.DataFrame) -> Iterator[Record]:
    """Yield the records of the waybill first, then those of the track, and then the others."""
    summaries = []
    for name, detector in reversed(DETECTORS.items()):
        found = findings["trip_id"][findings["detector"].str.contains(rf"\b{name}\b")]
        is_flagged = pd.Series(among(table["trip_id"], found))
        yield from detector.records(table, is_flagged)
        if name in SUMMARIES:
            part = table[f"part_{name}"]
            values: Values = {"subject": Message(SUMMARIES[name]), "score": part}
            outcome = outcomes(is_flagged)
            summaries.append(Record(name, part.notna(), outcome, "checked.summary", values))
    seen = {
        "fixes": table["fixes"],
        "faults": table["device_faults"],
        "percent": 100 - (100 * table["track_unobserved_km"] / table["track_km"]).fillna(0),
    }
    is_enough = pd.Series(np.where(table["is_observed"], PASSED, NOT_CHECKED))
    yield Record("coverage", table["fixes"] > 0, is_enough, "checked.coverage", seen)
    yield from summaries


def _sentences(
    record: Record, trips: Ints, days: pd.Series, zone: Any, say: Language
) -> tuple[Ints, pa.Array]:
    """Return the distinct sentences of a record, and the number of each trip's sentence."""
    numbers = np.zeros(len(trips), np.int64)
    parts: list[str | tuple[Ints, Any]] = []
    for text, name, spec, _ in Formatter().parse(say.messages[record.message_id]):
        parts.append(text)
        if name is None:
            continue
        value = record.values.get(f"{name}_{say.code}", record.values[name])
        if isinstance(value, Message):
            parts.append(say(value))
            continue
        if name.endswith("_s"):
            codes, words = _moments(value.iloc[trips], days.iloc[trips], zone)
        else:
            codes, words = _values(value.iloc[trips], spec or "")
        parts.append((codes, pa.array(words, pa.string())))
        numbers = pd.factorize(numbers * len(words) + codes)[0]
    example = np.empty(numbers.max() + 1, np.int64)
    example[numbers] = np.arange(len(numbers))
    pieces = [part if isinstance(part, str) else part[1].take(part[0][example]) for part in parts]
    return numbers, pc.binary_join_element_wise(pa.repeat("", len(example)), *pieces, "")


def _values(values: pd.Series, spec: str) -> tuple[Ints, list[str]]:
    if spec.endswith("f"):
        values = values.round(int(spec[-2])) + 0.0
    codes, distinct = pd.factorize(values, use_na_sentinel=False)
    return codes, [format(value, spec) for value in distinct.tolist()]


def _moments(times: pd.Series, days: pd.Series, zone: Any) -> tuple[Ints, Any]:
    """Show a time as `14:05`, or as `03-02 14:05` if it is not on the day that its trip began."""
    time_s = times.to_numpy() if times.dtype == float else seconds(times)
    local = pd.Series(from_seconds(time_s), days.index).dt.tz_convert(zone).dt.tz_localize(None)
    minutes = local.to_numpy("datetime64[m]").astype(np.int64)
    codes, distinct = pd.factorize(2 * minutes + (local.dt.floor("D") == days).to_numpy())
    texts = pd.Series((distinct // 2).astype("datetime64[m]").astype(str), dtype="str")
    texts = texts.str.replace("T", " ")
    return codes, texts.str[5:].mask(distinct % 2 == 1, texts.str[11:])


def _local_days(times: pd.Series) -> pd.Series:
    return pd.Series(times.dt.tz_localize(None).dt.floor("D"))
