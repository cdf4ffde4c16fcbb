"""Make the examples from which `texture` learns: real drives, and forgeries of the same drives."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from haulwatch.detectors.texture import forging
from haulwatch.detectors.texture.features import Blocks
from haulwatch.runtime import arrays
from haulwatch.runtime.arrays import Array
from haulwatch.schema.columns import bit
from haulwatch.tracks.trips import Trips

DRIVE_FIXES = 90
"""A longer drive is cut into parts, so that each can have a forger of its own."""
SHARES = {1: 0.6, 2: 0.25, 4: 0.15}
"""These shares of the examples have these multiples of the history's step."""
HONEST = (*[forging.unchanged] * 4, *[forging.varied] * 5, forging.cruising)
FORGERS = {"straight": forging.straight, "routed": forging.routed}
BARE_SHARE = 0.2
"""This share of the examples loses its readings, so that a feed without them is not strange."""


def drives_of(fixes: Trips) -> Trips:
    """Return the stretches between stops and silences, each as a trip of its own."""
    moving = fixes.where(~fixes["stopped"])
    step_s = np.diff(moving["time_s"], prepend=0)
    opens = moving.first | (step_s > max(4 * moving.usual_step_s(), 150))
    place = np.arange(len(opens))
    opens |= (place - np.maximum.accumulate(np.where(opens, place, 0))) % DRIVE_FIXES == 0
    table = moving.table[["vehicle_id"]].iloc[moving.owner[opens]]
    drives = Trips(table, moving.fixes, arrays.offsets_from_starts(opens))
    return drives.take(drives.sizes >= forging.MIN_FIXES)


def examples(drives: Trips, kinds: Sequence[str], fixes: int, rng: Generator) -> list[Array]:
    """Return features, labels and periods, from about this many real fixes and as many forged."""
    features, labels, periods, step_s = [], [], [], 0.8 * drives.usual_step_s()
    for multiple, share in SHARES.items():
        sparser = drives.thinned(multiple * step_s) if multiple > 1 else drives
        sparser = sparser.take(sparser.sizes >= forging.MIN_FIXES)
        if not len(sparser):
            continue
        honest = forging.remade(_drawn(sparser, share * fixes, rng), HONEST, rng)
        forgers = [FORGERS[kind] for kind in kinds]
        forged = forging.remade(_drawn(sparser, share * fixes, rng), forgers, rng, whole=False)
        real, fake = Blocks.of(honest), Blocks.of(forged)
        features += [real.features, fake.features]
        labels += [np.zeros(len(real.rows)), forged["is_remade"][fake.rows].mean(axis=1)]
        periods += [real.periods, fake.periods]
    return [
        np.ascontiguousarray(np.concatenate(features)),
        np.concatenate(labels, dtype=np.float32),
        np.concatenate(periods),
    ]


def _drawn(drives: Trips, fixes: float, rng: Generator) -> Trips:
    some = drives.take(rng.integers(len(drives), size=int(fixes / drives.sizes.mean()) + 1))
    is_bare = (rng.random(len(some)) < BARE_SHARE)[some.owner]
    readings = np.uint8(bit("speed_kmh") | bit("heading_deg"))
    return some.with_fixes(derived=some["derived"] | readings * is_bare)
