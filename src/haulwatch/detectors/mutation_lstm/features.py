"""`mutation_lstm` reads a record of a few features for each fix."""

import numpy as np

from haulwatch.detectors import windows
from haulwatch.detectors.steps import Steps
from haulwatch.runtime.arrays import Floats

FEATURES = {
    "pace": ("feature.pace", "km/h", 15.0),
    "turn": ("feature.turn", "°", 20.0),
    "interval": ("feature.interval", "%", 50.0),
    "speed": ("feature.speed", "km/h", 15.0),
    "slip": ("feature.slip", "°", 10.0),
    "odometer": ("feature.odometer", "km", 0.5),
    "load": ("feature.load", "t", 5.0),
}
"""Each has the id of the message that names it, its unit, and the size of 1 in a record."""
SIZES = np.array([size for _, _, size in FEATURES.values()])
OPTIONAL = np.arange(len(FEATURES)) >= 3
ODOMETER_LAG_KM = 1.0
"""An odometer that lags further has stalled, which is a fault and no fraud."""
ODOMETER_STEPS = 10
"""Its lead is summed over this many steps, as it may count only whole kilometres."""


def records_of(steps: Steps) -> Floats:
    """Return a record for each fix, with NaN where a feature is unknown."""
    lead_km = (steps.odometer_m - steps.metres) / 1000
    mean_km = windows.rolling_mean(np.nan_to_num(lead_km), steps.pieces, ODOMETER_STEPS)
    recent_km = mean_km * ODOMETER_STEPS
    features = [
        steps.pace_kmh,
        steps.turn_deg,
        100 * np.log(steps.seconds / steps.before(steps.seconds)),
        steps.speed_kmh,
        steps.slip_deg,
        np.where(np.isnan(lead_km), np.nan, np.maximum(recent_km, -ODOMETER_LAG_KM)),
        steps.fixes.reported("load_t"),
    ]
    return np.asarray(np.column_stack(features) / SIZES, dtype=np.float32)
