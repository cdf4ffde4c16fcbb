"""Read cells that hold both coordinates."""

import numpy as np
import pyarrow as pa

from haulwatch.runtime.errors import InputError
from haulwatch.sources.headers import PAIRS, Heading
from haulwatch.sources.numbers import plain_numbers
from haulwatch.sources.texts import groups

_PAIR = r"^[^\d-]*(?P<first>-?[\d.]+)\s*[,;\s]\s*(?P<second>-?[\d.]+)\D*$"


def split_pairs(cells: dict[str, pa.Array], headings: dict[str, Heading]) -> dict[str, pa.Array]:
    """Return the cells with `lat` and `lon` added, if those came as a pair."""
    name = next((pair for pair in PAIRS if pair in cells), None)
    if name is None:
        return cells
    first, second = groups(cells[name].cast(pa.string()), _PAIR)
    heading = headings[name].text
    if first.null_count == len(first):
        raise InputError(f"no column for lat or lon, and {heading!r} does not hold pairs of them.")
    if name == "position":
        beyond_poles = [np.mean(np.abs(plain_numbers(c)) > 90) > 0.1 for c in (first, second)]
        if beyond_poles[0] == beyond_poles[1]:
            raise InputError(
                f"nothing settles whether {heading!r} has lat or lon first. Pass "
                f"--set input.columns.lat_lon={heading} or --set input.columns.lon_lat={heading}."
            )
        name = "lon_lat" if beyond_poles[0] else "lat_lon"
    return cells | dict(zip(name.split("_"), (first, second), strict=True))
