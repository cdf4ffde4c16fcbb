"""Read the user's own sites from a table, or from GeoJSON with points and polygons."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import ValidationError

from haulwatch.places.given import GivenSite
from haulwatch.runtime.errors import InputError
from haulwatch.schema.columns import SITES
from haulwatch.schema.messages import Message
from haulwatch.sources import datums, files
from haulwatch.sources.decoding import whole_text
from haulwatch.sources.headers import Wanted
from haulwatch.sources.read import Data, naming_errors, read_whole
from haulwatch.sources.settings import Datum, InputParams
from haulwatch.sources.vocabulary import find_unit

MIN_RADIUS_M = 10
"""No receiver is this exact, so a smaller radius must have been meant in another unit."""


def read_sites(data: Data, params: InputParams, root: Path | None = None) -> list[GivenSite]:
    """Return the sites in WGS-84. A site that cannot be read is an error, and is never left out."""
    # The units of a feed's coordinates say nothing about a list of sites.
    units = {name: unit for name, unit in params.units.items() if name == "radius_m"}
    params = params.model_copy(update={"units": units})
    if isinstance(data, pd.DataFrame):
        return list(_from_table(data, params, root))
    sites: list[GivenSite] = []
    for path in files.expand(data)[0]:
        wanted = Wanted(SITES, params.of(path.absolute()))
        with naming_errors(path.relative_to(root).as_posix() if root else str(path)):
            if (features := _features(path, wanted)) is not None:
                sites += _from_features(features, wanted)
            else:
                sites += _from_table([path], params, root)
    return sites


def _from_table(data: Data, params: InputParams, root: Path | None) -> Iterator[GivenSite]:
    table, sources = read_whole(data, SITES, params, root)
    unreadable = {
        (source, note.values["row"]): f"its radius is {note.values['text']!r}"
        for source, record in enumerate(sources)
        for note in record.notes
        if isinstance(note, Message) and note.id == "file.unreadable_cells"
    }
    for row in table.to_dict("records"):
        with naming_errors(f"{sources[row['source']].name}: row {row['row']}"):
            cause = unreadable.get((row["source"], row["row"]), row["detail"])
            if pd.notna(cause):
                raise InputError(f"cannot be read: {cause}. Correct the row, or remove it.")
            name = "" if pd.isna(row["site_name"]) else row["site_name"]
            yield _circle(name, row["lat"], row["lon"], row["radius_m"])


def _features(path: Path, wanted: Wanted) -> list[Any] | None:
    """Return the features of a GeoJSON file, or None for any other file."""
    if files.bare(path).suffix.lower() not in (".geojson", ".json"):
        return None
    try:
        document = json.loads(whole_text(path, wanted.params)[0])
    except RecursionError:
        raise InputError("is nested too deeply to be GeoJSON.") from None
    match document:
        case {"features": list(features)}:
            return features
        case {"geometry": _}:
            return [document]
    return None


def _from_features(features: list[Any], wanted: Wanted) -> Iterator[GivenSite]:
    for number, feature in enumerate(features, start=1):
        try:
            yield from _from_feature(feature, wanted)
        except InputError as error:
            raise InputError(f"feature {number}: {error}") from None
        except (ValueError, TypeError, LookupError, AttributeError):
            raise InputError(
                f"feature {number}: is not valid. Expected coordinates as [lon, lat], and a "
                "radius as a plain number."
            ) from None


def _from_feature(feature: Any, wanted: Wanted) -> Iterator[GivenSite]:
    properties, geometry = feature.get("properties") or {}, feature.get("geometry") or {}
    values, headings = list(properties.values()), wanted.match(list(properties))
    stated = {field: values[heading.position] for field, heading in headings.items()}
    name = "" if stated.get("site_name") is None else str(stated["site_name"]).strip()
    kind, coordinates = geometry.get("type"), geometry.get("coordinates", [])
    datum = wanted.params.datum
    if kind in ("Point", "MultiPoint"):
        radius_m = np.nan
        if stated.get("radius_m") not in (None, ""):
            spelling = headings["radius_m"].remark or wanted.params.units.get("radius_m", "m")
            if not (unit := find_unit("radius_m", spelling)):
                raise InputError(f"its radius is in {spelling!r}. Give it in m or km.")
            radius_m = float(stated["radius_m"]) * unit.size
        for lon, lat in _in_wgs84([coordinates] if kind == "Point" else coordinates, datum):
            yield _circle(name, lat, lon, radius_m)
    elif kind in ("Polygon", "MultiPolygon"):
        for rings in [coordinates] if kind == "Polygon" else coordinates:
            yield _site(name, polygon=[_in_wgs84(ring, datum) for ring in rings])
    else:
        raise InputError(f"its geometry is {kind or 'missing'}. A site is a Point or a Polygon.")


def _in_wgs84(positions: Any, datum: Datum) -> list[tuple[float, float]]:
    lon, lat = np.array([position[:2] for position in positions], float).T
    if datum != "wgs84":
        lat, lon = datums.to_wgs84(lat, lon, datum)
    return list(zip(lon.tolist(), lat.tolist(), strict=True))


def _circle(name: str, lat: float, lon: float, radius_m: float) -> GivenSite:
    if np.isnan(lat + lon) or lat == lon == 0:
        raise InputError("has no position. Give it lat and lon, or remove it.")
    if radius_m < MIN_RADIUS_M:
        raise InputError(
            f"its radius is {radius_m:g} m, and must be at least {MIN_RADIUS_M} m. If it is in km, "
            "say so in the header, as in 'radius (km)'."
        )
    return _site(name, lat=lat, lon=lon, **({} if np.isnan(radius_m) else {"radius_m": radius_m}))


def _site(name: str, **shape: Any) -> GivenSite:
    if not name:
        raise InputError(
            "has no name. If names are under another key, pass --set input.columns.site_name=KEY."
        )
    try:
        return GivenSite(name=name, **shape)
    except ValidationError as error:
        first = error.errors()[0]
        is_coordinate = first["type"].endswith("than_equal") and first["loc"] != ("radius_m",)
        remedy = "Are lat and lon swapped?" if is_coordinate else "Correct it, or remove it."
        found = f"{first['loc'][0]} has {first['input']}" if first["loc"] else "it has no shape"
        raise InputError(f"in {name!r}, {found}: {first['msg']}. {remedy}") from None
