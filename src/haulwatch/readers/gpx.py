"""GPX 1.0 and 1.1: the points of tracks or, failing those, of routes or waypoints."""

from collections.abc import Iterator
from pathlib import Path
from typing import NoReturn
from xml.parsers import expat

from haulwatch.errors import InputError
from haulwatch.readers import limits, sheet
from haulwatch.readers.headers import Wanted
from haulwatch.readers.sheet import Block, Sheet

POINTS = {"trkpt": "track points", "rtept": "route points", "wpt": "waypoints"}
# The standard fixes the zone and the units.
HEADER = {
    "lat": "lat",
    "lon": "lon",
    "time": "time (UTC)",
    "ele": "ele (m)",
    "speed": "speed (m/s)",
    "course": "course",
}


def read(path: Path, wanted: Wanted) -> Iterator[Sheet]:
    collector = _Collector()
    for piece in sheet.document(path):
        collector.parser.Parse(piece)
    collector.parser.Parse(b"", True)
    found = [tag for tag, points in collector.points.items() if points]
    if not found:
        raise InputError("holds no GPX points.")
    points = collector.points[found[0]]
    if not any(point.get("time", "").strip() for point in points):
        raise InputError(
            f"its {len(points):,} {POINTS[found[0]]} have no times, so it is a drawn route and "
            "not a recording. Export the track with its times."
        )
    tags = [tag for tag in HEADER if any(tag in point for point in points)]
    rows = [[point.get(tag) for tag in tags] for point in points]
    notes = tuple(
        f"Its {len(collector.points[tag]):,} {POINTS[tag]} were not read." for tag in found[1:]
    )
    yield Sheet(
        [HEADER[tag] for tag in tags],
        lambda positions: [Block.of_rows(rows, positions, range(1, len(rows) + 1))],
        notes=notes,
    )


class _Collector:
    def __init__(self) -> None:
        self.points: dict[str, list[dict[str, str]]] = {tag: [] for tag in POINTS}
        self._point: dict[str, str] | None = None
        self._open: list[str] = []
        self.parser = expat.ParserCreate()
        self.parser.buffer_text = True
        self.parser.StartElementHandler = self._start
        self.parser.EndElementHandler = self._end
        self.parser.CharacterDataHandler = self._text
        self.parser.EntityDeclHandler = self._refuse_entity

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        tag = name.rpartition(":")[2]
        self._open.append(tag)
        limits.check_nesting(len(self._open))
        if tag in POINTS:
            self._point = attributes
            self.points[tag].append(attributes)
        elif self._point is not None and tag in HEADER:
            self._point[tag] = ""

    def _end(self, name: str) -> None:
        if self._open.pop() in POINTS:
            self._point = None

    def _text(self, text: str) -> None:
        if self._point is not None and self._open[-1] in HEADER:
            self._point[self._open[-1]] += text

    def _refuse_entity(self, name: str, *_: object) -> NoReturn:
        raise InputError(f"declares the XML entity {name!r}. Entities are not expanded; remove it.")
