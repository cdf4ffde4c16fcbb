"""Put positions into words, in the analyst's language. Nothing that is stored depends on these."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray

from haulwatch.params import Params
from haulwatch.places import gazetteer
from haulwatch.places.given import GivenSite, locate
from haulwatch.report.language import Language
from haulwatch.runtime.arrays import Floats, Ints
from haulwatch.schema.findings import MESSAGE, FindingTable
from haulwatch.schema.messages import Message
from haulwatch.schema.trips import ENDS
from haulwatch.tracks.geodesy import bearing_deg, distance_m, local_m

OUTSKIRTS_M = 40_000
"""A trip that ends within this distance of a town's edge is said to go to that town."""
ENDS_NEAR_M = 20_000.0
"""The ends of a trip favour a well-known city more than the exact place of a finding does."""
LONG_STRETCH_M = 10_000
"""A longer stretch is named by its two ends, and not by one place on it."""
_DIRECTIONS = (
    *("place.north", "place.north_east", "place.east", "place.south_east"),
    *("place.south", "place.south_west", "place.west", "place.north_west"),
)
_STRETCH_ENDS = r"^\[\[([^,]+),([^\]]+)\].*\[([^,]+),([^\]]+)\]\]$"


@dataclass(frozen=True)
class PlaceNames:
    """Names positions by the user's site that holds them, or else by a well-known town."""

    sites: Sequence[GivenSite]
    say: Language

    @classmethod
    def of(cls, params: Params) -> Self:
        return cls(params.sites.given, Language.named(params.report.language))

    def of_ends(self, table: pd.DataFrame) -> pd.DataFrame:
        """Return the `origin` and `destination` of trips or lanes, such as Jamnagar and Mathura."""
        origin, destination = self._spell_pairs(
            np.column_stack([table[end].to_numpy(float) for end in ENDS])
        )
        return pd.DataFrame({"origin": origin, "destination": destination}, table.index)

    def routes(self, ends: pd.DataFrame) -> pd.Series:
        """Return "Jamnagar to Mathura" for each row of `of_ends` that has both of its names."""
        rows = zip(ends["origin"].tolist(), ends["destination"].tolist(), strict=True)
        routes = [self.say(Message("place.route", origin=a, destination=b)) for a, b in rows]
        is_named = ends[["origin", "destination"]].notna().all(axis=1)
        return pd.Series(routes, ends.index, "str").where(is_named)

    def with_reasons(self, findings: FindingTable, zone: str) -> pd.DataFrame:
        """Return the findings with a `reason` that says where it happened, and with a `place`."""
        if findings.empty:
            none = pd.array([], "str")
            return findings.drop(columns=MESSAGE).assign(reason=none, place=none)
        lat, lon = (findings[name].to_numpy(float) for name in ("lat", "lon"))
        places = self._spell(self._references(lat, lon, gazetteer.NEAR_M)[0], as_phrases=True)
        line_ends = findings["stretch"].astype("str").str.extract(_STRETCH_ENDS)
        ends = line_ends.to_numpy(float)[:, [1, 0, 3, 2]]
        is_long = distance_m(*ends.T) > LONG_STRETCH_M
        first, last = self._spell_pairs(np.where(is_long[:, None], ends, np.nan))
        wheres = list(map(self._where, places, first, last))
        return self.say.with_reasons(findings, zone, wheres).assign(place=places)

    def _where(self, place: object, first: object, last: object) -> str:
        if isinstance(first, str) and isinstance(last, str) and first != last:
            place = self.say(Message("place.between", first=first, last=last))
        elif not isinstance(place, str):
            return ""
        return self.say(Message("place.in_reason", place=place))

    def _spell_pairs(self, ends: Floats) -> tuple[ExtensionArray, ExtensionArray]:
        """Name rows of two positions. If one town would name both, say where each lies from it."""
        lat, lon = ends.reshape(-1, 2).T
        references, outside_m = self._references(lat, lon, ENDS_NEAR_M)
        towns = references[:, 1].reshape(-1, 2)
        share_a_town = (towns[:, 0] == towns[:, 1]) & (towns[:, 0] >= 0)
        references[(outside_m <= OUTSKIRTS_M) & ~share_a_town.repeat(2), 2:] = 0
        names = self._spell(references)
        return names[::2], names[1::2]

    def _references(self, lat: Floats, lon: Floats, near_m: float) -> tuple[Ints, Floats]:
        """Return rows of site, town, km and direction, and how far each lies outside its town.

        A position has a site or else a town. Its `km` from that town is 0 inside the town.
        """
        site = locate(self.sites, lat, lon)
        town = gazetteer.landmarks(np.where(site < 0, lat, np.nan), lon, near_m)
        town_lat, town_lon = gazetteer.column("lat")[town], gazetteer.column("lon")[town]
        metres = np.where(town < 0, 0, distance_m(town_lat, town_lon, lat, lon))
        outside_m = metres - gazetteer.radius_m(gazetteer.column("population")[town])
        direction = np.round(bearing_deg(local_m(lat, lon, town_lat, town_lon)) / 45) % 8
        km, direction = np.where(outside_m > 0, [np.round(metres / 1000), direction], 0).astype(int)
        return np.column_stack([site, town, km, direction]), outside_m

    def _spell(self, references: Ints, as_phrases: bool = False) -> ExtensionArray:
        """Return names such as "Palanpur", or else phrases such as "in Palanpur".

        Many trips share a name, so each distinct one is put into words only once.
        """
        keys = np.ravel_multi_index(tuple(references.T + 1), references.max(axis=0, initial=0) + 2)
        _, firsts, numbers = np.unique(keys, return_index=True, return_inverse=True)
        distinct = references[firsts]
        towns = gazetteer.names(distinct[:, 1].clip(0), self.say.code)
        texts: list[str | None] = []
        for (site, town, km, direction), town_name in zip(distinct.tolist(), towns, strict=True):
            name = self.sites[site].name if site >= 0 else town_name
            if site < 0 and town < 0:
                texts.append(None)
            elif km:
                texts.append(self.say(Message(_DIRECTIONS[direction], km=km, name=name)))
            elif as_phrases:
                texts.append(self.say(Message("place.in" if site < 0 else "place.at", name=name)))
            else:
                texts.append(name)
        return pd.array(texts, "str").take(numbers)
