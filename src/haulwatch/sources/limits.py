"""The limits on one file, which lie well above real exports. `docs/your-data.md` lists them."""

from haulwatch.runtime.errors import InputError

MB = 2**20
LINE_BYTES = 1 * MB
COLUMNS = 1000
NESTING = 100
TITLE_ROWS = 100
SHEET_CELLS = 100_000_000
DOCUMENT_BYTES = 2048 * MB
"""The most that a JSON file, a GPX file or a workbook may unpack to, as it is held in memory."""
PACKING_RATIO = 200
PACKING_ALLOWANCE_BYTES = 64 * MB


def check_columns(count: int) -> None:
    if count > COLUMNS:
        raise InputError(f"has {count:,} columns; the limit is {COLUMNS:,}. Export fewer.")


def check_nesting(depth: int) -> None:
    if depth > NESTING:
        raise InputError(f"is nested more than {NESTING} levels deep, which is the limit.")


def check_packing(unpacked_bytes: int, packed_bytes: int) -> None:
    if unpacked_bytes > max(PACKING_ALLOWANCE_BYTES, PACKING_RATIO * packed_bytes):
        raise InputError(
            f"unpacks to more than {PACKING_RATIO} times its size, which is the limit. "
            "If it is a real export, unpack it or save it as CSV."
        )


def check_document(size_bytes: int) -> None:
    if size_bytes > DOCUMENT_BYTES:
        raise InputError(
            f"holds more than {DOCUMENT_BYTES // MB:,} MB, the limit for its format. "
            "Split it, or export CSV or Parquet."
        )


def long_line() -> InputError:
    return InputError(
        f"has a line of more than {LINE_BYTES // MB} MB, which is the limit. "
        "Is a quote left open, or is this not a table?"
    )


def empty_file() -> InputError:
    return InputError("is empty. Export it again, or leave it out.")
