"""The record of how one file, or one sheet of it, was read."""

from collections.abc import Sequence

import pandas as pd
from pydantic import BaseModel

from haulwatch.runtime.errors import InputError
from haulwatch.schema.messages import Message, Text


class Source(BaseModel):
    name: str
    rows: int = 0
    columns: dict[str, str] = {}
    """The header under which each field was found."""
    notes: list[Text] = []
    """The notes say what was assumed, converted or left unread."""
    vehicle_from_path: bool = False
    """Whether the vehicle's id came from the file's name or its folders, and not its content."""
    zoned_example: str | None = None
    """A time that states its zone, if any does."""
    zoneless_example: str | None = None
    """A time that was taken as UTC for want of a zone, if any was."""

    def note(self, message_id: str, /, **values: object) -> None:
        if (message := Message(message_id, **values)) not in self.notes:
            self.notes.append(message)


def refuse_first(rows: pd.DataFrame, sources: Sequence[Source], cause: str) -> None:
    """Raise an error for the first of these rows, if there is one. `cause` can quote its cells."""
    if len(rows):
        first = rows.iloc[0]
        place = f"{sources[first['source']].name}: row {first['row']}"
        raise InputError(f"{place}: {cause.format_map(first)}")


def check_zones(sources: Sequence[Source]) -> None:
    """Zoneless times may stand for UTC only if there is nothing for them to disagree with."""
    zoned = next((source for source in sources if source.zoned_example), None)
    zoneless = next((source for source in sources if source.zoneless_example), None)
    if zoned and zoneless:
        raise InputError(
            f"{zoneless.name}: times such as {zoneless.zoneless_example!r} have no zone, but "
            f"{zoned.name} has times in a known zone, such as {zoned.zoned_example!r}. "
            "Name the zone of the first with --timezone, as in --timezone Asia/Shanghai."
        )
