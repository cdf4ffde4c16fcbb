"""Time our reader against `pandas.read_csv` on a clean CSV.

python benchmarks/read_speed.py [ROWS]

Ours always parses the times. The figures are medians of five rounds.
"""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import fleets
import pandas as pd

from haulwatch.schema.columns import FIXES
from haulwatch.sources.read import Reader
from haulwatch.sources.settings import InputParams


def main(rows=10_000_000):
    with TemporaryDirectory() as scratch:
        path = Path(scratch) / "fixes.csv"
        fleets.write_csv(fleets.trucks(int(rows)), path)
        readers = {
            "haulwatch": lambda: list(Reader(FIXES, InputParams()).frames([path])),
            "pandas": lambda: pd.read_csv(path),
            "pandas, with times": lambda: pd.read_csv(path, parse_dates=["time"]),
        }
        rounds = [{name: timed(read) for name, read in readers.items()} for _ in range(5)]
        seconds = pd.DataFrame(rounds).median()
        print(f"{int(rows):,} rows, {path.stat().st_size / 1e6:,.0f} MB")
    for name, taken in seconds.items():
        print(f"{name:20}{taken:6.2f} s{taken / seconds['haulwatch']:6.1f} times ours")


def timed(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


if __name__ == "__main__":
    main(*sys.argv[1:])
