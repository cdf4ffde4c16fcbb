"""The index holds tracks compactly, with a k-d tree of how they moved. It may stay on disk."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from haulwatch.algorithms import kdtree
from haulwatch.algorithms.kdtree import Owners, Tree
from haulwatch.detectors.copies.settings import CopiesParams
from haulwatch.detectors.copies.tables import TRACKS, TrackTable
from haulwatch.detectors.copies.tracks import Packed, comparable, track_table
from haulwatch.detectors.protocol import Index
from haulwatch.runtime import arrays
from haulwatch.runtime.arrays import Bools, Ints
from haulwatch.tracks.trips import Trips

INDEX_EVERY_S = 47


@dataclass(frozen=True)
class TrackIndex(Index):
    table: TrackTable
    fixes: Ints | Path
    """These are the packed fixes of all tracks, or the file that holds them."""
    tree: Tree

    @classmethod
    def build(cls, trips: Trips, params: CopiesParams) -> Self:
        fixes = comparable(trips, params.min_step_s)[1]
        sizes, rows, points, tags = zip(*map(_indexed, fixes.in_pieces()), strict=True)
        return cls(track_table(fixes), np.concatenate(rows), _tree(sizes, points, tags))

    @classmethod
    def merge(cls, parts: Sequence[Path], folder: Path) -> None:
        tables = []
        with (folder / "fixes.bin").open("wb") as fixes:
            for part in parts:
                fixes.write((part / "fixes.bin").read_bytes())
                tables.append(pd.read_parquet(part / "trips.parquet"))
        points, tags = ([np.load(p / f"{name}.npy") for p in parts] for name in ("points", "tags"))
        tree = _tree(list(map(len, tables)), points, tags)
        cls(pd.concat(tables, ignore_index=True), folder / "fixes.bin", tree).write(folder)

    def write(self, folder: Path) -> None:
        self.table.to_parquet(folder / "trips.parquet")
        if not isinstance(self.fixes, Path):
            (folder / "fixes.bin").write_bytes(self.fixes.tobytes())
        for name, values in self.tree._asdict().items():
            np.save(folder / f"{name}.npy", values)

    @classmethod
    def open(cls, folder: Path) -> Self:
        tree = (np.asarray(np.load(folder / f"{name}.npy", "c")) for name in Tree._fields)
        return cls(pd.read_parquet(folder / "trips.parquet"), folder / "fixes.bin", Tree(*tree))

    def as_state(self) -> dict[str, Any]:
        """Return an index that is in memory as a state that a model can store."""
        return {"table": self.table.to_dict("list"), "fixes": self.fixes, "tree": self.tree}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        table = pd.DataFrame(state["table"]).astype(TRACKS.dtypes)
        return cls(table, state["fixes"], Tree(*state["tree"]))

    def keeping(self, versions: pd.Series) -> Self:
        return self.forgetting(~self.table["version"].isin(versions).to_numpy())

    def forgetting(self, trips: Bools) -> Self:
        start_s = self.table["start_s"].mask(trips)
        return replace(self, table=self.table.assign(start_s=start_s))

    @cached_property
    def owners(self) -> Owners:
        return Owners(*(self.table[name].to_numpy(copy=True) for name in ("owner", "start_s")))

    def tracks(self, trips: Ints) -> Packed:
        """Return the tracks at these positions, of which there must be at least one."""
        starts, sizes = self._offsets[trips], self._offsets[trips + 1] - self._offsets[trips]
        offsets = arrays.offsets_from_sizes(sizes)
        if not isinstance(self.fixes, Path):
            return Packed(self.fixes[arrays.ranges(starts, sizes)], offsets)
        rows = np.empty((offsets[-1], 3), np.int32)
        with self.fixes.open("rb") as file:
            for start, track in zip(starts, np.split(rows, offsets[1:-1]), strict=True):
                file.seek(start * rows.strides[0])
                file.readinto(track.data)
        return Packed(rows, offsets)

    @cached_property
    def _offsets(self) -> Ints:
        return arrays.offsets_from_sizes(self.table["size"].to_numpy())


def _indexed(fixes: Trips) -> tuple[int, Ints, Ints, Ints]:
    """Return the number of tracks, their packed fixes, and the points and tags for a tree."""
    packed = Packed.of(fixes)
    tags, keys = packed.keys(fixes["unobserved"], INDEX_EVERY_S)
    return len(fixes), packed.fixes, keys.clip(-(2**15), 2**15 - 1).astype(np.int16), tags


def _tree(sizes: Sequence[int], points: Sequence[Ints], tags: Sequence[Ints]) -> Tree:
    """Build one tree from several parts. Each has `sizes[k]` tracks, which it numbers from 0."""
    for first, own in zip(arrays.offsets_from_sizes(np.array(sizes)), tags, strict=False):
        own[:, 0] += first
    all_points, all_tags = np.concatenate(points), np.concatenate(tags)
    return Tree(all_points, all_tags, kdtree.build(all_points, all_tags))
