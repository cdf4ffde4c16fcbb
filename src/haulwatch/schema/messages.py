"""Something that Haulwatch has to say, kept as data until the report puts it into words."""

from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from pydantic import ConfigDict, PlainSerializer, SerializationInfo, TypeAdapter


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


def _dumped(text: Message | str, info: SerializationInfo) -> Message | str:
    return info.context(text) if info.context else text


Text = Annotated[Message | str, PlainSerializer(_dumped)]
"""A message, or finished text that is shown as it is, such as a note that format 1 stored.

A record that is dumped with a `Language` as its context has each of these in words.
"""

_JSON = ConfigDict(defer_build=True, ser_json_inf_nan="constants")
VALUES = TypeAdapter(Values, config=_JSON)
MESSAGES = TypeAdapter(list[Message], config=_JSON)
"""These two read and write the JSON in which a cell of a table holds values or messages."""
