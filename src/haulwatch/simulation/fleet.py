"""The whole simulated fleet: shuttles, long-haul trucks and delivery trucks, in that order."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.random import Generator

from haulwatch.simulation import paperwork
from haulwatch.simulation.journeys import delivery_truck, long_haul_truck
from haulwatch.simulation.settings import SimulationParams
from haulwatch.simulation.shuttles import Shuttles
from haulwatch.simulation.sites import named_sites
from haulwatch.simulation.trucks import Truck


def simulate(params: SimulationParams, first: int = 0) -> Iterator[Truck]:
    """Yield the trucks from number `first` on. Each depends only on the params and its number."""
    return _Fleet(params).trucks(first)


def write_fleet(params: SimulationParams, folder: Path) -> None:
    """Write `gps/` with a CSV for each truck, `waybills.csv`, `sites.csv` and `labels.csv`."""
    fleet, gps = _Fleet(params), folder / "gps"
    gps.mkdir(parents=True, exist_ok=True)
    waybills, truths = [], []
    for truck in fleet.trucks():
        truck.fixes.to_csv(gps / f"{truck.fixes['vehicle_id'].iloc[0]}.csv", index=False)
        waybills.append(truck.waybills)
        truths.append(truck.labels)
    pd.concat(own for own in waybills if len(own)).to_csv(folder / "waybills.csv", index=False)
    pd.concat(truths).to_csv(folder / "labels.csv", index=False)
    fleet.sites.to_csv(folder / "sites.csv", index=False)


class _Fleet:
    def __init__(self, params: SimulationParams) -> None:
        self.params = params
        self.shuttles = Shuttles(params)
        self.network = self.shuttles.network.with_highway(
            np.random.default_rng([params.seed, 0, 1])
        )
        self.hub, self.far_site = self.shuttles.depots[0][0], len(self.network.junctions) - 1
        depots = np.unique(self.shuttles.depots).tolist()
        far = [self.far_site] if params.long_haul_vehicles else []
        self.sites = named_sites(self.network.junctions[depots + far])

    def trucks(self, first: int = 0) -> Iterator[Truck]:
        params = self.params
        for number in range(
            first, params.vehicles + params.long_haul_vehicles + params.delivery_vehicles
        ):
            rng = np.random.default_rng([params.seed, number + 1])
            truck = self._driven(number, rng)
            yield self._with_paperwork(truck, number, rng) if len(truck.waybills) else truck

    def _driven(self, number: int, rng: Generator) -> Truck:
        params, beyond_shuttles = self.params, number - self.params.vehicles
        if beyond_shuttles < 0:
            return self.shuttles.truck(number, rng)
        if beyond_shuttles < params.long_haul_vehicles:
            ends = (self.far_site, self.hub) if beyond_shuttles % 2 else (self.hub, self.far_site)
            return long_haul_truck(number, self.network, ends, params.step_s, rng)
        return delivery_truck(number, self.network, self.hub, params.step_s, rng)

    def _with_paperwork(self, truck: Truck, number: int, rng: Generator) -> Truck:
        params = self.params
        if params.carriers:
            # The first two long hauls set out together from opposite ends, under one driver's id.
            shares_driver = params.long_haul_vehicles >= 2 and number - params.vehicles in (0, 1)
            truck = paperwork.with_parties(truck, number, params, rng)
            if shares_driver:
                truck = paperwork.with_shared_driver(truck, params.vehicles, params)
        if params.incomplete_share:
            truck = paperwork.with_omissions(truck, self.sites, params.incomplete_share, rng)
        return truck
