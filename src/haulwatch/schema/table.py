"""How a table is declared: each column once, with its type, its unit and its meaning."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import pandas as pd

Kind = Literal["text", "time", "flag", "latitude", "longitude", "number", "count", "bool", "bits"]
"""A `flag` is a yes or a no as users write it, and is read as 1, 0 or NaN."""

TIME = "datetime64[us, UTC]"
_DTYPES = {"text": "str", "time": TIME, "count": "int64", "bool": "bool", "bits": "uint8"}


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind
    meaning: str
    unit: str = ""
    required: bool = False
    """Whether a user's file must have this column."""
    limits: tuple[float, float] | None = None
    """The limits rule out what no sensor can mean. What is merely strange is for the detectors."""
    fillable: bool = False
    nullable: bool = False
    """Whether a `bool` can be blank."""
    personal: bool = False
    """Whether its text may hold a national id or a phone number, which is masked on reading."""

    @property
    def is_numeric(self) -> bool:
        return self.kind in ("latitude", "longitude", "number")

    @property
    def dtype(self) -> str:
        return "boolean" if self.nullable else _DTYPES.get(self.kind, "float64")


@dataclass(frozen=True)
class Schema:
    name: str
    columns: tuple[Column, ...]

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def required(self) -> list[str]:
        return [column.name for column in self.columns if column.required]

    @property
    def dtypes(self) -> dict[str, str]:
        return {column.name: column.dtype for column in self.columns}

    @property
    def is_personal(self) -> bool:
        """Whether a message about a file of this table must mask the cells that it quotes."""
        return any(column.personal for column in self.columns)

    def only(self, *names: str) -> tuple[Column, ...]:
        """Return some of the columns, for another table that shares them."""
        return tuple(self.columns[self.names.index(name)] for name in names)

    def empty(self) -> pd.DataFrame:
        return self._empty.copy()

    @cached_property
    def _empty(self) -> pd.DataFrame:
        return pd.DataFrame(columns=self.names).astype(self.dtypes)

    def complete(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Return the frame with a blank column for each of these that it lacks."""
        lacking = [column for column in self.columns if column.name not in frame]
        return frame.assign(**{c.name: pd.Series(None, frame.index, c.dtype) for c in lacking})


def position(prefix: str, meaning: str, required: bool = False) -> tuple[Column, Column]:
    """Return the columns of a latitude and a longitude."""
    return (
        Column(f"{prefix}lat", "latitude", f"Latitude of {meaning}", "deg", required, (-90, 90)),
        Column(
            f"{prefix}lon", "longitude", f"Longitude of {meaning}", "deg", required, (-180, 180)
        ),
    )
