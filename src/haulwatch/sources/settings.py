"""The `input` section of the params."""

import codecs
from pathlib import PurePath
from typing import Annotated, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, Field, field_serializer, field_validator

from haulwatch.runtime.section import Section, unknown_name
from haulwatch.sources.vocabulary import FIELDS, UNITS, DateOrder, find_unit

Datum = Literal["wgs84", "gcj02", "bd09"]


def _known_zone(name: str | None) -> str | None:
    try:
        return name and ZoneInfo(name).key
    except (KeyError, ValueError, OSError):
        raise ValueError("not a time zone. Use a name such as Asia/Shanghai or UTC") from None


Zone = Annotated[str | None, AfterValidator(_known_zone)]


class SourceParams(Section):
    """What a file cannot say about itself."""

    timezone: Zone = None
    """The zone of times that state none, and of the results, such as Asia/Shanghai. Else UTC."""
    datum: Datum = "wgs84"
    """wgs84, gcj02 (Amap, most Chinese platforms) or bd09 (Baidu)."""
    date_order: DateOrder | None = None
    """dmy, mdy or ymd, where nothing in the file settles a date such as 03/04/2026."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, where nothing in the file settles a number such as 1,234."""
    encoding: str | None = None
    """The encoding of text files, where their start does not show it."""
    columns: dict[str, str] = Field(default_factory=dict)
    """Headers that are not recognised, as in {time: recorded, vehicle_id: lorry}."""
    header: list[str] = Field(default_factory=list)
    """The column names of files that have no header, as in [lat, lon, vehicle_id, time]."""
    units: dict[str, str] = Field(default_factory=dict)
    """Units that no header states, as in {speed_kmh: knots, odometer_km: m}."""

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        try:
            return name and codecs.lookup(name).name
        except LookupError:
            raise ValueError("not an encoding. Use a name such as gbk or cp1252") from None

    @field_validator("columns")
    @classmethod
    def _known_columns(cls, columns: dict[str, str]) -> dict[str, str]:
        for name in columns:
            if name not in FIELDS:
                raise ValueError(unknown_name("column", name, FIELDS))
        return columns

    @field_validator("units")
    @classmethod
    def _known_units(cls, units: dict[str, str]) -> dict[str, str]:
        for name, unit in units.items():
            if name not in UNITS:
                raise ValueError(unknown_name("column", name, UNITS))
            if find_unit(name, unit) is None:
                raise ValueError(unknown_name("unit", unit, {u.name for u in UNITS[name].values()}))
        return units


class InputParams(SourceParams):
    """How to read the files."""

    sources: dict[str, SourceParams] = Field(default_factory=dict)
    """The settings above for some files only, by pattern: {'amap/*.csv': {datum: gcj02}}."""

    @field_serializer("sources")
    def _only_overrides(self, sources: dict[str, SourceParams]) -> dict[str, dict[str, object]]:
        return {
            pattern: source.model_dump(exclude_unset=True) for pattern, source in sources.items()
        }

    @property
    def zone(self) -> str:
        """Return the zone in which the results show their times."""
        return self.timezone or "UTC"

    def of(self, path: PurePath) -> Self:
        """Return the settings of one file. A later pattern overrides an earlier one."""
        changes: dict[str, object] = {}
        for pattern, source in self.sources.items():
            if path.match(pattern):
                changes |= source.model_dump(exclude_unset=True)
        return self.model_copy(update=changes)
