"""Keep an erased vehicle from coming back with the files that are still in the inbox."""

import hashlib
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import datetime

import pandas as pd

from haulwatch.schema.messages import Message, Text
from haulwatch.workspace.store.records import KINDS, Batch

PLACEHOLDER = "[erased]"


@dataclass(frozen=True)
class ErasedVehicles:
    since: Mapping[str, datetime]
    """When each vehicle was erased, by the digest of its id."""

    def covers(self, vehicles: pd.Series, times: pd.Series) -> pd.Series:
        """Return which rows belong to an erased vehicle, and are not dated after its erasure."""
        covered = pd.Series(False, vehicles.index)
        for vehicle in vehicles.dropna().unique() if self.since else ():
            if erased_at := self.since.get(vehicle_digest(vehicle)):
                covered |= (vehicles == vehicle) & ~(times > erased_at)
        return covered


def vehicle_digest(vehicle: str) -> str:
    return hashlib.sha256(vehicle.encode()).hexdigest()


def as_words(ids: Collection[str]) -> str:
    """Return a regular expression that finds any of these ids, but not inside a longer one."""
    either = "|".join(map(re.escape, sorted(ids, key=len, reverse=True)))
    return rf"(?<![A-Za-z0-9])(?:{either})(?![A-Za-z0-9])"


def without_names(batch: Batch, vehicles: Collection[str]) -> Batch:
    """Return a batch's record without these ids, where they name a file that has no rows left."""
    if not vehicles:
        return batch
    batch, pattern = batch.model_copy(deep=True), re.compile(as_words(vehicles))
    sources = [source for kind in KINDS for source in batch.sources[kind]]
    for file in batch.files:
        if not any(source.rows and source.name.startswith(file.name) for source in sources):
            file.name = pattern.sub(PLACEHOLDER, file.name)
            file.refusal = file.refusal and pattern.sub(PLACEHOLDER, file.refusal)
    emptied = {source.name for source in sources if not source.rows}
    for outcome in batch.expectations:
        outcome.samples = [sample for sample in outcome.samples if sample.file not in emptied]
    for source in sources:
        if not source.rows:
            source.name = pattern.sub(PLACEHOLDER, source.name)
            source.notes = [_without(pattern, note) for note in source.notes]
            source.columns = {}
    return batch


def _without(names: re.Pattern[str], note: Text) -> Text:
    if isinstance(note, str):
        return names.sub(PLACEHOLDER, note)
    texts = {k: names.sub(PLACEHOLDER, v) for k, v in note.values.items() if isinstance(v, str)}
    return Message(note.id, **(note.values | texts))
