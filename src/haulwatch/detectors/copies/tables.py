"""These are the tables that `copies` uses on the way from an index to a score."""

from typing import Annotated

import pandas as pd

from haulwatch.detectors.identities import IDENTITY
from haulwatch.runtime.arrays import Columns
from haulwatch.schema.table import Column, Schema

TRACKS = Schema(
    "indexed tracks",
    (
        *IDENTITY,
        Column("start_s", "number", "The time of its first fix, or blank once forgotten", "s"),
        Column("size", "count", "The number of its thinned fixes"),
    ),
)
TrackTable = Annotated[pd.DataFrame, TRACKS]

PAIR = Schema(
    "what identifies a pair of trips",
    (
        Column("trip", "count", "The position of the trip that is being scored"),
        Column("part", "count", "The position of the index that holds the other trip"),
        Column("other", "count", "The position of the other trip in that index"),
        Column("rate", "number", "The speed of playback at which they were compared"),
    ),
)

SEEDS = Schema(
    "the moment at which two trips moved most alike",
    (
        Column("at_s", "count", "The time into the trip", "s"),
        Column("other_s", "count", "The time into the other trip", "s"),
    ),
)
SeedTable = Annotated[Columns, PAIR, SEEDS]

MATCHES = Schema(
    "aligned pairs of trips",
    (
        Column("first", "count", "The first fix of the trip that keeps step"),
        Column("last", "count", "The last fix of the trip that keeps step"),
        Column("miss_m", "number", "The mean distance between the aligned tracks", "m"),
        Column("original_from_s", "number", "When the other trip was at the first fix", "s"),
        Column("original_to_s", "number", "When the other trip was at the last fix", "s"),
        Column("closeness", "number", "Up to 2. Two honest passes of a road stay below 1"),
        Column("apart_m", "number", "The distance between the tracks as they were recorded", "m"),
        Column("lag_s", "number", "How much later the trip drove that stretch", "s"),
        Column("score", "number", "The eventful minutes in step, weighed by their closeness"),
        *(Column(f"other_{c.name}", c.kind, c.meaning, c.unit) for c in TRACKS.columns),
    ),
)
MatchTable = Annotated[Columns, PAIR, MATCHES]
