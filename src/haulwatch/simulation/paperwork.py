"""Who a truck's waybills name, and what they leave out. Nothing here changes a track."""

from dataclasses import replace
from string import ascii_uppercase

import pandas as pd
from numpy.random import Generator

from haulwatch.simulation.settings import SimulationParams
from haulwatch.simulation.sites import names_at
from haulwatch.simulation.trucks import Truck
from haulwatch.simulation.waybills import padded_amount, padded_distance

CUSTOMERS = 6
COORDINATES = ["origin_lat", "origin_lon", "dest_lat", "dest_lon"]
SHARED_DRIVER = "driver_in_two_trucks"


def _crew(number: int, params: SimulationParams) -> dict[str, str]:
    """Return the carrier and the driver of a truck."""
    letter = ascii_uppercase[number % params.carriers]
    return {"carrier": f"Carrier {letter}", "driver": f"D-{number + 1:03d}"}


def with_parties(truck: Truck, number: int, params: SimulationParams, rng: Generator) -> Truck:
    """Name the carrier, the driver and the customers. The last carrier pads some of its bills."""
    waybills = truck.waybills.assign(
        **_crew(number, params),
        customer=[f"Customer {k + 1}" for k in rng.integers(CUSTOMERS, size=len(truck.waybills))],
    )
    labels = truck.labels
    if number % params.carriers == params.carriers - 1:
        for row in _some_honest(truck, params.cheating_share, rng):
            fraud = padded_amount if rng.random() < 0.5 else padded_distance
            for name, value in fraud(
                {name: waybills[name][row] for name in waybills.columns}, rng
            ).items():
                waybills.loc[row, name] = value
            labels = _relabelled(labels, waybills["waybill_id"][row], fraud.__name__)
    return Truck(truck.fixes, waybills, labels)


def with_shared_driver(truck: Truck, owner: int, params: SimulationParams) -> Truck:
    """Name the carrier and the driver of truck number `owner` on the first waybill."""
    waybills = truck.waybills.copy()
    waybills.loc[0, ["carrier", "driver"]] = list(_crew(owner, params).values())
    labels = _relabelled(truck.labels, waybills["waybill_id"][0], SHARED_DRIVER)
    return Truck(truck.fixes, waybills, labels)


def with_omissions(truck: Truck, sites: pd.DataFrame, share: float, rng: Generator) -> Truck:
    """Name the sites, and take the coordinates or the arrival time off a few honest waybills."""
    waybills = truck.waybills.assign(
        origin=names_at(sites, truck.waybills["origin_lat"], truck.waybills["origin_lon"]),
        destination=names_at(sites, truck.waybills["dest_lat"], truck.waybills["dest_lon"]),
    )
    for row in _some_honest(truck, share, rng):
        waybills.loc[row, COORDINATES if rng.random() < 0.5 else ["arrive_time"]] = None
    return replace(truck, waybills=waybills)


def _some_honest(truck: Truck, share: float, rng: Generator) -> list[int]:
    """Draw a share of the rows of those waybills whose hauls are honest."""
    honest = truck.labels["trip_id"][truck.labels["kind"] == "honest"]
    rows = truck.waybills.index[truck.waybills["waybill_id"].isin(honest)]
    return list(rows[rng.random(len(rows)) < share])


def _relabelled(labels: pd.DataFrame, trip_id: str, kind: str) -> pd.DataFrame:
    """Return the labels with one haul marked as anomalous from its start to its end."""
    labels, row = labels.copy(), labels["trip_id"] == trip_id
    labels.loc[row, "label"], labels.loc[row, "kind"] = 1, kind
    labels["from"] = labels["start"].where(row, labels["from"])
    labels["to"] = labels["end"].where(row, labels["to"])
    return labels
