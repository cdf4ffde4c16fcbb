"""Measure speed and memory on real fleets, with the peers in the same run.

python benchmarks/speed.py DATA CACHE [PART...]

DATA holds the folders `real` and `bench`. CACHE keeps the CSV files, and the model of the cabs.
With no PART, all are run, which takes about an hour on two cores. Every job uses default settings
and is a new process, so its time includes starting. The kernels are compiled beforehand.
"""

import argparse
import os
import shutil
import statistics
import sys
import tempfile
import time
import warnings
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from pathlib import Path

import cabs
import fleets
import inboxes
import pandas as pd
from measuring import cli, measured, python

import haulwatch
from haulwatch.workspace.paths import RELATIVE

PEER_ROWS = 40_000
REPEATS = 3
"""A job of a few seconds is timed this often, and the median counts."""
API = "import haulwatch; haulwatch.train(sys.argv[1]).score(sys.argv[1], out=sys.argv[2])"


@dataclass
class Bench:
    data: Path
    cache: Path
    work: Path

    def cabs(self, size):
        return cabs.made(size, self.data / "real", self.cache)

    @cached_property
    def model(self):
        """Return the model of all cabs."""
        if not (self.cache / "cabs.model").exists():
            measured(cli("train", self.cabs("1x"), "--model", self.cache / "cabs.model"))
        return self.cache / "cabs.model"

    def job(self, name, gps, model=None):
        shutil.rmtree(self.work / name, ignore_errors=True)
        given = ["--model", model or self.model] if name == "score" else []
        return measured(cli(name, gps, "--out", self.work / name, *given))


def show(name, measure, remark=""):
    memory = f"{measure.peak_gb:.2f} GB, {measure.own_gb:.2f} GB without mapped files"
    print(f"  {name}: {measure.seconds:.1f} s, {memory}. {remark}\n    {measure}", flush=True)


def median(measures):
    return sorted(measures, key=lambda measure: measure.seconds)[len(measures) // 2]


def movingpandas_rate(fixes):
    """Return how many fixes it cleans and splits at stops in a second, once they are in memory."""
    with warnings.catch_warnings(action="ignore"):
        import movingpandas as mpd

        fixes, began = fixes.assign(time=fixes["time"].dt.tz_localize(None)), time.perf_counter()
        tracks = mpd.TrajectoryCollection(fixes, "vehicle_id", t="time", x="lon", y="lat", crs=4326)
        tracks = mpd.OutlierCleaner(tracks).clean(v_max=200, units=("km", "h"))
        mpd.StopSplitter(tracks).split(
            max_diameter=200, min_duration=timedelta(minutes=30), min_length=500
        )
    return len(fixes) / (time.perf_counter() - began)


def against_peers(bench):
    """All cabs, against MovingPandas and DuckDB. Then a quarter of them."""
    fixes, gps = cabs.read(bench.data / "real"), bench.cabs("1x")
    rate = movingpandas_rate(fixes[:PEER_ROWS])
    print(f"  {len(fixes):,} fixes. MovingPandas does {rate:,.0f} a second.")
    query = [sys.executable, Path(__file__).with_name("duckdb_peer.py"), gps, bench.work / "q"]
    pairs = [(measured(query), bench.job("check", gps)) for _ in range(REPEATS)]
    duckdb, check = map(median, zip(*pairs, strict=True))
    show("DuckDB", duckdb, f"`check` takes {check.seconds / duckdb.seconds:.2f} times as long.")
    whole = {"check": check, "run": bench.job("run", gps)}
    shutil.rmtree(bench.cache / "cabs.model", ignore_errors=True)
    shutil.move(bench.work / "run" / "model", bench.cache / "cabs.model")
    whole["score"] = bench.job("score", gps)
    for name, measure in whole.items():
        show(name, measure, f"{len(fixes) / measure.seconds / rate:.0f} times MovingPandas' rate.")
    for name in whole:
        quarter = bench.job(name, bench.cabs("quarter"), bench.work / "run" / "model")
        times = whole[name].seconds / quarter.seconds
        show(f"{name} of a quarter", quarter, f"All take {times:.1f} times as long.")


def one_fleet(bench):
    """`run` on the Indian fleet, and then each of its trips alone, from Python."""
    gps = bench.data / "bench" / "fleet" / "recorded.parquet"
    show("run", median([bench.job("run", gps) for _ in range(REPEATS)]))
    model, fixes = haulwatch.load(bench.work / "run" / "model"), pd.read_parquet(gps)
    sizes, times_ms = [], []
    for trip in model.score(fixes).trips.itertuples():
        is_its = fixes["time"].between(trip.start, trip.end)
        own = fixes[is_its & (fixes["vehicle_id"] == trip.vehicle_id)]
        began = time.perf_counter()
        model.score(own)
        times_ms.append(1000 * (time.perf_counter() - began))
        sizes.append(len(own))
    print(
        f"  one trip: {statistics.median(times_ms):.0f} ms for the median of "
        f"{statistics.median(sizes):.0f} fixes, and {pd.Series(times_ms).quantile(0.9):.0f} ms "
        "at the ninth decile",
        flush=True,
    )


def interfaces(bench):
    """Train and score a million fixes of the cabs in each way."""
    gps = bench.cabs("1M")
    measures = {
        "run": bench.job("run", gps),
        "Python": measured(python(API, gps, bench.work / "p")),
    }
    for command in (["dvc", "repro"], ["haulwatch", "flow"]):
        root = inboxes.new_workspace(bench.work / command[0])
        shutil.copy(gps, root / RELATIVE.gps)
        environment = os.environ | {"PYTHONUNBUFFERED": "1"}
        arguments = [sys.executable, "-m", *command]
        measures[" ".join(command)] = measured(arguments, cwd=root, env=environment)
    for name, measure in measures.items():
        show(name, measure, f"{measure.seconds / measures['run'].seconds:.2f} times `run`.")


def of_size(size, *jobs):
    def part(bench):
        for name in jobs:
            show(name, bench.job(name, bench.cabs(size)))

    return part


def shapes(bench):
    """`run` on the real trucks, and on simulated fleets of awkward shapes."""
    show("real trucks", bench.job("run", bench.data / "real" / "trucks"))
    for name in fleets.SHAPES:
        show(name, bench.job("run", fleets.made(name, bench.cache)))


def small_jobs(bench):
    fleets.write_csv([next(fleets.trucks(1, trips_per_vehicle=1))], trip := bench.work / "trip.csv")
    show("--help", measured(cli("--help")))
    show("demo", measured(cli("demo", "--out", bench.work / "demo")))
    for name in ("check", "score"):
        show(f"{name} of one trip", bench.job(name, trip, bench.work / "demo" / "model"))


PARTS = {
    "peers": against_peers,
    "fleet": one_fleet,
    "interfaces": interfaces,
    "small": small_jobs,
    "shapes": shapes,
    "11M": of_size("2x", "check", "score", "run"),
    "110M": of_size("20x", "check", "score"),
}


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("data", type=Path)
    parser.add_argument("cache", type=Path)
    parser.add_argument("parts", nargs="*", help=", ".join(PARTS))
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        bench = Bench(given.data.absolute(), given.cache.absolute(), Path(work))
        measured(cli("demo", "--out", bench.work / "compiling"))
        for name in given.parts or PARTS:
            print(name, flush=True)
            PARTS[name](bench)


if __name__ == "__main__":
    main()
