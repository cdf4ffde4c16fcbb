"""The base of every section of `params.yaml`."""

from collections.abc import Iterable
from difflib import get_close_matches

from pydantic import BaseModel, ConfigDict


class Section(BaseModel):
    """Frozen settings. The docstring under a field becomes its comment in `params.yaml`."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", use_attribute_docstrings=True, allow_inf_nan=False
    )


def unknown_name(what: str, name: str, valid: Iterable[str]) -> str:
    nearest = get_close_matches(name, list(valid), n=1, cutoff=0)
    return f"unknown {what} '{name}'. Did you mean '{nearest[0]}'?"
