"""Waybills for simulated hauls, and ways to falsify them."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator

from haulwatch.simulation.driving import Track
from haulwatch.tracks.clock import from_seconds
from haulwatch.tracks.geodesy import from_local_m

Waybill = dict[str, Any]


def honest_waybill(
    waybill_id: str, vehicle: str, track: Track, centre: tuple[float, float], rng: Generator
) -> Waybill:
    """Return a waybill that is signed a little early or late, with roughly the right sites."""
    signed_s = (
        track.time_s[[0, -1, 0]] + rng.uniform([-1800, -300, -86400], [300, 3000, -3600]).round()
    )
    depart, arrive, created = from_seconds(signed_s)
    sites = (
        from_local_m(track.points[[0, -1]] + rng.normal(0, 150, (2, 2)), *centre).round(5).ravel()
    )
    km, tonnes = round(track.odometer_km[-1] - track.odometer_km[0]), round(track.load_t[0], 1)
    return {
        "waybill_id": waybill_id,
        "vehicle_id": vehicle,
        "depart_time": depart,
        "arrive_time": arrive,
        **dict(zip(("origin_lat", "origin_lon", "dest_lat", "dest_lon"), sites, strict=True)),
        "created_time": created,
        "distance_km": km,
        "weight_t": tonnes,
        "amount": round((150 + 0.5 * km * tonnes) * np.exp(rng.normal(0, 0.08))),
    }


def false_destination(waybill: Waybill, rng: Generator) -> Waybill:
    further = rng.uniform(0.3, 0.8)
    return {
        f"dest_{x}": waybill[f"dest_{x}"]
        + further * (waybill[f"dest_{x}"] - waybill[f"origin_{x}"])
        for x in ("lat", "lon")
    }


def late_waybill(waybill: Waybill, rng: Generator) -> Waybill:
    return {"created_time": waybill["arrive_time"] + pd.Timedelta(hours=int(rng.integers(5, 200)))}


def padded_distance(waybill: Waybill, rng: Generator) -> Waybill:
    factor = rng.uniform(1.5, 2)
    return {name: round(waybill[name] * factor) for name in ("distance_km", "amount")}


def padded_amount(waybill: Waybill, rng: Generator) -> Waybill:
    return {"amount": round(waybill["amount"] * rng.uniform(2, 3))}


FALSE_WAYBILLS: dict[str, Callable[[Waybill, Generator], Waybill]] = {
    fraud.__name__: fraud
    for fraud in (false_destination, late_waybill, padded_distance, padded_amount)
}
