"""What an analyst would try first: an isolation forest on trip features, and plain trip length."""

import pandas as pd
from sklearn.ensemble import IsolationForest

from haulwatch.tracks.geodesy import distance_m, turn_deg

NAMES = ("forest", "length")


def features(path):
    fixes = pd.read_parquet(path).sort_values(["trip_id", "time"])
    before = fixes.groupby("trip_id").shift()
    steps = pd.DataFrame({"s": (fixes["time"] - before["time"]).dt.total_seconds()})
    steps["m"] = distance_m(before["lat"], before["lon"], fixes["lat"], fixes["lon"])
    steps["pace"] = steps["m"] / steps["s"] * 3.6
    steps["surge"] = steps["pace"].diff().abs()
    if "speed_kmh" in fixes:
        steps["gap"] = (fixes["speed_kmh"] - steps["pace"]).abs()
    if "heading_deg" in fixes:
        steps["turn"] = abs(turn_deg(before["heading_deg"], fixes["heading_deg"]))
    return steps.groupby(fixes["trip_id"]).agg(["sum", "median", "std", "max"]).fillna(0)


def scores(task):
    forest = IsolationForest(n_estimators=300, random_state=0).fit(
        features(task.history).to_numpy()
    )
    tests = pd.concat(map(features, task.tests))
    found = {"forest": -forest.score_samples(tests.to_numpy()), "length": tests["m", "sum"]}
    return pd.DataFrame(found).reset_index()
