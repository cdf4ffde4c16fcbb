"""Something that Haulwatch has to say, kept as data until the report puts it into words."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import ConfigDict, TypeAdapter


@dataclass(init=False)
class Message:
    """The id of a sentence in `report/catalogues/`, and the values that fill it in.

    A value is a number, a user's text, another message or a list of messages.
    """

    id: str
    values: "Values"

    def __init__(self, id: str, /, **values: Any) -> None:
        self.id = id
        self.values = {
            name: value.item() if isinstance(value, np.generic) else value
            for name, value in values.items()
        }

    def __hash__(self) -> int:
        return hash(self.id)


Values = dict[str, int | float | str | Message | list[Message]]

_JSON = ConfigDict(defer_build=True, ser_json_inf_nan="constants")
VALUES = TypeAdapter(Values, config=_JSON)
MESSAGES = TypeAdapter(list[Message], config=_JSON)
"""These two read and write the JSON in which a cell of a table holds values or messages."""
