"""Convert a sheet of cells to the columns of a schema. Every format takes this one path."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from haulwatch.runtime.arrays import Bools, Floats, Ints
from haulwatch.runtime.errors import InputError
from haulwatch.schema.fixes import ROWS
from haulwatch.schema.table import Column, Schema
from haulwatch.sources import datums, decoding, numbers, parties, texts, times, units, zones
from haulwatch.sources.dates import DateReader
from haulwatch.sources.headers import Heading, Wanted, feed_of
from haulwatch.sources.inference import infer_columns
from haulwatch.sources.masking import quotable
from haulwatch.sources.pairs import split_pairs
from haulwatch.sources.sheet import Block, Sheet
from haulwatch.sources.source import Source
from haulwatch.sources.vocabulary import UNITS

MALFORMED = "malformed row"
CLOCK_CHANGE = "time skipped or repeated by a clock change"
"""These are the reasons for setting a row aside that only the reader can know."""


def convert(sheet: Sheet, wanted: Wanted, source: Source, vehicle: str) -> Iterator[pd.DataFrame]:
    """Yield frames with the columns of the schema, and note in `source` how they were read.

    A frame also has the `row` of each record, the `reason` for which it cannot be used, and a
    `detail` that quotes a cell that could not be read. If the sheet has no column for the vehicle,
    all of its rows get `vehicle`.
    """
    inferred = infer_columns(sheet, wanted)
    headings = wanted.with_columns(inferred).match_or_refuse(sheet.header)
    source.columns = {name: heading.text for name, heading in headings.items()}
    for name, text in inferred.items():
        source.note("file.column_inferred", name=name, header=text.strip())
    feed = feed_of(sheet.header)
    dates = DateReader(wanted.params.date_order or feed.date_order)
    converter = _Converter(wanted, headings, feed.units, sheet.units, source, vehicle, dates)
    for block in sheet.blocks([heading.position for heading in headings.values()]):
        for name, heading in headings.items():
            if name.endswith("_id") and not wanted.params.encoding:
                decoding.check_ids(block.cells[heading.position], name, sheet.encoding_is_doubtful)
        frame = converter.frame(block)
        source.rows += len(frame)
        if len(frame):
            yield frame


def no_rows(schema: Schema) -> pd.DataFrame:
    """Return an empty frame with the columns that a reader would give."""
    columns = (*ROWS.only("row", "reason", "detail"), *schema.columns, *ROWS.only("source"))
    return Schema(schema.name, columns).empty()


@dataclass
class _Converter:
    """Converts the blocks of one sheet. What one block settles also holds for the later ones."""

    wanted: Wanted
    headings: dict[str, Heading]
    feed_units: dict[str, str]
    earlier_units: Mapping[str, tuple[str, str]]
    source: Source
    vehicle: str
    dates: DateReader
    decimal_marks: dict[str, str] = field(default_factory=dict)
    unit_sizes: dict[str, float] = field(default_factory=dict)

    def frame(self, block: Block) -> pd.DataFrame:
        cells, rows = self._cells(block)
        blank = pd.array(pa.nulls(len(rows), pa.string()), dtype="str")
        frame = pd.DataFrame({"row": rows, "reason": blank, "detail": blank})
        self._settle_date_order(cells)
        stated_sizes: dict[str, Floats] = {}
        for column in self.wanted.schema.columns:
            name = column.name
            if name not in cells:
                frame[name] = self._absent(column, len(frame))
            elif column.personal:
                frame[name] = parties.read_names(cells[name], name, self.source)
            elif column.kind == "text":
                frame[name] = texts.read_ids(cells[name], self.headings[name].text)
            else:
                if column.kind == "time":
                    frame[name] = self._times(name, cells[name], frame)
                elif column.kind == "flag":
                    frame[name] = texts.read_flags(cells[name])
                else:
                    frame[name], stated_sizes[name] = self._numbers(name, cells)
                self._report_unreadable(column, cells[name], frame)
        # A schema lists the coordinates first, so other units can be measured against them.
        for name, sizes in stated_sizes.items():
            if (np.isnan(sizes) & ~np.isnan(frame[name].to_numpy())).any():
                sizes[np.isnan(sizes)] = self._unit_size(name, frame, sizes)
            if (sizes != 1).any():
                frame[name] *= sizes
        self._to_wgs84(frame)
        if block.malformed:
            last = frame.index[-len(block.malformed) :]
            frame.loc[last, "reason"] = MALFORMED
            frame.loc[last, "detail"] = [text[:200] for text in block.malformed.values()]
        return frame

    def _cells(self, block: Block) -> tuple[dict[str, pa.Array], Ints]:
        """Return the cells of each field, and their row numbers.

        Empty rows are left out. Malformed rows come last, with all of their cells blank.
        """
        cells = {name: block.cells[heading.position] for name, heading in self.headings.items()}
        keep = _are_occupied(list(cells.values()))
        rows = np.append(block.rows[keep], list(block.malformed)).astype(np.int64)
        if len(rows) != len(keep) or block.malformed:
            for name, column in cells.items():
                blanks = pa.nulls(len(block.malformed), column.type)
                cells[name] = pa.concat_arrays([column.filter(keep), blanks])
        if "date" in cells:
            cells["time"] = times.join(cells.pop("date"), cells["time"])
        return split_pairs(cells, self.headings), rows

    def _absent(self, column: Column, count: int) -> pd.Series:
        if column.kind != "text":
            return pd.Series(index=range(count), dtype=column.dtype)
        value = None
        if column.name == "vehicle_id" and self.vehicle:
            value = self.vehicle
            self.source.note("file.no_vehicle_column", vehicle=value)
        return pd.Series(pa.repeat(pa.scalar(value, pa.string()), count), dtype="str")

    def _settle_date_order(self, cells: dict[str, pa.Array]) -> None:
        """A date in any column may settle the order of day and month for the other columns."""
        names = [name for name in self.wanted.names_of("time") if name in cells]
        spelled = [cells[name] for name in names if pa.types.is_string(cells[name].type)]
        if len(spelled) > 1:
            times.read_times(pa.concat_arrays(spelled), self.dates)

    def _times(self, name: str, cells: pa.Array, frame: pd.DataFrame) -> pd.DatetimeIndex:
        """A time that states no zone takes that of its header, then that of the params, or UTC."""
        read = times.read_times(cells, self.dates)
        utc, known = read.values, ~np.isnat(read.values)
        zoneless = known & ~read.zoned
        header_offset_s = times.offset_s(self.headings[name].remark)
        zone = self.wanted.params.timezone
        if not np.isnan(header_offset_s):
            utc[zoneless] -= np.timedelta64(int(header_offset_s), "s")
        elif zone and zoneless.any():
            utc[zoneless] = zones.to_utc(utc[zoneless], zone, frame["vehicle_id"][zoneless])
            frame.loc[known & np.isnat(utc), "reason"] = CLOCK_CHANGE
            self.source.note("file.zone_given", zone=zone)
        elif zoneless.any():
            self.source.zoneless_example = str(cells[zoneless.argmax()])
            self.source.note("file.zone_assumed")
            known &= read.zoned
        if known.any():
            self.source.zoned_example = str(cells[known.argmax()])
        return pd.DatetimeIndex(utc, tz="UTC")

    def _numbers(self, name: str, cells: dict[str, pa.Array]) -> tuple[pd.Series, Floats]:
        values, sizes = numbers.read_numbers(cells[name], name, self._decimal_mark(name, cells))
        if (letters := cells.get(f"{name}_hemisphere")) is not None:
            values = numbers.in_hemisphere(values, letters)
        return pd.Series(values, copy=False), sizes

    def _decimal_mark(self, name: str, cells: dict[str, pa.Array]) -> str:
        """A column's own cells decide its mark. If they cannot, the other numeric columns do."""
        names = [other for other in (name, *self.wanted.numeric_names) if other in cells]
        columns = ((cells[other], numbers.is_coordinate(other)) for other in names)
        known = self.wanted.params.decimal or self.decimal_marks.get(name)
        if mark := known or numbers.decimal_mark(columns):
            self.decimal_marks[name] = mark
        elif example := numbers.first_with_comma(cells[name]):
            raise InputError(
                f"nothing settles whether the comma in {example!r} ({name}) marks decimals or "
                "thousands. Name the decimal mark, as in --set input.decimal=."
            )
        return mark or "."

    def _unit_size(self, name: str, frame: pd.DataFrame, stated_sizes: Floats) -> float:
        """Return the size of the unit of those cells that do not state their own."""
        if name in UNITS and name not in self.unit_sizes:
            clues = units.Clues(
                in_header=self.headings[name].remark if name in self.headings else "",
                in_params=self.wanted.params.units.get(name, ""),
                earlier=self.earlier_units.get(name),
                in_cells=stated_sizes,
                in_feed=self.feed_units.get(name, ""),
            )
            self.unit_sizes[name] = units.settle_size(name, frame, clues, self.source)
        return self.unit_sizes.get(name, 1.0)

    def _to_wgs84(self, frame: pd.DataFrame) -> None:
        if (datum := self.wanted.params.datum) == "wgs84":
            return
        for lat in self.wanted.names_of("latitude"):
            lon = lat.replace("lat", "lon")
            lats, lons = frame[lat].to_numpy(), frame[lon].to_numpy()
            frame[lat], frame[lon] = datums.to_wgs84(lats, lons, datum)
            self.source.note("file.datum_converted", datum=datum)

    def _report_unreadable(self, column: Column, cells: pa.Array, frame: pd.DataFrame) -> None:
        """Quote each unreadable cell of a required column. Of other columns, note the first."""
        if frame[column.name].array.isna().sum() == cells.null_count:
            return
        lost = np.flatnonzero(frame[column.name].isna())
        text = texts.blanked(cells.take(lost))
        lost, text = lost[np.asarray(text.is_valid())], text.drop_null()
        if not len(lost):
            return
        quoted = pd.Series(pc.utf8_slice_codeunits(text, 0, 60), lost, dtype="str")
        if self.wanted.schema.is_personal:
            quoted = pd.Series(text, lost, dtype="str").map(quotable).str[:60]
        if column.required:
            frame.loc[lost, "detail"] = f"{column.name} is '" + quoted + "'"
        else:
            first = {"row": frame["row"].iloc[lost[0]], "text": quoted.iloc[0]}
            self.source.note("file.unreadable_cells", n=len(lost), name=column.name, **first)


def _are_occupied(columns: list[pa.Array]) -> Bools:
    """Return which rows have something other than spaces in some column."""
    empty = np.arange(len(columns[0]))
    for cells in columns:
        cells = cells.take(empty) if len(empty) < len(cells) else cells
        blank = cells.is_null(nan_is_null=True)
        if pa.types.is_string(cells.type):
            blank = pc.or_kleene(blank, pc.or_(pc.utf8_is_space(cells), pc.equal(cells, "")))
        empty = empty[np.asarray(blank)]
    occupied = np.ones(len(columns[0]), dtype=bool)
    occupied[empty] = False
    return occupied
