"""Recognise a column by its values, where no header says what it holds."""

import re
from collections.abc import Callable

import numpy as np

from haulwatch.sources import times
from haulwatch.sources.dates import DateReader
from haulwatch.sources.headers import Heading, Wanted
from haulwatch.sources.sheet import Sheet, text_cells
from haulwatch.sources.vocabulary import PLATE, squash

_PLATE_HEADER = re.compile(r"(?<!tem)plate|kennzeichen|matr[ií]cul|placa|车牌|牌照")
_CLOCK_OR_EPOCH = re.compile(r"\d[:时点]\d|\d{8}T\d|^\d{10}")
_SURE_SHARE = 0.9
"""This share of a column's cells must fit, which leaves room for a row of units or a total."""


def infer_columns(sheet: Sheet, wanted: Wanted) -> dict[str, str]:
    """Return the header of each field that the first rows identify and the header does not."""
    if not (headings := wanted.match(sheet.header)):  # A row that names nothing is no header.
        return {}
    found = _unnamed_columns(sheet, headings, wanted) | _hemisphere_columns(sheet, headings)
    return found | _fuller_vehicle_column(sheet, wanted)


def _unnamed_columns(sheet: Sheet, headings: dict[str, Heading], wanted: Wanted) -> dict[str, str]:
    """Return the header of each unnamed field that exactly one of the spare columns can hold."""
    taken = {heading.position for heading in headings.values()}
    spare = {
        text: [cell for cell in sheet.sampled(position) if cell]
        for position, text in enumerate(sheet.header)
        if position not in taken and squash(text)
    }
    found = {}
    for field, fits in _TESTS.get(wanted.schema.name, {}).items():
        if field not in headings and field not in wanted.params.columns:
            fitting = [text for text, cells in spare.items() if cells and fits(text, cells)]
            if len(fitting) == 1:
                found[field] = fitting[0]
    return found


def _hemisphere_columns(sheet: Sheet, headings: dict[str, Heading]) -> dict[str, str]:
    """Return the columns that follow lat and lon, if they hold only N or S and only E or W."""
    found = {}
    for axis, letters in (("lat", {"N", "S"}), ("lon", {"E", "W"})):
        if axis not in headings or f"{axis}_hemisphere" in headings:
            return {}
        position = headings[axis].position + 1
        cells = {cell.upper() for cell in sheet.sampled(position)} - {""}
        if not cells or cells - letters or position >= len(sheet.header):
            return {}
        found[f"{axis}_hemisphere"] = sheet.header[position]
    return found


def _fuller_vehicle_column(sheet: Sheet, wanted: Wanted) -> dict[str, str]:
    """Return the next best vehicle column if the best one is mostly blank, as a VIN often is."""
    if "vehicle_id" in wanted.params.columns:
        return {}
    header = list(sheet.header)
    while heading := wanted.match(header).get("vehicle_id"):
        cells = sheet.sampled(heading.position)
        if cells.count("") <= len(cells) / 2:
            return {} if header == sheet.header else {"vehicle_id": heading.text}
        header[heading.position] = ""
    return {}


def _are_times(header: str, cells: list[str]) -> bool:
    """A bare date is not enough, nor is a number that never changes, which is more likely an id."""
    timed = [cell for cell in cells if _CLOCK_OR_EPOCH.search(cell)]
    if len(set(timed)) < 2:
        return False
    # Whether they are times does not depend on the order of day and month, so any order will do.
    readable = max(
        np.sum(~np.isnat(times.read_times(text_cells(timed), DateReader(order)).values))
        for order in ("dmy", "mdy", "ymd")
    )
    return bool(readable >= _SURE_SHARE * len(cells))


def _are_plates(header: str, cells: list[str]) -> bool:
    """Any letters and digits will do if the header mentions a plate. Else the form must show it."""
    ids = [squash(cell).upper() for cell in cells]
    if _PLATE_HEADER.search(squash(header)):
        plates = [text for text in ids if re.search(r"\d", text) and not text.isdigit()]
    else:
        plates = [text for text in ids if PLATE.fullmatch(text)]
    return len(plates) >= _SURE_SHARE * len(cells)


_TESTS: dict[str, dict[str, Callable[[str, list[str]], bool]]] = {
    "fixes": {"time": _are_times, "vehicle_id": _are_plates},
    "waybills": {"vehicle_id": _are_plates},
}
"""For each schema, the fields that can be recognised by their values, and the test of each."""
