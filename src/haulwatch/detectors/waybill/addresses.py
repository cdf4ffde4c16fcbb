"""Where the trucks of the history stopped for each address on their waybills."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from haulwatch.runtime.arrays import Floats, Ints
from haulwatch.schema.trips import WENT
from haulwatch.sources.vocabulary import squash
from haulwatch.tracks.geodesy import distance_m

SAME_PLACE_M = 2000
MIN_TRUCKS, MIN_SHARE = 2, 0.6
"""An address is known once this many trucks, and this share of its stops, agree on one place."""
STOPS_PER_TRUCK, STOPS_PER_ADDRESS = 3, 60


@dataclass(frozen=True)
class Consensus:
    lat: float
    lon: float
    trucks: int
    share: float


@dataclass(frozen=True)
class Addresses:
    """The latest stops for each address. Addresses and trucks are kept only as hashes."""

    address: Ints
    """These are sorted."""
    truck: Ints
    lat: Floats
    lon: Floats

    @classmethod
    def none(cls) -> Self:
        return cls(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0), np.empty(0))

    @classmethod
    def fit(cls, table: pd.DataFrame) -> Self:
        """A trip's ends count unless its waybill has coordinates that the truck did not visit."""
        went = table[table["waybill_status"] == WENT]
        ends = []
        for end in ("origin", "dest"):
            is_usable = went[f"waybill_{end}_lat"].isna() | (went[f"waybill_{end}_miss_km"] == 0)
            names = {f"waybill_{end}_place": "address", f"{end}_lat": "lat", f"{end}_lon": "lon"}
            ends.append(went.loc[is_usable, ["vehicle_id", "start", *names]].rename(columns=names))
        stops = pd.concat(ends, ignore_index=True).dropna()
        stops["address"] = _hashed([squash(text) for text in stops["address"]])
        stops = stops.drop_duplicates(["address", "vehicle_id", "start"])
        stops = stops.sort_values(["address", "start", "vehicle_id"])
        stops = stops.groupby(["address", "vehicle_id"]).tail(STOPS_PER_TRUCK)
        stops = stops.groupby("address").tail(STOPS_PER_ADDRESS)
        address, lat, lon = (stops[name].to_numpy() for name in ("address", "lat", "lon"))
        return cls(address, _hashed(stops["vehicle_id"].tolist()), lat, lon)

    def consensus(self, text: str, vehicle: str) -> Consensus | None:
        """Return where the other trucks agree that an address is. No truck vouches for itself."""
        if not len(self.address):
            return None
        address, own = _hashed([squash(text), vehicle])
        rows = np.arange(
            self.address.searchsorted(address), self.address.searchsorted(address, "right")
        )
        rows = rows[self.truck[rows] != own]
        if len(rows) < MIN_TRUCKS:
            return None
        lat, lon = self.lat[rows], self.lon[rows]
        agree = distance_m(lat[:, None], lon[:, None], lat, lon) <= SAME_PLACE_M
        best = int(agree.sum(axis=1).argmax())
        trucks, share = len(set(self.truck[rows[agree[best]]])), float(agree[best].mean())
        if trucks < MIN_TRUCKS or share < MIN_SHARE:
            return None
        return Consensus(lat[best], lon[best], trucks, share)


def _hashed(texts: list[str]) -> Ints:
    return pd.util.hash_array(np.array(texts, object), categorize=False).view(np.int64)
