"""The index holds tracks compactly, with a k-d tree of how they moved. It may stay on disk."""

import shutil
from collections.abc import Iterable, Sequence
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
from haulwatch.runtime.arrays import Bools, Columns, Ints
from haulwatch.runtime.scratch import scratch
from haulwatch.tracks.trips import Trips

INDEX_EVERY_S = 47
_TABLE, _FIXES = "trips.parquet", "fixes.bin"
FILES = (_TABLE, _FIXES, *(f"{name}.npy" for name in Tree._fields))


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
        all_points, all_tags = np.concatenate(points), np.concatenate(tags)
        _renumber(all_tags, list(map(len, tags)), sizes)
        return cls(track_table(fixes), np.concatenate(rows), Tree.of(all_points, all_tags))

    @classmethod
    def merge(cls, parts: Sequence[Path], folder: Path) -> None:
        """The tree is built in its files, so that it need not fit in memory."""
        tables = [pd.read_parquet(part / _TABLE) for part in parts]
        pd.concat(tables, ignore_index=True).to_parquet(folder / _TABLE)
        with (folder / _FIXES).open("wb") as fixes:
            for part in parts:
                with (part / _FIXES).open("rb") as own:
                    shutil.copyfileobj(own, fixes)
        (points, _), (tags, counts) = (_joined(parts, folder, name) for name in Tree._fields[:2])
        _renumber(tags, counts, list(map(len, tables)))
        np.save(folder / "splits.npy", kdtree.build(points, tags))

    @classmethod
    def of_all(cls, pieces: Iterable[Trips], params: CopiesParams) -> Self:
        """Index any number of trips, while holding only one piece of them in memory."""
        with scratch() as folder:
            parts = []
            for number, piece in enumerate(pieces):
                parts.append(folder / str(number))
                parts[-1].mkdir()
                cls.build(piece, params).write(parts[-1])
            cls.merge(parts, folder)
            return cls.open(folder).detached()

    def write(self, folder: Path) -> None:
        assert not isinstance(self.fixes, Path)
        self.table.to_parquet(folder / _TABLE)
        self.fixes.tofile(folder / _FIXES)
        for name, values in self.tree._asdict().items():
            np.save(folder / f"{name}.npy", values)

    @classmethod
    def open(cls, folder: Path) -> Self:
        tree = (np.asarray(np.load(folder / f"{name}.npy", "c")) for name in Tree._fields)
        return cls(pd.read_parquet(folder / _TABLE), folder / _FIXES, Tree(*tree))

    def detached(self) -> Self:
        """Map the fixes of an opened index into memory, so that it outlives its folder."""
        assert isinstance(self.fixes, Path)
        shape = self._offsets[-1], 3
        mapped = np.memmap(self.fixes, np.int32, "r", shape=shape) if shape[0] else np.empty(shape)
        return replace(self, fixes=np.asarray(mapped, np.int32))

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """Read the index as a model of format 1 holds it."""
        table = pd.DataFrame(state["table"]).astype(TRACKS.dtypes)
        return cls(table, state["fixes"], Tree(*state["tree"]))

    def newest(self, max_fixes: int) -> Self:
        """Return an index that still lists every trip, but has only the tracks of the newest."""
        sizes, order = self.columns["size"], np.argsort(-self.columns["start_s"], kind="stable")
        is_kept = np.ones(len(sizes), bool)
        is_kept[order] = np.cumsum(sizes[order]) - sizes[order] < max_fixes
        if is_kept.all():
            return self
        rows = is_kept[self.tree.tags[:, 0]]
        points, tags = self.tree.points[rows], self.tree.tags[rows]
        fixes, tree = self.tracks(np.flatnonzero(is_kept)).fixes, Tree.of(points, tags)
        return type(self)(self.table.assign(size=sizes * is_kept), fixes, tree)

    def keeping(self, versions: pd.Series) -> Self:
        return self.forgetting(~self.table["version"].isin(versions).to_numpy())

    def forgetting(self, trips: Bools) -> Self:
        start_s = self.table["start_s"].mask(trips)
        return replace(self, table=self.table.assign(start_s=start_s))

    @cached_property
    def columns(self) -> Columns:
        """Return the columns of the table, as arrays that are quick to look up."""
        return {name: self.table[name].to_numpy(copy=True) for name in TRACKS.names}

    @property
    def owners(self) -> Owners:
        return Owners(self.columns["owner"], self.columns["start_s"])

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


def _joined(parts: Sequence[Path], folder: Path, name: str) -> tuple[Ints, list[int]]:
    """Write one array of several parts as a whole. Return it mapped, with the rows of each part."""
    files = [part / f"{name}.npy" for part in parts]
    counts, first = [len(np.load(file, "r")) for file in files], np.load(files[0], "r")
    shape = sum(counts), first.shape[1]
    whole = np.asarray(np.lib.format.open_memmap(folder / f"{name}.npy", "w+", first.dtype, shape))
    for file, rows in zip(files, np.split(whole, np.cumsum(counts[:-1], dtype=int)), strict=True):
        rows[:] = np.load(file)
    return whole, counts


def _renumber(tags: Ints, counts: Sequence[int], tracks: Sequence[int]) -> None:
    """Number the tracks in one sequence. Each part has `counts[k]` tags of `tracks[k]` tracks."""
    parts = np.split(tags, np.cumsum(counts[:-1], dtype=int))
    for first, own in zip(arrays.offsets_from_sizes(np.array(tracks)), parts, strict=False):
        own[:, 0] += first
