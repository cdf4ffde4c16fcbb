"""The one error that users are meant to see."""


class InputError(ValueError):
    """A file, path or setting is at fault. The message gives place, value and remedy."""


def require_known_format(place: object, what: str, found: int, newest: int) -> None:
    if found > newest:
        raise InputError(
            f"{place}: the {what} has format {found}, and this Haulwatch reads up to {newest}. "
            "Upgrade Haulwatch."
        )
