"""Decide which files in the inbox must be read, and which earlier reading each one replaces."""

import hashlib
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass

from haulwatch.params import Params
from haulwatch.sources.files import NOT_DATA
from haulwatch.workspace.store.batches import Store
from haulwatch.workspace.store.inbox import Inbox, digest_of
from haulwatch.workspace.store.records import KINDS, Kind, Reading, Withdrawal, path_label

SETTLED_ROWS = 1000
"""This many rows show a file's units and date order. A shorter beginning is read again."""

Identity = tuple[Kind, str, str]


@dataclass(frozen=True)
class Arrival:
    file: Reading
    replaces: Reading | None = None
    """An earlier reading of the same content, or of the beginning of a file that has grown."""
    is_twin: bool = False
    """Whether another new file has the same bytes. It is then read only if its name matters."""
    is_cut_short: bool = False
    """Whether it has shrunk and ends within a line. Its last row would pass for a correction."""

    @property
    def withdrawals(self) -> list[Withdrawal]:
        return self.replaces.withdrawals(self.file.first_row) if self.replaces else []


class KnownFiles:
    """The files that the store has seen, by content and by path.

    A file is known by its content. If it has no vehicle column, its name counts as well.
    """

    def __init__(self, store: Store) -> None:
        readings = store.readings
        self._named_by_path = {file.sha256 for file in readings if file.vehicle_from_path}
        self.last_attempt = {self.identity(file): file for file in readings}
        self.last_at_path = {file.name: file for file in readings if not file.withdrawn}
        standing = [file for file in readings if store.has_rows_of(file)]
        self.standing = {self.identity(file): file for file in standing}
        self.standing_at_path = {file.name: file for file in standing}
        self._unnamed = {file.sha256: file for file in standing if file.vehicle_from_path}

    def identity(self, file: Reading) -> Identity:
        label = file.path_label if file.sha256 in self._named_by_path else ""
        return file.kind, file.sha256, label

    def is_withdrawn(self, file: Reading) -> bool:
        attempt = self.last_attempt.get(self.identity(file))
        return attempt is not None and attempt.withdrawn

    def overwrites(self, file: Reading) -> bool:
        """Return whether other content was at this path last time, even if this is known too."""
        return self.last_at_path.get(file.name, file).sha256 != file.sha256

    def is_unread(self, file: Reading) -> bool:
        attempt = self.last_attempt.get(self.identity(file))
        return attempt is None or attempt.settings != file.settings

    def renamed_from(self, file: Reading, inbox: Inbox) -> Reading | None:
        """Return the reading of a file without a vehicle column, if this is it under a new name."""
        earlier = self._unnamed.get(file.sha256)
        if earlier is None or earlier.name in inbox.stats:
            return None
        # Renaming keeps the time of the last change, which another vehicle's export would not.
        return earlier if earlier.modified_ns in (None, file.modified_ns) else None


def describe(inbox: Inbox, params: Params) -> tuple[list[Reading], list[str]]:
    """Return the data files, the oldest first, and a note on each that could not be opened."""
    files, notes = [], []
    for kind in KINDS:
        for name in inbox.names_in(getattr(inbox.paths, kind)):
            path = inbox.paths.root / name
            if path.suffix.lower() in NOT_DATA:
                continue
            try:
                sha256 = inbox.digest(name)
            except OSError as error:
                notes.append(f"{name} could not be opened: {error.strerror}.")
                continue
            own = params.input.of(path).model_dump_json(exclude={"sources"})
            settings = f"{own}{params.validation.max_unusable_share}"
            file = Reading(
                name=name,
                kind=kind,
                sha256=sha256,
                size=inbox.stats[name][0],
                modified_ns=inbox.stats[name][1],
                settings=hashlib.sha256(settings.encode()).hexdigest()[:12],
                path_label=path_label(name),
            )
            files.append(file)
    return files, notes


def arrivals(
    files: list[Reading], inbox: Inbox, store: Store, readmitted: Collection[str] = ()
) -> Iterator[Arrival]:
    """Yield the `files` that must be read. Those in `readmitted` are, although once withdrawn."""
    known = KnownFiles(store)
    files = [file for file in files if file.name in readmitted or not known.is_withdrawn(file)]
    # Of several files with one content, the one that overwrites another is the one to read.
    urgent = {file.name for file in files if known.overwrites(file) or known.is_withdrawn(file)}
    labels_seen = {known.identity(f): {f.path_label} for f in files if f.name in urgent}
    for file in files:
        labels = labels_seen.setdefault(known.identity(file), set())
        is_new_content = known.identity(file) not in known.last_attempt
        if file.name in urgent or (known.is_unread(file) and not labels):
            yield _arrival(_with_ending(file, inbox), known, inbox)
        elif is_new_content and file.path_label not in labels:
            yield Arrival(_with_ending(file, inbox), is_twin=True)
        labels.add(file.path_label)


def _with_ending(file: Reading, inbox: Inbox) -> Reading:
    if not file.size or file.name.endswith(".gz"):
        return file
    with suppress(OSError), (inbox.paths.root / file.name).open("rb") as opened:
        opened.seek(file.size - 1)
        return file.model_copy(update={"ends_a_line": opened.read(1) == b"\n"})
    return file  # It has just been removed, which reading it will show.


def _arrival(file: Reading, known: KnownFiles, inbox: Inbox) -> Arrival:
    if same := known.standing.get(known.identity(file)) or known.renamed_from(file, inbox):
        return Arrival(file, same)
    if not (earlier := known.standing_at_path.get(file.name)):
        return Arrival(file)
    if digest_of(inbox.paths.root / file.name, earlier.size) != earlier.sha256:
        has_shrunk = 0 < file.size < earlier.size
        return Arrival(
            file, is_cut_short=has_shrunk and earlier.ends_a_line and not file.ends_a_line
        )
    # The file has grown, as when it was being copied. Its last row may have been cut short.
    goes_on = earlier.last_row >= SETTLED_ROWS and earlier.settings == file.settings
    first_row = earlier.last_row if goes_on else 0
    return Arrival(file.model_copy(update={"first_row": first_row}), earlier)
