"""Repair two faults in the exports of Traccar, a widely used tracking server."""

import re
from collections.abc import Sequence
from datetime import date, timedelta
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from haulwatch.runtime.errors import InputError

WORKBOOK_HEADER = ["Valid", "Time", "Latitude", "Longitude"]
_DATE = re.compile(r"\d{4}-\d\d-\d\d(?= \d\d:)")


def is_csv_header(header: Sequence[str]) -> bool:
    return {"deviceId", "fixTime", "address"} <= set(header)


def without_addresses(header: Sequence[str], chunk: bytes) -> bytes:
    """Blank each address whose commas Traccar left unquoted, so that the later cells line up."""
    address = header.index("address")
    accuracy_follows = list(header[address + 1 : address + 2]) == ["accuracy"]
    lines = chunk.split(b"\n")
    for number, line in enumerate(lines):
        surplus = line.count(b",") + 1 - len(header)
        if surplus > 0 and b',"' not in line:
            cells = line.split(b",")
            later = cells[address + surplus + 1 :]
            # If the accuracy is not in its place, an attribute has commas too. Nothing then tells
            # which attribute is which, so the row keeps only its position.
            if accuracy_follows and not re.fullmatch(rb"\d+\.\d+\s*", later[0]):
                later = [b""] * len(later)
            lines[number] = b",".join([*cells[:address], b"", *later])
    return b"\n".join(lines)


def correct_years(rows: list[list[Any]], above: int, column: int, saved: date) -> int:
    """Put right the years in a workbook's time column, and return how many were wrong.

    Traccar prints the year to which a date's week belongs, so the days around New Year can be a
    year out. Such a date takes the year that brings it nearest to the sheet's certain dates.
    """
    printed = {
        number: found[0]
        for number, row in enumerate(rows)
        if number >= above and (found := _DATE.match(str(row[column])))
    }
    options = {number: _true_dates(text, saved) for number, text in printed.items()}
    if all(dates == (printed[number],) for number, dates in options.items()):
        return 0
    certain = pd.Series(
        {k: dates[0] for k, dates in options.items() if len(dates) == 1}, dtype=object
    )
    period = (_true_dates(text, saved) for text in _DATE.findall(str(rows[:above])))
    in_title = next((dates[0] for dates in period if len(dates) == 1), "")
    # Most servers use American weeks, under which January is always printed rightly.
    january = next((text for text in printed.values() if text[5:7] == "01"), "")
    neighbours = certain.reindex(list(options)).ffill().bfill().fillna(in_title or january)
    wrong = 0
    for (number, dates), neighbour in zip(options.items(), neighbours, strict=True):
        if not neighbour:
            raise InputError(
                f"nothing settles whether {printed[number]!r} is in {dates[0][:4]} or "
                f"{dates[1][:4]}, as Traccar's workbooks can print the last days of a year with "
                "the next year. Export it as CSV, or with a period that starts before 26 December."
            )
        true = _nearest(dates, neighbour)
        rows[number][column] = true + str(rows[number][column])[len(true) :]
        wrong += true != printed[number]
    return wrong


@lru_cache(maxsize=4096)
def _nearest(dates: tuple[str, ...], neighbour: str) -> str:
    return min(dates, key=lambda day: abs(np.datetime64(day) - np.datetime64(neighbour)))


@lru_cache(maxsize=4096)
def _true_dates(printed: str, saved: date) -> tuple[str, ...]:
    """Return the dates that may have been printed so, except any after the file was saved."""
    if not ("12-26" <= printed[5:] <= "12-31" or "01-01" <= printed[5:] <= "01-03"):
        return (printed,)
    shown = date.fromisoformat(printed)
    days = [shown.replace(year=shown.year + change) for change in (-1, 0, 1)]
    possible = [day for day in days if shown.year in (day.year, *_week_years(day))]
    past = [day for day in possible if day <= saved + timedelta(days=1)]
    return tuple(day.isoformat() for day in past or possible[:1])


def _week_years(day: date) -> tuple[int, int]:
    """An ISO week belongs to the year of its Thursday, and an American one to its Saturday's."""
    return day.isocalendar().year, (day + timedelta(days=(5 - day.weekday()) % 7)).year
