"""Time and memory by stage, beside MovingPandas in the same run.

python benchmarks/speed.py CACHE [--real REAL] [CASE[:JOB,JOB]...]

CACHE is a folder for the simulated fleets. With no CASE, all are run, which takes over an hour.
"""

import argparse
import os
import shutil
import sys
import tempfile
import time
import warnings
from datetime import timedelta
from pathlib import Path

import fleets
import inboxes
import pandas as pd
from measuring import cli, measured, python

from haulwatch.schema.columns import FIXES
from haulwatch.sources.read import Reader
from haulwatch.sources.settings import InputParams
from haulwatch.workspace.paths import RELATIVE

JOBS = ("check", "run", "score")
INTERFACES = ("python", "dvc", "flow")
CASES = {
    "small": (),
    "trucks": JOBS,
    "cabs": JOBS,
    **dict.fromkeys(fleets.SHAPES, JOBS),
    "1M": JOBS + INTERFACES,
}
PEER_ROWS = 40_000
API = "import haulwatch; haulwatch.train(sys.argv[1]).score(sys.argv[1])"


def movingpandas_rate(fixes):
    """Fixes a second, to drop jumps and split at stops, once the fixes are in memory."""
    import movingpandas as mpd

    fixes = fixes[fixes["lat"] != 0].assign(time=fixes["time"].dt.tz_localize(None))
    began = time.perf_counter()
    with warnings.catch_warnings(action="ignore"):
        tracks = mpd.TrajectoryCollection(fixes, "vehicle_id", t="time", x="lon", y="lat", crs=4326)
        tracks = mpd.OutlierCleaner(tracks).clean(v_max=200, units=("km", "h"))
        mpd.StopSplitter(tracks).split(
            max_diameter=200, min_duration=timedelta(minutes=30), min_length=500
        )
    return len(fixes) / (time.perf_counter() - began)


def surveyed(gps):
    """The number of rows, and the first of them."""
    reader, first, rows = Reader(FIXES, InputParams()), [], 0
    for frame in reader.frames([gps]):
        first += [frame[["vehicle_id", "time", "lat", "lon"]]] * (rows < PEER_ROWS)
        rows += len(frame)
    return rows, pd.concat(first, ignore_index=True)[:PEER_ROWS]


def job(name, gps, work, model):
    """`run` leaves its model for `score`."""
    if name in JOBS:
        given = ["--model", model] * (name == "score")
        measure = measured(cli(name, gps, "--out", work / name, *given))
        if name == "run":
            shutil.rmtree(model, ignore_errors=True)
            shutil.move(work / name / "model", model)
        shutil.rmtree(work / name)
        return measure
    if name == "python":
        return measured(python(API, gps))
    root = inboxes.new_workspace(work / name)
    shutil.copytree(gps, root / RELATIVE.gps, dirs_exist_ok=True)
    command = ["dvc", "repro"] if name == "dvc" else ["haulwatch", "flow"]
    environment = os.environ | {"PYTHONUNBUFFERED": "1"}
    return measured([sys.executable, "-m", *command], cwd=root, env=environment)


def small_jobs(work):
    jobs = {"--help": ["--help"], "demo": ["demo", "--out", work / "demo"]}
    fleets.write_csv([next(fleets.trucks(1, trips_per_vehicle=1))], work / "trip.csv")
    for name, model in {"check": [], "score": ["--model", work / "demo" / "model"]}.items():
        jobs[f"{name} of one trip"] = [name, work / "trip.csv", "--out", work / name, *model]
    for name, arguments in jobs.items():
        print(f"small {name}: {measured(cli(*arguments)).seconds:.2f} s", flush=True)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("cache", type=Path)
    parser.add_argument("--real", type=Path)
    parser.add_argument("cases", nargs="*")
    given = parser.parse_intermixed_args()
    real = {"trucks": "trucks", "cabs": "cabs.parquet"}
    for case in given.cases or [name for name in CASES if given.real or name not in real]:
        name, _, jobs = case.partition(":")
        with tempfile.TemporaryDirectory() as work:
            if name == "small":
                small_jobs(Path(work))
                continue
            gps = given.real / real[name] if name in real else fleets.made(name, given.cache)
            rows, first = surveyed(gps)
            peer = movingpandas_rate(first)
            print(f"{name}: {rows:,} rows. MovingPandas: {peer:,.0f} a second.", flush=True)
            for one in jobs.split(",") if jobs else CASES[name]:
                # Both large fleets drive the same lanes, so one model serves to compare them.
                model = given.cache.absolute() / f"{name.replace('110', '11')}.model"
                measure = job(one, gps.absolute(), Path(work), model)
                print(
                    f"  {one}: {measure.seconds:.1f} s, {measure.peak_gb:.2f} GB, "
                    f"{rows / measure.seconds / peer:.1f} times the peer\n    {measure}",
                    flush=True,
                )


if __name__ == "__main__":
    main()
