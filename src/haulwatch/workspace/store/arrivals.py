"""Which inbox files are new, known by their content, and what each of them replaces."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from haulwatch.params import Params
from haulwatch.readers.files import NOT_DATA
from haulwatch.workspace import layout
from haulwatch.workspace.store.batches import File, Kind, Store, Withdrawal
from haulwatch.workspace.store.inbox import Inbox, digest_of

SETTLED_ROWS = 1000
"""So many rows show a file's units and date order. A shorter beginning is read again."""
_FOLDERS: dict[Kind, Path] = {"gps": layout.GPS, "waybills": layout.WAYBILLS}


@dataclass(frozen=True)
class Arrival:
    file: File
    replaces: File | None
    """An earlier reading: of its beginning, or with other settings."""
    from_row: int = 0
    """The rows before this one are in the store already."""

    @property
    def withdrawals(self) -> list[Withdrawal]:
        sources = self.replaces.sources if self.replaces else []
        return [
            Withdrawal(kind=self.file.kind, source=source, from_row=self.from_row)
            for source in (sources[-1:] if self.from_row else sources)
        ]


def arrivals(inbox: Inbox, store: Store, params: Params, notes: list[str]) -> Iterator[Arrival]:
    """`notes` gets a line for each file that cannot be looked at."""
    tried = {(file.kind, file.sha256): file for file in store.files}
    usable = [file for file in store.files if not file.refusal]
    by_content = {(file.kind, file.sha256): file for file in usable}
    by_name = {file.name: file for file in usable}
    seen: set[tuple[Kind, str]] = set()
    for kind, folder in _FOLDERS.items():
        for path in inbox.files_in(folder):
            if path.suffix.lower() in NOT_DATA:
                continue
            try:
                key = kind, inbox.digest(path)
                settings = _settings(path, params)
                if key not in seen and (key not in tried or tried[key].settings != settings):
                    name, size = path.as_posix(), inbox.size(path)
                    file = File(name=name, kind=kind, sha256=key[1], size=size, settings=settings)
                    same = by_content.get(key)
                    yield Arrival(file, same) if same else _continuing(file, by_name.get(name))
                seen.add(key)
            except OSError as error:
                notes.append(f"{path.as_posix()} could not be opened: {error.strerror}.")


def _continuing(file: File, earlier: File | None) -> Arrival:
    """A file that has grown was being copied, or is appended to. Its last row may have been cut."""
    if not earlier or digest_of(Path(file.name), earlier.size) != earlier.sha256:
        return Arrival(file, None)
    goes_on = earlier.last_row >= SETTLED_ROWS and earlier.settings == file.settings
    return Arrival(file, earlier, earlier.last_row * goes_on)


def _settings(path: Path, params: Params) -> str:
    own = params.input.of(path.absolute()).model_dump_json(exclude={"sources"})
    return hashlib.sha256(f"{own}{params.validation.max_unusable_share}".encode()).hexdigest()[:12]
