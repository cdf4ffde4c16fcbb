"""Read every sheet of an Excel workbook that holds a table."""

import re
import zipfile
from collections.abc import Iterator
from datetime import date, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any

from python_calamine import CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from haulwatch.runtime.errors import InputError
from haulwatch.schema.messages import Message
from haulwatch.sources import decoding, limits, traccar
from haulwatch.sources.headers import HeaderScore, Wanted
from haulwatch.sources.sheet import Block, Sheet
from haulwatch.sources.times import EXCEL_DAYS

_UNNAMED = re.compile(r"(sheet|工作表|tabelle|feuil|hoja|planilha|foglio|blad)\s*\d*", re.I)
_FILLED_COLUMN = re.compile(rb' r="([A-Z]{1,4})\d+"[^<>/]*>')
_FILLED_ROW = re.compile(rb' r="[A-Z]{1,4}(\d{1,9})"[^<>/]*>')
_SLACK = timedelta(milliseconds=9)
"""A time is stored in days, and some programs write too few digits to hit the whole second."""
_USES_1904 = re.compile(rb"""date1904=["'](1|true)""")
_DAYS_TO_1904 = 1462
_OLE_SIGNATURE = bytes.fromhex("d0cf11e0a1b11ae1")


def read(path: Path, wanted: Wanted) -> Iterator[Sheet]:
    if next(decoding.unpacked(path)).startswith(_OLE_SIGNATURE):
        raise InputError("has a password, or is an old .xls. Save it as .xlsx with no password.")
    _check_size(path)
    uses_1904 = _uses_1904(path)
    with CalamineWorkbook.from_path(path) as book:
        tabs = {
            name: _rows(book.get_sheet_by_name(name, load_merged_cells=True))
            for name in book.sheet_names
        }
        hidden = {t.name for t in book.sheets_metadata if t.visible != SheetVisibleEnum.Visible}
    heads = {
        name: [[_text(cell) for cell in row] for row in rows[: limits.TITLE_ROWS + 1]]
        for name, rows in tabs.items()
        if rows
    }
    if not heads:
        raise limits.empty_file()
    layouts = {name: wanted.find_header(head) for name, head in heads.items()}
    tables = [n for n in heads if _is_table(wanted.header_score(layouts[n][1]), n in hidden)]
    tables = tables or list(heads)
    notes = [Message("file.sheet_without_table", name=name) for name in heads if name not in tables]
    for name in tables:
        above, header = layouts[name]
        # The only sheet of a workbook may be called anything, so its title must confirm the name.
        is_vehicle = len(tables) > 1 or any(name in row for row in heads[name][: max(above - 1, 0)])
        vehicle = name if is_vehicle and not _UNNAMED.fullmatch(name) else ""
        rows = tabs[name]
        if uses_1904:
            _count_days_from_1900(rows[above:], wanted.date_positions(header))
        if set(traccar.WORKBOOK_HEADER) <= set(header):
            saved = date.fromtimestamp(path.stat().st_mtime)
            if wrong := traccar.correct_years(rows, above, header.index("Time"), saved):
                notes.append(Message("file.years_corrected", n=wrong))
        sample = heads[name][above:]
        yield Sheet(header, partial(_blocks, rows, above), sample, name, vehicle, notes)
        notes = []


def _is_table(header: HeaderScore, is_hidden: bool) -> bool:
    """A sheet that names two of the columns is meant to be data, and must not be passed over.

    A hidden sheet more likely feeds a drop-down list, so its header must be complete.
    """
    return header.is_complete or (header.fields >= 2 and not is_hidden)


def _uses_1904(path: Path) -> bool:
    with zipfile.ZipFile(path) as archive:
        parts = (name for name in archive.namelist() if name.endswith("workbook.xml"))
        return any(_USES_1904.search(archive.read(name)) for name in parts)


def _count_days_from_1900(rows: list[list[Any]], positions: list[int]) -> None:
    """Calamine allows for a workbook that counts days from 1904 only in cells shown as dates."""
    for row in rows:
        for k in positions:
            if isinstance(row[k], int | float) and EXCEL_DAYS[0] < row[k] < EXCEL_DAYS[1]:
                row[k] += _DAYS_TO_1904


def _rows(tab: CalamineSheet) -> list[list[Any]]:
    """A cell merged down a column, as a plate often is, counts for every row that it spans."""
    rows = tab.to_python(skip_empty_area=False)
    for (top, left), (bottom, right) in tab.merged_cell_ranges or ():
        for row in rows[top + 1 : bottom + 1] if left == right else ():
            row[left : left + 1] = rows[top][left : left + 1]
    return rows


def _blocks(rows: list[list[Any]], above: int, positions: list[int]) -> Iterator[Block]:
    cells = [[_text(cell) for cell in row[: max(positions) + 1]] for row in rows[above:]]
    yield Block.of_rows(cells, positions, range(above + 1, len(rows) + 1))


def _text(cell: object) -> str:
    if isinstance(cell, float) and cell.is_integer():
        # Excel keeps 15 digits. The exponent lets an id that lost the rest be refused.
        return f"{cell:.0f}" if abs(cell) < 1e15 else f"{cell:.15e}"
    if isinstance(cell, timedelta):
        return str(cell / timedelta(days=1))
    if isinstance(cell, datetime) and (near := cell + _SLACK).microsecond < 2 * _SLACK.microseconds:
        return str(near.replace(microsecond=0))
    return str(cell)


def _check_size(path: Path) -> None:
    """Calamine allocates the whole rectangle around the filled cells, so measure it first."""
    with zipfile.ZipFile(path) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
        limits.check_packing(unpacked, path.stat().st_size)
        limits.check_document(unpacked)
        for name in archive.namelist():
            if "worksheets/" in name and name.endswith(".xml"):
                xml = archive.read(name)
                width = max(map(_column_number, set(_FILLED_COLUMN.findall(xml))), default=0)
                height = max(map(int, _FILLED_ROW.findall(xml)), default=0)
                limits.check_columns(width)
                if width * height > limits.SHEET_CELLS:
                    raise InputError(
                        f"has a sheet of {height:,} rows by {width:,} columns; "
                        f"the limit is {limits.SHEET_CELLS:,} cells. Is there a stray cell?"
                    )


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**k for k, letter in enumerate(reversed(letters)))
