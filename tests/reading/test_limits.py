import gzip

import pytest
import xlsxwriter
from samples import B_CSV, read, write

from haulwatch import InputError

ENTITIES = '<!DOCTYPE gpx [<!ENTITY a "ha"><!ENTITY b "&a;&a;">]><gpx><name>&b;</name></gpx>'
PAST_A_LIMIT = {
    "first-line.csv": ("x" * 3_000_000, "line of more than 1 MB"),
    "later-line.csv": (B_CSV + "x" * 3_000_000, "line of more than 1 MB"),
    "line.jsonl": ('{"a": 1}\n' + "1" * 2_000_000, "line of more than 1 MB"),
    "wide.csv": (B_CSV.replace("\n", ",x" * 2000 + "\n"), "the limit is 1,000"),
    "deep.json": ("[" * 100_000, "nested more than 100"),
    "deep.gpx": ("<a>" * 100_000, "nested more than 100"),
    "entities.gpx": (ENTITIES, "Entities are not expanded"),
}


@pytest.mark.parametrize("name", PAST_A_LIMIT)
def test_text_past_a_limit(tmp_path, name):
    text, cause = PAST_A_LIMIT[name]
    with pytest.raises(InputError, match=cause):
        read(write(tmp_path / name, text))


def test_unpacked_size(tmp_path):
    (tmp_path / "t.csv.gz").write_bytes(
        gzip.compress(B_CSV.encode()) + gzip.compress(b"\n" * 2**20) * 1000
    )
    with pytest.raises(InputError, match="unpacks to more than 200 times"):
        read(tmp_path / "t.csv.gz")


def test_a_stray_cell_in_the_far_corner_of_a_sheet(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        tab = book.add_worksheet()
        tab.write("A1", "time")
        tab.write("ZZ1000000", 1)
    with pytest.raises(InputError, match="stray cell"):
        read(tmp_path / "t.xlsx")
