"""A workspace keeps the context of its trips as a few indexes. Each revision adds one."""

import shutil

from haulwatch.detectors.context import Context
from haulwatch.workspace.incremental.draft import HIDDEN, Draft

INDEXES = HIDDEN / "indexes"
LARGEST_MERGE = 30_000_000
"""Indexes of more fixes than this stay apart, which bounds the time of the slowest update."""

Sizes = dict[str, int]
"""The number of fixes in each index by the name of its folder, the oldest index first."""


def open_all(sizes: Sizes, draft: Draft) -> Context:
    """Open the indexes as one context. It still has the versions of trips that were replaced."""
    return Context.open([draft.find(INDEXES / name) for name in sizes], holds_history=True)


def merge_newest(sizes: Sizes, draft: Draft) -> Sizes:
    """Merge the newest index with those before it that are no larger, so that there stay few."""
    *older, newest = sizes
    merging, size = [newest], sizes[newest]
    while older and sizes[older[-1]] <= size < LARGEST_MERGE:
        size += sizes[older[-1]]
        merging.insert(0, older.pop())
    if len(merging) > 1:
        folder = draft.staging / INDEXES
        Context.merge([draft.find(INDEXES / name) for name in merging], folder / "merged")
        shutil.rmtree(folder / newest)
        (folder / "merged").replace(folder / newest)
        draft.discard(INDEXES / name for name in merging)
    return {name: sizes[name] for name in older} | {newest: size}
