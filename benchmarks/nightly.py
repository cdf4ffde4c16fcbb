"""Nightly updates: the same trips as all at once, at a cost that follows the new data.

python benchmarks/nightly.py same REAL_TRUCKS
python benchmarks/nightly.py cost [TRUCKS]
"""

import sys
import tempfile
from pathlib import Path

import inboxes
import numpy as np
import pandas as pd
from kills import CUT, complete

import haulwatch
from haulwatch import api
from haulwatch.schema.columns import FIXES
from haulwatch.simulation.fleet import simulate
from haulwatch.simulation.settings import SHUTTLES_ONLY, SimulationParams
from haulwatch.sources.read import read_whole
from haulwatch.sources.settings import InputParams
from haulwatch.workspace.paths import RELATIVE
from haulwatch.workspace.workspace import Workspace

ZONE = "Asia/Shanghai"
TIMED_DAYS = 5


def same(folder, trucks):
    fixes = read_whole([Path(trucks)], FIXES, InputParams(timezone=ZONE))[0]
    fixes = fixes[[column.name for column in FIXES.columns]].dropna(axis=1, how="all")
    model = haulwatch.train(fixes, timezone=ZONE)
    model.save(folder / "model")
    root = inboxes.new_workspace(folder / "workspace", {"input": {"timezone": ZONE}}, model=model)
    exports = inboxes.shuffled(inboxes.daily(fixes, overlap_h=5, zone=ZONE))
    for number, rows in enumerate(exports):
        inboxes.drop(root, f"{number}.csv", rows)
        Workspace(root).update()
    api.load(folder / "model").score(trucks, out=folder / "at-once")
    ours, theirs = inboxes.table(root / RELATIVE.results), inboxes.table(folder / "at-once")
    pd.testing.assert_frame_equal(ours[[*CUT, "verdict"]], theirs[[*CUT, "verdict"]])
    apart = (ours.filter(like="score") - theirs.filter(like="score")).abs().max()
    print(f"{len(exports)} updates gave the same {len(ours)} trips and verdicts as one score.")
    print(f"The largest difference in any score: {apart.max():.5f} ({apart.idxmax()}).")


def cost(folder, trucks="100"):
    """Each day is an update of its own, with three hours of the day before sent again."""
    fleet = SimulationParams(
        vehicles=int(trucks), trips_per_vehicle=480, depot_pairs=12, **SHUTTLES_ONLY
    )
    days = inboxes.daily(pd.concat(truck.fixes for truck in simulate(fleet)), overlap_h=3)
    model = haulwatch.train(pd.concat(days[:7]))
    long = inboxes.new_workspace(folder / "long", model=model)
    for number in range(100):
        inboxes.drop(long, f"{number}.csv", days[number])
        Workspace(long).update()
    seconds = []
    for number in range(100, 100 + TIMED_DAYS):
        short = inboxes.new_workspace(folder / f"short-{number}", model=model)
        inboxes.drop(short, "before.csv", days[number - 1])
        complete(short, "update")
        for root in (short, long):
            inboxes.drop(root, f"{number}.csv", days[number])
            seconds.append(complete(root, "update")[1])
    after_one, after_all = np.reshape(seconds, (-1, 2)).mean(axis=0)
    print(f"A day has {len(days[100]):,} rows. Updates, in pairs: {np.round(seconds, 1)} s.")
    print(f"On top of 1 day {after_one:.1f} s, of 100 days {after_all:.1f} s.")
    print(f"Ratio: {after_all / after_one:.2f}. Nothing new: {complete(long, 'update')[1]:.2f} s.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        {"same": same, "cost": cost}[sys.argv[1]](Path(scratch), *sys.argv[2:])
