"""Select rows of many columns lazily, so that a column is copied only when it is used."""

from collections.abc import Iterator, Mapping

from haulwatch.runtime.arrays import Array, Ints


class Picked(Mapping[str, Array]):
    def __init__(
        self, source: Mapping[str, Array], rows: Ints, own: Mapping[str, Array] | None = None
    ) -> None:
        """The `own` columns hold only the selected rows, and replace those of the source."""
        self._source, self._rows, self._own = source, rows, dict(own or {})
        self._copied: dict[str, Array] = {}

    def __getitem__(self, name: str) -> Array:
        if name in self._own:
            return self._own[name]
        if name not in self._copied:
            self._copied[name] = self._source[name].take(self._rows)
        return self._copied[name]

    def __iter__(self) -> Iterator[str]:
        return iter(dict.fromkeys([*self._source, *self._own]))

    def __len__(self) -> int:
        return len({*self._source, *self._own})

    def __reduce__(self) -> tuple[object, ...]:
        return dict, (dict(self),)


def picked(columns: Mapping[str, Array], rows: Ints) -> Picked:
    """Select rows. A selection of a selection points to the original, to avoid a copy."""
    if not isinstance(columns, Picked):
        return Picked(columns, rows)
    own = {name: values[rows] for name, values in columns._own.items()}
    return Picked(columns._source, columns._rows[rows], own)


def overlaid(columns: Mapping[str, Array], more: Mapping[str, Array]) -> Mapping[str, Array]:
    if not isinstance(columns, Picked):
        return {**columns, **more}
    return Picked(columns._source, columns._rows, {**columns._own, **more})
