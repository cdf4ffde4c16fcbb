"""Read cells that hold times: text in any usual spelling, epochs, packed digits and Excel dates."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from haulwatch.runtime.arrays import Array, Bools, Floats
from haulwatch.sources.dates import DateReader
from haulwatch.sources.numbers import plain_numbers
from haulwatch.sources.texts import blanked, groups

MICROSECONDS = "datetime64[us]"
EARLIEST, LATEST = np.datetime64("1990"), np.datetime64("2100")
EXCEL_DAY_OF_1970 = 25569
EXCEL_DAYS = 30_000, 80_000
"""A number in this range is a date as Excel counts it."""

_CLOCK = (
    r"^(?P<before>.*?)(?P<h>\d{1,2})[:时点](?P<m>\d{1,2})"
    r"(?:[:分](?P<s>\d{1,2}(?:\.\d+)?))?[分秒]?(?P<after>.*)$"
)
_OFFSET = re.compile(r"(?:^|\s)(?:z|utc|gmt|(?:utc|gmt)?\s*([+-])(\d\d?):?(\d\d)?)(?![\w:+-])")
_HALF_DAY = re.compile(r"(?<![a-z])([ap])\.?\s?m\b\.?|([上下])午")
_HOURS_ADDED = {"a": 0, "p": 12, "上": 0, "下": 12}
_REWRITES = (
    (r"^((?:19|20)\d\d[01]\d[0-3]\d)[T _]?(\d\d)(\d\d)(\d\d)\.?(\d*)", r"\1 \2:\3:\4.\5"),
    (r"^(20(?:1[3-9]|[2-9]\d)[01]\d[0-3]\d)(\d\d)(\d\d)$", r"\1 \2:\3"),
    (r"^(\d\d[01]\d[0-3]\d)(\d\d)(\d\d)(\d\d)$", r"20\1 \2:\3:\4"),  # JT/T 808
    (r"([ T])(\d\d?)[.-](\d\d)[.-](\d\d)$", r"\1\2:\3:\4"),
    (r"(:\d\d:\d\d)[,:](\d)", r"\1.\2"),
    (r"(:\d\d)\.($|\D)", r"\1\2"),
)
"""These bring packed digits and unusual separators into the form `date hh:mm:ss.fff`."""


@dataclass(frozen=True)
class Times:
    values: Array
    """A value is UTC where `zoned` is set, and otherwise local time. It is NaT if unreadable."""
    zoned: Bools


def read_times(cells: pa.Array, dates: DateReader) -> Times:
    times = _read_iso(cells) or _read_any(blanked(cells), dates)
    plausible = (times.values >= EARLIEST) & (times.values < LATEST)
    return Times(np.where(plausible, times.values, np.datetime64("NaT")), times.zoned)


def join(days: pa.Array, clocks: pa.Array) -> pa.Array:
    """Join a column of dates and one of times of day. A time with its own date is left alone."""
    days = pc.replace_substring_regex(blanked(days), r"[ T]0?0:00(:00(\.0+)?)?$", "")
    # Loggers write YYMMDD and NMEA writes DDMMYY, so six digits need an order like any other date.
    days = pc.replace_substring_regex(days, r"^(\d\d)(\d\d)(\d\d)$", r"\1/\2/\3")
    clocks = blanked(clocks)
    fraction = plain_numbers(clocks)
    if not (fraction >= 1).any():  # Excel stores a time of day as a fraction of a day.
        in_day = pa.array(_from_numbers(fraction + 2 * EXCEL_DAY_OF_1970).values, from_pandas=True)
        clocks = pc.coalesce(in_day.cast(pa.time64("us")).cast(pa.string()), clocks)
    # HHMMSS may have lost its leading zeros, and NMEA adds a fraction of a second.
    padded = pc.replace_substring_regex(clocks, r"^(\d{1,6}|\d{6}\.\d+)$", r"00000\1")
    clocks = pc.replace_substring_regex(padded, r"^0*(\d\d)(\d\d)(\d\d(\.\d+)?)$", r"\1:\2:\3")
    serial = pa.array(_from_numbers(plain_numbers(days)).values, from_pandas=True)
    days = pc.coalesce(serial.cast(pa.date32(), safe=False).cast(pa.string()), days)
    alone = pc.match_substring_regex(clocks, r"^\D{0,3}\d{1,2}[:时点]")
    return pc.if_else(alone, pc.binary_join_element_wise(days, clocks, " "), clocks)


def offset_s(text: str) -> float:
    """Return the offset from UTC that a text such as `Z`, `+08:00` or `GMT-5` states, or NaN."""
    found = _OFFSET.search(text.lower())
    if not found:
        return np.nan
    sign, hours, minutes = found.groups("0")
    return (int(hours) * 3600 + int(minutes) * 60) * (-1 if sign == "-" else 1)


def _read_iso(cells: pa.Array) -> Times | None:
    """Read a column of timestamps, or one that is ISO 8601 throughout. This is the quick way."""
    if pa.types.is_string(cells.type):
        zoned = bool(re.search(r":.*[Z+-]", str(cells.drop_null()[:1].to_pylist())))
        try:
            cells = cells.cast(pa.timestamp("ns", "UTC" if zoned else None))
        except pa.ArrowInvalid:
            return None
    if not pa.types.is_timestamp(cells.type):
        return None
    values = cells.to_numpy(zero_copy_only=False).astype(MICROSECONDS)
    return Times(values, np.full(len(cells), cells.type.tz is not None))


def _read_any(text: pa.Array, dates: DateReader) -> Times:
    """Read each distinct text once, as a number if it is one and otherwise as a spelled time."""
    encoded = text.fill_null("").dictionary_encode()
    text = encoded.dictionary
    numbers = plain_numbers(pc.replace_substring(text, ",", "."))
    times = _from_numbers(numbers)
    rest = np.flatnonzero(np.isnat(times.values))
    # A float column writes packed digits with an exponent, or with a decimal.
    whole = pa.array(numbers[rest], from_pandas=True).cast(pa.int64(), safe=False).cast(pa.string())
    spelled = _from_text(pc.if_else(numbers[rest] < 1e15, whole, text.take(rest)), dates)
    times.values[rest], times.zoned[rest] = spelled.values, spelled.zoned
    index = encoded.indices.to_numpy()
    return Times(times.values[index], times.zoned[index])


def _from_numbers(numbers: Floats) -> Times:
    """Read Excel dates and epochs in any unit. Their ranges, and that of packed digits, differ."""
    epoch_us = np.full(len(numbers), np.nan)
    for per_second in (1, 1e3, 1e6, 1e9):
        fits = (numbers >= 1e9 * per_second) & (numbers < 4.1e9 * per_second)
        epoch_us[fits] = numbers[fits] * (1e6 / per_second)
    zoned = ~np.isnan(epoch_us)
    excel = (numbers > EXCEL_DAYS[0]) & (numbers < EXCEL_DAYS[1])
    # Serials are saved with few digits, so anything finer than a second is rounding error.
    epoch_us[excel] = np.round((numbers[excel] - EXCEL_DAY_OF_1970) * 86400) * 1e6
    return Times(np.round(epoch_us).astype(MICROSECONDS), zoned)


def _from_text(text: pa.Array, dates: DateReader) -> Times:
    """Take out the time of day. The rest has few distinct values, which are read one by one."""
    for pattern, replacement in _REWRITES:
        text = pc.replace_substring_regex(text, pattern, replacement)
    has_clock = pc.match_substring_regex(text, r"\d[:时点]\d")
    text = pc.if_else(has_clock, text, pc.binary_join_element_wise(text, "0:00", " "))
    before, *clock, after = groups(text, _CLOCK)
    hour, minute, second = map(plain_numbers, clock)
    encoded = pc.binary_join_element_wise(before, after, "\n").fill_null("\n").dictionary_encode()
    if not len(encoded):
        return Times(np.empty(0, MICROSECONDS), np.empty(0, bool))

    days, halves, offsets = zip(*map(_surroundings, encoded.dictionary.to_pylist()), strict=True)
    index = encoded.indices.to_numpy()
    day = np.array(dates.read(days), "datetime64[D]")[index]
    half, offset = np.array(halves)[index], np.array(offsets)[index]
    hour = np.where(np.isnan(half) | (hour > 12), hour, hour % 12 + half)
    second = np.nan_to_num(second)
    is_valid = (hour <= 24) & (minute < 60) & (second < 61)
    clock_s = np.where(is_valid, hour * 3600 + minute * 60 + second, np.nan)
    since_midnight_us = np.floor((clock_s - np.nan_to_num(offset)) * 1e6 + 1e-3)
    return Times(day + since_midnight_us.astype("timedelta64[us]"), ~np.isnan(offset))


def _surroundings(text: str) -> tuple[str, float, float]:
    """Return the date, the hours that AM or PM adds, and the offset. What is not stated is NaN."""
    text = text[:100].lower()
    half = _HALF_DAY.search(text)
    before, _, after = _HALF_DAY.sub(" ", text).partition("\n")
    after = re.sub(r"[(\[].*", "", after)
    date = f"{before.strip(' t,')} {_OFFSET.sub(' ', after)}"
    return date, _HOURS_ADDED[half[1] or half[2]] if half else np.nan, offset_s(after)
