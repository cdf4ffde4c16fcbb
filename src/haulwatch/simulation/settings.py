"""The `simulation` section of the params."""

from typing import Any

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from haulwatch.runtime.section import Section


class SimulationParams(Section):
    """The simulated fleet."""

    when_inbox_is_empty: bool = False
    """Whether `dvc repro` uses it while data/inbox/gps holds no files. It is never mixed in."""
    seed: NonNegativeInt = 0
    """Decides the roads and the trips."""
    vehicles: PositiveInt = 24
    """Trucks that shuttle between two depots."""
    trips_per_vehicle: PositiveInt = 16
    """Half of them loaded, and half the way back."""
    depot_pairs: PositiveInt = 4
    """Each gives two lanes."""
    step_s: PositiveFloat = 20
    """The time between fixes."""
    anomalous_share: float = Field(0.05, ge=0, le=1)
    """Of trips, with a detour or a falsified track. As many waybills again are false."""
    faulty_share: float = Field(0.1, ge=0, le=1)
    """Of the honest trips, with a device fault."""
    long_haul_vehicles: NonNegativeInt = 6
    """Further trucks, which haul for days to a far site and back. Two of them share a driver."""
    delivery_vehicles: NonNegativeInt = 1
    """Further trucks, which drive a delivery round each day and have no waybills."""
    carriers: int = Field(4, ge=0, le=26)
    """The trucks are shared among this many carriers. With 0, waybills name nobody."""
    cheating_share: float = Field(0.4, ge=0, le=1)
    """The last carrier also falsifies this share of its waybills that would have been honest."""
    incomplete_share: float = Field(0.05, ge=0, le=1)
    """This share of the honest waybills gives only the sites' names, or only a dispatch time."""


SHUTTLES_ONLY: dict[str, Any] = {
    "long_haul_vehicles": 0,
    "delivery_vehicles": 0,
    "carriers": 0,
    "incomplete_share": 0,
}
"""These settings leave only the shuttles, with complete waybills that name nobody."""
