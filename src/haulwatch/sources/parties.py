"""Read who a waybill names. Ids and phone numbers are masked here, so nothing later has them."""

import pandas as pd
import pyarrow as pa

from haulwatch.sources import texts
from haulwatch.sources.masking import MASK, mask_of, masked
from haulwatch.sources.source import Source
from haulwatch.sources.vocabulary import NOBODY, squash

PHONE_DIGITS = 10
"""In an address, a number with fewer digits may be a house number followed by a postal code."""
LONGEST_STAFF_NUMBER = 7
"""A driver's number with more letters and digits is masked whatever its form, as licences vary."""


def read_names(cells: pa.Array, column: str, source: Source) -> pd.Series:
    """Return each cell as it may be shown. A placeholder such as "unknown" becomes a blank."""
    given = pd.Series(texts.as_written(cells), dtype="str").str.normalize("NFKC")
    # A number that has lost its last digits would make different people look like one.
    is_rounded = given.str.contains(texts.ROUNDED)
    if is_rounded.any():
        source.note("file.rounded_ids", name=column, n=int(is_rounded.sum()))
    show = _shown_number if column == "driver_number" else masked
    names = (name for name in given[~is_rounded].dropna().unique() if squash(name) not in NOBODY)
    return given.map({name: show(" ".join(name.split())) for name in names}).astype("str")


def full_drivers(waybills: pd.DataFrame) -> pd.Series:
    """Return each driver's name followed by their number, which keeps namesakes apart."""
    name, number = waybills["driver"], waybills["driver_number"]
    return (name + " " + number).where(name != number).fillna(name).fillna(number)


def without_contacts(addresses: pd.Series) -> pd.Series:
    """Return the addresses with a mask for each phone number. Results quote them too."""
    shown = {text: masked(text, PHONE_DIGITS) for text in addresses.dropna().unique()}
    return addresses.map(shown).astype("str")


def _shown_number(number: str) -> str:
    shown = masked(number)
    is_long = sum(char.isascii() and char.isalnum() for char in number) > LONGEST_STAFF_NUMBER
    return mask_of(number) if is_long and not MASK.fullmatch(shown) else shown
