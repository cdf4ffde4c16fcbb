"""The one path from a sheet of cells to canonical columns."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from haulwatch.runtime.arrays import Bools, Floats, Ints
from haulwatch.runtime.errors import InputError
from haulwatch.schema.messages import Message
from haulwatch.schema.table import TIME, Column, Schema
from haulwatch.sources import datums, numbers, scales, texts, times, zones
from haulwatch.sources.dates import DateReader
from haulwatch.sources.headers import Heading, Wanted, feed_of
from haulwatch.sources.inference import infer_columns
from haulwatch.sources.pairs import split_pairs
from haulwatch.sources.sheet import Block, Sheet
from haulwatch.sources.source import Source
from haulwatch.sources.vocabulary import UNITS, Unit, find_unit

MALFORMED = "malformed row"
CLOCK_CHANGE = "time skipped or repeated by a clock change"
MEASURED = {"speed_kmh": scales.speed_units, "odometer_km": scales.odometer_units}
UNSETTLED = Unit("unsettled", np.nan)
"""Values in this unit come out blank."""


def convert(sheet: Sheet, wanted: Wanted, source: Source, vehicle: str) -> Iterator[pd.DataFrame]:
    """Frames of the schema's columns, and for each row its number in `row`.

    `reason` says why a row cannot be used, where only the reader can know.
    `detail` quotes a cell that could not be read.
    """
    inferred = infer_columns(sheet, wanted)
    headings = wanted.naming(inferred).require(sheet.header)
    source.columns = {name: heading.text for name, heading in headings.items()}
    for name, text in inferred.items():
        source.note("file.column_inferred", name=name, header=text.strip())
    feed = feed_of(sheet.header)
    calendar = DateReader(wanted.params.date_order or feed.date_order)
    converter = _Converter(wanted, headings, feed.units, source, vehicle, calendar)
    for block in sheet.blocks([heading.position for heading in headings.values()]):
        for name, heading in headings.items():
            if name.endswith("_id") and not wanted.params.encoding:
                cells = block.cells[heading.position]
                texts.check_decoding(cells, name, sheet.encoding_is_doubtful)
        frame = converter.frame(block)
        source.rows += len(frame)
        if len(frame):
            yield frame


def no_rows(schema: Schema) -> pd.DataFrame:
    """An empty frame, as a reader would give it."""
    kinds = {c.name: {"text": "str", "time": TIME}.get(c.kind, "float64") for c in schema.columns}
    kinds = {"row": "int64", "reason": "str", "detail": "str", **kinds, "source": "int64"}
    return pd.DataFrame({name: pd.Series(dtype=kind) for name, kind in kinds.items()})


@dataclass
class _Converter:
    """Converts the blocks of one sheet. What one block settles holds for those after it."""

    wanted: Wanted
    headings: dict[str, Heading]
    usual_units: dict[str, str]
    source: Source
    vehicle: str
    calendar: DateReader
    decimals: dict[str, str] = field(default_factory=dict)
    units: dict[str, Unit] = field(default_factory=dict)

    def frame(self, block: Block) -> pd.DataFrame:
        cells, rows = self._cells(block)
        nothing = pd.array(pa.nulls(len(rows), pa.string()), dtype="str")
        frame = pd.DataFrame({"row": rows, "reason": nothing, "detail": nothing})
        self._show_all_dates(cells)
        stated: dict[str, Floats] = {}
        for column in self.wanted.schema.columns:
            name = column.name
            if name not in cells:
                frame[name] = self._absent(column, len(frame))
                continue
            if column.kind == "text":
                frame[name] = pd.array(
                    texts.read_ids(cells[name], self.headings[name].text), dtype="str"
                )
                continue
            if column.kind == "time":
                frame[name] = self._times(name, cells[name], frame)
            elif column.kind == "flag":
                frame[name] = texts.read_flags(cells[name])
            else:
                values, stated[name] = numbers.read_numbers(
                    cells[name], name, self._decimal(name, cells)
                )
                if (letters := cells.get(f"{name}_hemisphere")) is not None:
                    values = numbers.in_hemisphere(values, letters)
                frame[name] = pd.Series(values, copy=False)
            self._report_unreadable(column, cells[name], frame)
        # Coordinates come first in a schema: other units are measured against them.
        for name, sizes in stated.items():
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
        """Each field's cells, without empty rows, and with blanks for the malformed ones."""
        cells = {name: block.cells[heading.position] for name, heading in self.headings.items()}
        keep = _occupied(list(cells.values()))
        rows = np.append(block.rows[keep], list(block.malformed)).astype(np.int64)
        if len(rows) != len(keep) or block.malformed:
            cells = {
                name: pa.concat_arrays(
                    [column.filter(keep), pa.nulls(len(block.malformed), column.type)]
                )
                for name, column in cells.items()
            }
        if "date" in cells:
            cells["time"] = times.join(cells.pop("date"), cells["time"])
        return split_pairs(cells, self.headings), rows

    def _absent(self, column: Column, count: int) -> pd.Series:
        if column.kind == "text":
            named = column.name == "vehicle_id" and self.vehicle
            if named:
                self.source.note("file.no_vehicle_column", vehicle=self.vehicle)
            return pd.Series(pa.repeat(pa.scalar(named or None, pa.string()), count), dtype="str")
        return pd.Series(index=range(count), dtype=TIME if column.kind == "time" else float)

    def _times(self, name: str, cells: pa.Array, frame: pd.DataFrame) -> pd.DatetimeIndex:
        read = times.read_times(cells, self.calendar)
        utc, known = read.values, ~np.isnat(read.values)
        zoneless = known & ~read.zoned
        in_header_s = times.offset_s(self.headings[name].remark)
        zone = self.wanted.params.timezone
        if not np.isnan(in_header_s):
            utc[zoneless] -= np.timedelta64(int(in_header_s), "s")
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

    def _show_all_dates(self, cells: dict[str, pa.Array]) -> None:
        """A date in any column may settle the order of day and month for the other columns."""
        names = [c.name for c in self.wanted.schema.columns if c.kind == "time" and c.name in cells]
        spelled = [cells[name] for name in names if pa.types.is_string(cells[name].type)]
        if len(spelled) > 1:
            times.read_times(pa.concat_arrays(spelled), self.calendar)

    def _decimal(self, name: str, cells: dict[str, pa.Array]) -> str:
        """A column's own cells decide, else those of the other columns."""
        kinds = {c.name: c.kind for c in self.wanted.schema.columns if c.is_numeric}
        extreme_rows = ((cells[n], kinds[n] != "number") for n in (name, *kinds) if n in cells)
        mark = (
            self.wanted.params.decimal
            or self.decimals.get(name)
            or numbers.decimal_mark(extreme_rows)
        )
        if mark:
            self.decimals[name] = mark
        elif example := numbers.first_with_comma(cells[name]):
            raise InputError(
                f"nothing settles whether the comma in {example!r} ({name}) marks decimals or "
                "thousands. Name the decimal mark, as in --set input.decimal=."
            )
        return mark or "."

    def _unit_size(self, name: str, frame: pd.DataFrame, stated: Floats) -> float:
        """The size of the unit of cells that state none."""
        if name not in UNITS:
            return 1.0
        if name not in self.units:
            self.units[name], why = self._find_unit(name, frame, stated)
            if why:
                self.source.note(
                    "file.unit", name=name, unit=self.units[name].name, why=Message(why)
                )
        return self.units[name].size

    def _find_unit(self, name: str, frame: pd.DataFrame, stated: Floats) -> tuple[Unit, str]:
        """The unit, and the reason to give for it, if it needs one."""
        canonical = next(iter(UNITS[name].values()))
        heading = self.headings.get(name)
        if unit := find_unit(name, heading.remark if heading else ""):
            return unit, "" if unit == canonical else "unit.from_header"
        if unit := find_unit(name, self.wanted.params.units.get(name, "")):
            return unit, "unit.from_params"
        if sizes := set(stated[~np.isnan(stated)][:1]):
            return next(u for u in UNITS[name].values() if u.size in sizes), "unit.from_other_cells"
        if name.endswith(("lat", "lon")):
            unit = scales.coordinate_unit(name, frame[name].to_numpy())
            return (unit, "unit.from_size") if unit else (canonical, "")
        fitting = MEASURED[name](frame) if name in MEASURED else []
        if len(fitting) == 1:
            return fitting[0], "unit.from_positions"
        usual = find_unit(name, self.usual_units.get(name, ""))
        if fitting and usual not in fitting:
            units = ", ".join(unit.name for unit in fitting)
            self.source.note("file.unit_unsettled", name=name, units=units)
            return UNSETTLED, ""
        if usual:
            return usual, "unit.from_feed"
        return canonical, "" if name == "heading_deg" else "unit.assumed"

    def _to_wgs84(self, frame: pd.DataFrame) -> None:
        datum = self.wanted.params.datum
        for column in self.wanted.schema.columns:
            if column.kind == "latitude" and datum != "wgs84":
                lat, lon = column.name, column.name.replace("lat", "lon")
                frame[lat], frame[lon] = datums.to_wgs84(
                    frame[lat].to_numpy(), frame[lon].to_numpy(), datum
                )
                self.source.note("file.datum_converted", datum=datum)

    def _report_unreadable(self, column: Column, cells: pa.Array, frame: pd.DataFrame) -> None:
        if frame[column.name].count() == len(cells) - cells.null_count:
            return
        lost = np.flatnonzero(frame[column.name].isna())
        text = texts.blanked(cells.take(lost))
        lost, text = lost[np.asarray(text.is_valid())], text.drop_null()
        if not len(lost):
            return
        quoted = pd.Series(pc.utf8_slice_codeunits(text, 0, 60), lost, dtype="str")
        if column.required:
            frame.loc[lost, "detail"] = f"{column.name} is '" + quoted + "'"
        else:
            first = {"row": frame["row"].iloc[lost[0]], "text": quoted.iloc[0]}
            self.source.note("file.unreadable_cells", n=len(lost), name=column.name, **first)


def _occupied(columns: list[pa.Array]) -> Bools:
    """Rows with something other than spaces in some column."""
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
