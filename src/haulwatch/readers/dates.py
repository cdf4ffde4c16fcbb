"""The date part of a time, in any usual spelling and with no guess at the order."""

import re
from collections.abc import Sequence
from datetime import date

from haulwatch.errors import InputError
from haulwatch.readers.settings import DateOrder

ORDERS: tuple[DateOrder, ...] = ("dmy", "mdy", "ymd")
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
_MONTH = re.compile(rf"(?<![a-z])({'|'.join(_MONTHS)})[a-z]*")
_DOTTED = re.compile(r"\d\d?\. ?\d\d?\. ?\d{2,4}")


def read_date(text: str, order: DateOrder) -> date | None:
    """`order` matters only where the text itself does not show it."""
    numbers = re.findall(r"\d+", text)
    if name := _MONTH.search(text.lower()):
        if len(numbers) != 2:
            return None
        day, year = reversed(numbers) if len(numbers[0]) == 4 else numbers
        return _date(year, str(_MONTHS.index(name[1]) + 1), day)
    if len(numbers) == 1 and len(numbers[0]) == 8:
        return _date(numbers[0][:4], numbers[0][4:6], numbers[0][6:])
    if len(numbers) != 3:
        return None
    part = dict(zip("ymd" if len(numbers[0]) == 4 or "年" in text else order, numbers, strict=True))
    return _date(part["y"], part["m"], part["d"])


def settle_order(texts: Sequence[str]) -> DateOrder | None:
    """The one order that fits all the dates. None if they need no order."""
    readings = {order: [read_date(text, order) for text in texts] for order in ORDERS}
    readable = [k for k in range(len(texts)) if any(dates[k] for dates in readings.values())]
    fitting = [order for order in ORDERS if all(readings[order][k] for k in readable)]
    if len(fitting) == len(ORDERS) and all(readings[o] == readings["dmy"] for o in ORDERS):
        return None
    # Nobody writes the month first with dots.
    if "dmy" in fitting and all(_DOTTED.fullmatch(texts[k].strip()) for k in readable):
        return "dmy"
    if fitting and all(readings[order] == readings[fitting[0]] for order in fitting):
        return fitting[0]
    rivals = fitting or ORDERS[:2]
    example = next(texts[k] for k in readable if len({readings[o][k] for o in rivals}) > 1).strip()
    cause = (
        f"nothing settles whether {example!r} is"
        if fitting
        else f"its dates, such as {example!r}, mix"
    )
    raise InputError(
        f"{cause} {(' or ' if fitting else ' and ').join(rivals)}. "
        f"Name the order, as in --set input.date_order={rivals[0]}."
    )


def _date(year: str, month: str, day: str) -> date | None:
    if len(year) not in (2, 4) or len(month) > 2 or len(day) > 2:
        return None
    try:
        return date(int(year) + 2000 * (len(year) == 2), int(month), int(day))
    except ValueError:
        return None
