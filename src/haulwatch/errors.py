"""The one error that users are meant to see."""


class InputError(ValueError):
    """A file, path or setting is at fault. The message gives place, value and remedy."""
