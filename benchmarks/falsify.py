"""Real trips falsified by the simulator, for training labels that are not test labels."""

import numpy as np
import pandas as pd

from haulwatch.simulation.driving import Track
from haulwatch.simulation.tampering import TAMPERINGS
from haulwatch.tracks.clock import from_seconds, seconds
from haulwatch.tracks.geodesy import from_local_m, local_m

READINGS = ["speed_kmh", "heading_deg", "odometer_km"]
KINDS = [kind for kind in TAMPERINGS if kind != "false_altitude"]


def falsified(fixes, share, seed=0):
    """The fixes with a share of their trips falsified, and the labels."""
    rng, frames, labels = np.random.default_rng(seed), [], []
    for trip_id, trip in fixes.groupby("trip_id"):
        anomalous = rng.random() < share
        frames.append(tampered(trip, TAMPERINGS[rng.choice(KINDS)], rng) if anomalous else trip)
        labels.append({"trip_id": trip_id, "label": int(anomalous)})
    return pd.concat(frames), pd.DataFrame(labels)


def tampered(trip, tampering, rng):
    origin, nothing = trip[["lat", "lon"]].iloc[0], np.zeros(len(trip))
    points = local_m(trip["lat"].to_numpy(), trip["lon"].to_numpy(), *origin)
    readings = {name: trip[name].to_numpy() for name in READINGS}
    track = Track(seconds(trip["time"]), points, altitude_m=nothing, load_t=nothing, **readings)
    share = np.linspace(0, 1, len(trip)) - rng.uniform(0.1, 0.4)
    track = tampering(track, (share > 0) & (share < rng.uniform(0.3, 0.5)), rng)
    lat, lon = from_local_m(track.points, *origin).T
    return pd.DataFrame(
        dict(trip[["vehicle_id", "trip_id"]].iloc[0])
        | {"time": from_seconds(track.time_s), "lat": lat, "lon": lon}
        | {name: getattr(track, name).round() for name in READINGS}
    )
