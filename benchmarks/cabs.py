"""Write the real cabs as CSV, in the sizes that the speed benchmark needs."""

from collections.abc import Iterator
from pathlib import Path

import fleets
import numpy as np
import pandas as pd

from haulwatch.tracks.geodesy import from_local_m, local_m

MAX_FLEETS = 20


def read(real: Path) -> pd.DataFrame:
    files = (real / f"{name}.parquet" for name in ("cabs", "more-cabs"))
    return pd.concat(map(pd.read_parquet, files), ignore_index=True)


def made(size: str, real: Path, cache: Path) -> Path:
    """Return one CSV file. `size` is `1M`, `quarter`, or a multiple of all cabs, as in `2x`."""
    path = cache / f"cabs-{size}.csv"
    if not path.exists():
        cache.mkdir(parents=True, exist_ok=True)
        fleets.write_csv(_frames(size, read(real)), path.with_suffix(".draft"))
        path.with_suffix(".draft").rename(path)
    return path


def _frames(size: str, cabs: pd.DataFrame) -> Iterator[pd.DataFrame]:
    if size == "1M":
        yield cabs[: fleets.MILLION]
    elif size == "quarter":
        yield cabs[cabs["vehicle_id"].isin(cabs["vehicle_id"].unique()[::4])]
    else:
        yield cabs
        yield from (_turned(cabs, number) for number in range(1, int(size.removesuffix("x"))))


def _turned(cabs: pd.DataFrame, number: int) -> pd.DataFrame:
    """Return a further fleet: the cabs under new plates, turned about the middle of the city.

    It crowds the same city at the same times, but none of its tracks is a copy of another.
    """
    centre = cabs["lat"].median(), cabs["lon"].median()
    places = local_m(cabs["lat"].to_numpy(), cabs["lon"].to_numpy(), *centre) @ [1, 1j]
    places *= np.exp(2j * np.pi * number / MAX_FLEETS)
    lat, lon = from_local_m(np.column_stack([places.real, places.imag]), *centre).round(5).T
    return cabs.assign(vehicle_id=cabs["vehicle_id"] + f"-{number}", lat=lat, lon=lon)
