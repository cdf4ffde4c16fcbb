"""Read the date part of a time, in any usual spelling and with no guess at its order."""

import re
from collections.abc import Sequence
from datetime import date

from haulwatch.runtime.errors import InputError
from haulwatch.sources.vocabulary import DateOrder

ORDERS: tuple[DateOrder, ...] = ("dmy", "mdy", "ymd")
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
_MONTH = re.compile(rf"(?<![a-z])({'|'.join(_MONTHS)})[a-z]*")
_DOTTED = re.compile(r"\d\d?\. ?\d\d?\. ?\d{2,4}")


class DateReader:
    """Reads the dates of one sheet. Each date that it sees may rule out orders for the rest."""

    def __init__(self, order: DateOrder | None = None) -> None:
        self._given = order
        self._orders = [order] if order else list(ORDERS)

    def read(self, texts: Sequence[str]) -> list[date | None]:
        """A date such as 03/03/2026 is read, but does not settle the order for any other."""
        readings = {order: [_read_date(text, order) for text in texts] for order in ORDERS}
        if self._given:
            return readings[self._given]
        readable = [k for k in range(len(texts)) if any(dates[k] for dates in readings.values())]
        fitting = [order for order in self._orders if all(readings[order][k] for k in readable)]
        # Nobody writes the month first with dots.
        dotted = readable and all(_DOTTED.fullmatch(texts[k].strip()) for k in readable)
        if dotted and "dmy" in fitting:
            return readings["dmy"]
        if fitting and all(readings[order] == readings[fitting[0]] for order in fitting):
            self._orders = fitting
            return readings[fitting[0]]
        rivals = fitting or ORDERS[:2]
        telling = (k for k in readable if len({readings[order][k] for order in rivals}) > 1)
        example = texts[next(telling, readable[0])].strip()
        cause = (
            f"nothing settles whether {example!r} is {' or '.join(rivals)}"
            if fitting
            else f"its dates, such as {example!r}, mix {' and '.join(rivals)}"
        )
        raise InputError(f"{cause}. Name the order, as in --set input.date_order={rivals[0]}.")


def _read_date(text: str, order: DateOrder) -> date | None:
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


def _date(year: str, month: str, day: str) -> date | None:
    if len(year) not in (2, 4) or len(month) > 2 or len(day) > 2:
        return None
    try:
        return date(int(year if len(year) == 4 else f"20{year}"), int(month), int(day))
    except ValueError:
        return None
