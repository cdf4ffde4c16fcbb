"""Hide national ids and phone numbers, in a way that still tells two of them apart.

A number becomes stars, its last four characters and a tag, as in `****5678-kqzmtbwa`. The tag is a
hash of the whole number, so one number has the same mask in every file and on every machine.
"""

import hashlib
import re
import unicodedata
from string import ascii_lowercase

TAG_LETTERS = 8
"""Among a million numbers, this leaves a chance under 1 in 1,000 that any two share a mask."""
MASK = re.compile(rf"\*{{4}}[0-9A-Z]{{4}}-[a-z]{{{TAG_LETTERS}}}")
MIN_DIGITS = 7
"""The shortest phone numbers have this many digits, and so do nearly all national ids."""

_GROUP = r"(?:(?<![A-Za-z])[A-Z]{1,6})?\d[A-Za-z\d]*"
_NUMBER = re.compile(
    rf"{MASK.pattern}"
    r"|(?P<lettered>(?i:[A-Z]{5}\d{4}[A-Z]|[A-Z]{2}(?: ?\d\d){3} ?[A-D])(?![A-Za-z0-9]))"
    rf"|(?:\+ ?|\((?=\d+\).))?{_GROUP}(?:[\s.,/_()\-\u2010-\u2015]{{1,3}}\d[A-Za-z\d]*)*"
)
"""It finds a mask, an Indian or British tax id, which has few digits, or groups of digits."""
_DATE = re.compile(r"(\d{4}([-/.]\d\d?){2}|(\d\d?[-/.]){2}\d{4})([ T]\d\d?:.*)?")


def masked(text: str, min_digits: int = MIN_DIGITS) -> str:
    """Return the text with a mask in place of everything that may be an id or a phone number."""

    def masked_if_long(found: re.Match[str]) -> str:
        is_long = sum(map(str.isdigit, found[0])) >= min_digits
        return mask_of(found[0]) if is_long or found["lettered"] else found[0]

    return _NUMBER.sub(masked_if_long, text)


def quotable(cell: str) -> str:
    """Return a cell of any column as a message may quote it. A date stays readable."""
    return cell if _DATE.fullmatch(cell) else masked(cell)


def mask_of(number: str) -> str:
    """Return the mask of one number. Its case, its spaces and its punctuation do not matter."""
    plain = re.sub("[^0-9A-Z]", "", "".join(str(unicodedata.digit(c, c)) for c in number).upper())
    value, tag = int.from_bytes(hashlib.sha256(plain.encode()).digest()), ""
    for _ in range(TAG_LETTERS):
        value, letter = divmod(value, len(ascii_lowercase))
        tag += ascii_lowercase[letter]
    return f"****{plain[-4:]}-{tag}"
