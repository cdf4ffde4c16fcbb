"""Nested JSON and GeoJSON. Each document holds the same two fixes."""

import json

import pytest
from samples import START, at, read, write

from haulwatch import InputError

TIMES = ["2026-03-02T08:00:00Z", "2026-03-02T08:01:00Z"]
POINTS = [[114, 30], [114, 30.01]]
FIXES = [{"time": t, "lat": p[1], "lon": p[0]} for t, p in zip(TIMES, POINTS, strict=True)]


def feature(kind, coordinates, **properties):
    geometry = {"type": kind, "coordinates": coordinates}
    return {"type": "Feature", "geometry": geometry, "properties": {"plate": "T1", **properties}}


def collection(*features):
    return {"type": "FeatureCollection", "name": "export", "features": features}


DOCUMENTS = {
    "points": collection(
        *(feature("Point", p, time=t) for p, t in zip(POINTS, TIMES, strict=True))
    ),
    "a line": collection(feature("LineString", POINTS, time=TIMES[0], coordTimes=TIMES)),
    "a line in parts": feature(
        "MultiLineString",
        [[p] for p in POINTS],
        coordinateProperties={"times": [[t] for t in TIMES]},
    ),
    "Samsara": {
        "data": [
            {"id": "2", "name": "T2"},
            {"id": "1", "name": "T1", "gps": FIXES, "engineStates": [{"time": TIMES[0]}]},
        ],
        "pagination": {"hasNextPage": False},
    },
    "Geotab": {"result": [fix | {"id": "b64", "device": {"id": "T1"}} for fix in FIXES]},
    "an envelope with a time of its own": {"vehicle": "T1", "timestamp": 1, "points": FIXES},
    "a deep envelope": {"response": {"vehicles": [{"id": "T1", "trips": [{"points": FIXES}]}]}},
    "wrapped fields": [
        {"vehicle": {"name": "T1"}, "time": fix["time"], "data": {"location": fix}} for fix in FIXES
    ],
    "a point in a record": [
        {"truck": "T1", "time": t, "location": {"type": "Point", "coordinates": p}}
        for p, t in zip(POINTS, TIMES, strict=True)
    ],
    "a last position with its history": [FIXES[1] | {"truck": "T1", "history": FIXES}],
    "a fix with an event": [
        FIXES[0] | {"truck": "T1"},
        FIXES[1] | {"truck": "T1", "events": FIXES[:1]},
    ],
    "a list in each fix": [fix | {"truck": "T1", "cells": [{"time": 1}] * 2} for fix in FIXES],
}


def saved(tmp_path, document):
    return write(tmp_path / "t.geojson", json.dumps(document))


@pytest.mark.parametrize("document", DOCUMENTS.values(), ids=DOCUMENTS)
def test_nested_records(tmp_path, document):
    found = read(saved(tmp_path, document))[["row", "vehicle_id", "time", "lat", "lon"]]
    assert found.to_numpy().tolist() == [[1, "T1", START, 30, 114], [2, "T1", at(1), 30.01, 114]]


def test_each_fix_takes_the_ids_of_the_objects_around_it(tmp_path):
    document = [
        {
            "name": name,
            "trips": [{"id": f"{name}{k}", "points": [fix]} for k, fix in enumerate(FIXES)],
        }
        for name in "AB"
    ]
    found = read(saved(tmp_path, document))
    assert found["vehicle_id"].tolist() == list("AABB")
    assert found["trip_id"].tolist() == ["A0", "A1", "B0", "B1"]


def test_the_name_of_a_whole_export_is_no_vehicle(tmp_path):
    assert set(read(saved(tmp_path, {"name": "March", "points": FIXES}))["vehicle_id"]) == {"t"}


def test_a_key_that_changes_the_meaning_is_not_unwrapped(tmp_path):
    document = [fix | {"engine": {"speed": 90, "load": 40}} for fix in FIXES]
    assert read(saved(tmp_path, document))[["speed_kmh", "load_t"]].isna().all(axis=None)


def test_two_lists_of_fixes_are_refused(tmp_path):
    with pytest.raises(InputError, match=r"several lists of records \(planned, driven\)"):
        read(saved(tmp_path, {"planned": FIXES, "driven": FIXES}))
