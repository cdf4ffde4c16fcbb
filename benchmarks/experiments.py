"""The three papers' experiments, on our data, beside the figures that they report on theirs.

python benchmarks/experiments.py SHARED [a] [b] [c]

SHARED holds `bench/` and `real/`.
"""

import sys
from pathlib import Path

from papers import mutations, reconstruction, route_classifiers

PAPERS = {"a": route_classifiers, "b": mutations, "c": reconstruction}

if __name__ == "__main__":
    for paper in sys.argv[2:] or PAPERS:
        PAPERS[paper].main(Path(sys.argv[1]))
