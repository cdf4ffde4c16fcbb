"""The names that exports give to columns and units, as `vocabulary.yaml` lists them."""

import re
import unicodedata
from dataclasses import dataclass, field
from functools import lru_cache
from importlib.resources import files
from typing import Literal

import yaml

DateOrder = Literal["dmy", "mdy", "ymd"]


@dataclass(frozen=True)
class Unit:
    name: str
    size: float
    """One of this unit, measured in the canonical unit of its column."""


@dataclass(frozen=True)
class Feed:
    """A known kind of export, which is recognised by its headers."""

    headers: list[str]
    columns: dict[str, str] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    ignored: list[str] = field(default_factory=list)
    date_order: DateOrder | None = None


@lru_cache(maxsize=4096)
def squash(text: str) -> str:
    """Drop case, width, spaces and punctuation, so that `GPS_Speed` is `gps speed`."""
    return re.sub(r"[^\w°]|_", "", unicodedata.normalize("NFKC", text).casefold())


def find_unit(column: str, spelling: str) -> Unit | None:
    return UNITS.get(column, {}).get(squash(spelling))


_data = yaml.load(files(__package__).joinpath("vocabulary.yaml").read_bytes(), yaml.CSafeLoader)

FIELDS: dict[str, list[str]] = {
    name: [squash(alias) for alias in aliases] for name, aliases in _data["names"].items()
}
UNITS: dict[str, dict[str, Unit]] = {
    column: {
        squash(spelling): Unit(spellings[0], size)
        for size, *spellings in quantity["units"]
        for spelling in spellings
    }
    for quantity in _data["quantities"].values()
    for column in quantity["columns"]
}
FLAGS: dict[str, float] = {
    word: float(value) for value, words in _data["flags"].items() for word in words
}
BLANKS: list[str] = _data["blanks"]
NOBODY = {squash(word) for word in (*BLANKS, *_data["nobody"])}
WRAPPERS = {squash(key) for key in _data["wrappers"]}
PLATE = re.compile("|".join(_data["plates"].values()))
TOTALS = {squash(word) for word in _data["totals"]}
FEEDS = {name: Feed(**feed) for name, feed in _data["feeds"].items()}
