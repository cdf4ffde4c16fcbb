import pytest
from samples import at, b, trips_of, write

from haulwatch import InputError
from haulwatch.sources.labels import read_labels
from haulwatch.sources.settings import InputParams
from haulwatch.tracks.labels import attach


def labels(tmp_path, text, encoding="utf-8"):
    return read_labels([write(tmp_path / "labels.csv", text, encoding)], InputParams())


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("trip_id,label\n007,1\n'=7,0\n", "utf-8"),
        ("Decisions\n\nTRIP ID ; Label ;note\n007;TRUE;x\n;;\n=7;no;\n8;;later\n", "utf-16"),
        ("trip_id,label\n007,1\n=7,0\nTotal,1\nGrand total:,12\n合计,1\n", "utf-8"),
        ("行程编号\t是否异常\n007\t是\n=7\t否\n007\t1,0\n", "gbk"),
    ],
)
def test_labels_as_people_save_them(tmp_path, text, encoding):
    assert labels(tmp_path, text, encoding).set_index("trip_id")["label"].to_dict() == {
        "007": 1,
        "=7": 0,
    }


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("a,maybe", "row 2: label is 'maybe'"),
        ("a,1\na,0", "row 3: .* both 0 and 1"),
        (",1", "trip_id is blank"),
    ],
)
def test_bad_labels(tmp_path, rows, cause):
    with pytest.raises(InputError, match=cause):
        labels(tmp_path, f"trip_id,label\n{rows}")


def test_a_label_follows_its_trip_by_vehicle_and_time(tmp_path):
    rows = (
        f"trip_id,label,vehicle_id,start,end\nold,1,T1,{at(1)},{at(9)}\nother,0,T2,{at(1)},{at(9)}"
    )
    assert attach(trips_of(b()), labels(tmp_path, rows))["label"].tolist() == [1]
