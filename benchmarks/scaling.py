"""Time against data size and against workers (Liu, Gu and Shang, 2020), for `score` on Dask.

python benchmarks/scaling.py REAL CACHE [SIZE...]

It needs the model that `speed.py DATA CACHE peers` leaves. `cabs.py` says which sizes there are.
"""

import sys
import tempfile
from pathlib import Path

import cabs
from clusters import local_cluster
from measuring import cli, measured

NODES = (2, 4, 8, 12, 16, 20)


def main(real, cache, *names):
    cache, names, seconds = Path(cache).absolute(), names or ("1M", "1x"), {}
    with tempfile.TemporaryDirectory() as work:
        for workers in (1, 2):
            with local_cluster(workers) as (address, _):
                # The first job has the workers import and load what they need.
                for name in ("1M", *names):
                    out = Path(work) / f"{name}-{workers}"
                    score = [
                        "score",
                        cabs.made(name, Path(real), cache),
                        "--model",
                        cache / "cabs.model",
                    ]
                    cluster = [
                        f"--set=cluster.scheduler={address}",
                        f"--set=cluster.shared_folder={work}",
                    ]
                    seconds[name, workers] = measured(cli(*score, "--out", out, *cluster)).seconds
        for name in names:
            for file in ("trips.csv", "findings.csv"):
                one, two = ((Path(work) / f"{name}-{k}" / file).read_bytes() for k in (1, 2))
                assert one == two, f"{file} differs"
            one, two = seconds[name, 1], seconds[name, 2]
            print(f"{name}: {one:.1f} s on one worker, {two:.1f} s on two, {one / two:.2f} times")
    serial = 2 * two / one - 1
    print(f"Results are the same. The serial share is {serial:.0%}. A projection by Amdahl's law:")
    print("; ".join(f"{n} nodes {one * (serial + (1 - serial) / n):.0f} s" for n in NODES))


if __name__ == "__main__":
    main(*sys.argv[1:])
