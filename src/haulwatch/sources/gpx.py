"""Read GPX 1.0 and 1.1: the points of its tracks or, failing those, of its routes or waypoints."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NoReturn
from xml.parsers import expat

import numpy as np
import pandas as pd

from haulwatch.runtime.errors import InputError
from haulwatch.schema.messages import Message
from haulwatch.sources import limits
from haulwatch.sources.decoding import whole_text
from haulwatch.sources.headers import Wanted
from haulwatch.sources.sheet import Block, Sheet
from haulwatch.tracks.clock import seconds
from haulwatch.tracks.geodesy import distance_m

POINTS = {"trkpt": "track points", "rtept": "route points", "wpt": "waypoints"}
_UNREAD = {"rtept": "file.route_points_unread", "wpt": "file.waypoints_unread"}
# The standard fixes the zone and the units. An extension's speed is in m/s too, unless the
# positions show that an app wrote another unit.
HEADER = {
    "lat": "lat",
    "lon": "lon",
    "time": "time (UTC)",
    "ele": "ele (m)",
    "speed": "speed (m/s)",
    "course": "course",
    "extension speed": "extensions.speed",
    "extension course": "course",
    "valid": "valid",
    "vehicle": "vehicle_id",
}
_ELEMENTS = ("time", "ele", "speed", "course")
_EXTENSIONS = {"speed": "speed", "course": "course", "heading": "course", "bearing": "course"}
FASTEST_MS, NOISE_M = 60, 500
"""Two points are of different vehicles if this speed and this error cannot join them."""

_Point = dict[str, str]


@dataclass
class _Track:
    name: str = ""
    points: list[_Point] = field(default_factory=list)


def read(path: Path, wanted: Wanted) -> Iterator[Sheet]:
    collector = _Collector()
    text, is_doubtful = whole_text(path, wanted.params)
    collector.parser.Parse(text.lstrip(), True)
    found = [tag for tag, points in collector.points.items() if points]
    if not found:
        raise InputError("holds no GPX points.")
    points = collector.points[found[0]]
    if not any(point.get("time", "").strip() for point in points):
        raise InputError(
            f"its {len(points):,} {POINTS[found[0]]} have no times, so it is a drawn route and "
            "not a recording. Export the track with its times."
        )
    notes = [Message(_UNREAD[tag], n=len(collector.points[tag])) for tag in found[1:]]
    tracks = [track for track in collector.tracks if track.points]
    if len(tracks) > 1 and _are_several_vehicles(tracks):
        notes.append(Message("file.tracks_are_vehicles"))
        for number, track in enumerate(tracks, start=1):
            for point in track.points:
                point["vehicle"] = track.name.strip() or f"{path.stem} {number}"
    tags = [tag for tag in HEADER if any(tag in point for point in points)]
    tags = [tag for tag in tags if tag not in {f"extension {standard}" for standard in tags}]
    rows = [[point.get(tag) for tag in tags] for point in points]
    yield Sheet(
        [HEADER[tag] for tag in tags],
        lambda positions: [Block.of_rows(rows, positions, range(1, len(rows) + 1))],
        notes=notes,
        encoding_is_doubtful=is_doubtful,
    )


def _are_several_vehicles(tracks: list[_Track]) -> bool:
    """A track may be a day, a copy or a vehicle. One vehicle cannot keep leaping between two."""
    points = pd.DataFrame([point for track in tracks for point in track.points])
    times = pd.to_datetime(points["time"].str.strip(), format="ISO8601", utc=True, errors="coerce")
    places = points[["lat", "lon"]].apply(pd.to_numeric, errors="coerce")
    numbers = np.repeat(range(len(tracks)), [len(track.points) for track in tracks])
    fixes = places.assign(time_s=seconds(times), track=numbers).dropna().sort_values("time_s")
    lat, lon, time_s, track = fixes[(fixes["lat"] != 0) | (fixes["lon"] != 0)].to_numpy().T
    reach_m = NOISE_M + FASTEST_MS * np.diff(time_s)
    leaps = distance_m(lat[:-1], lon[:-1], lat[1:], lon[1:]) > reach_m
    return bool((leaps & (np.diff(track) != 0)).sum() >= len(tracks))


class _Collector:
    """Gathers the points and the tracks while expat parses the file."""

    def __init__(self) -> None:
        self.points: dict[str, list[_Point]] = {tag: [] for tag in POINTS}
        self.tracks: list[_Track] = []
        self._point: _Point | None = None
        self._open: list[str] = []
        self._text: list[str] = []
        self.parser = expat.ParserCreate()
        self.parser.buffer_text = True
        self.parser.StartElementHandler = self._start
        self.parser.EndElementHandler = self._end
        self.parser.CharacterDataHandler = self._text.append
        self.parser.EntityDeclHandler = self._refuse_entity

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        tag = name.rpartition(":")[2]
        self._text.clear()
        self._open.append(tag)
        limits.check_nesting(len(self._open))
        if "extensions" in self._open:
            return
        if tag == "trk":
            self.tracks.append(_Track())
        elif tag in POINTS:
            self._point = {key: attributes.get(key, "") for key in ("lat", "lon")}
            self.points[tag].append(self._point)
            if tag == "trkpt" and self.tracks:
                self.tracks[-1].points.append(self._point)

    def _end(self, name: str) -> None:
        tag, point, text = self._open.pop(), self._point, "".join(self._text)
        self._text.clear()
        if "extensions" in self._open:
            if point is not None and tag in _EXTENSIONS:
                point.setdefault(f"extension {_EXTENSIONS[tag]}", text)
        elif tag in POINTS:
            self._point = None
        elif tag == "name" and self._open[-1:] == ["trk"]:
            self.tracks[-1].name = text
        elif point is not None and tag == "fix":
            point["valid"] = str(text.strip() != "none")
        elif point is not None and tag in _ELEMENTS:
            point[tag] = text

    def _refuse_entity(self, name: str, *_: object) -> NoReturn:
        raise InputError(f"declares the XML entity {name!r}. Entities are not expanded; remove it.")
