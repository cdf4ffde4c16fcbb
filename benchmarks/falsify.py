"""Real trips falsified by the simulator, for training labels that are not test labels."""

import numpy as np
import pandas as pd
from papers import trips_of

from haulwatch.simulation.planting import tampered
from haulwatch.simulation.tampering import TAMPERINGS

KINDS = [kind for kind in TAMPERINGS if kind != "false_altitude"]


def falsified(fixes, share, seed=0):
    """The fixes with a share of their trips falsified, and the labels."""
    rng, trips = np.random.default_rng(seed), trips_of(fixes)
    anomalous = rng.random(len(trips)) < share
    labels = pd.DataFrame({"trip_id": trips.table["trip_id"], "label": anomalous.astype(int)})
    forged = [tampered(t, TAMPERINGS[rng.choice(KINDS)], rng) for t in trips.take(anomalous).each()]
    honest = fixes[fixes["trip_id"].isin(labels["trip_id"][~anomalous])]
    return pd.concat([honest, *forged]), labels
