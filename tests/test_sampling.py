"""What a model learns from a history that is larger than its sample."""

import pandas as pd
import pytest
from samples import at, drive, north

import haulwatch
from haulwatch.detectors.registry import DETECTORS
from haulwatch.params import resolve
from haulwatch.pipeline import partitions
from haulwatch.pipeline.folders import Storage
from haulwatch.pipeline.preparing import prepare_files
from haulwatch.pipeline.sampling import OUTLINE_FIXES, draw
from haulwatch.sources.labels import read_labels

ROUTES_ONLY = {name: {"enabled": name in ("dtw_lof", "corridor")} for name in DETECTORS}


def lanes(*sizes):
    """So many trips of 31 fixes on each of some lanes, a degree apart."""
    return pd.concat(
        north((30, 1), vehicle=f"T{lane}-{k}", trip_id=f"{lane}-{k}", lon=114 + lane + k / 1e5)
        for lane, size in enumerate(sizes)
        for k in range(size)
    )


def drawn(fixes, labels=None, **training):
    params = resolve({"training": {"max_fixes": 1} | training})
    with Storage() as storage:
        prepared, _ = prepare_files(fixes, None, storage, params)
        found, history = draw(prepared.store, labels, params)
    return history.with_table(lane=found.assign(history.table))


@pytest.mark.parametrize(
    ("most", "sizes"), [(100, [20, 20, 12]), (45, [15, 15, 12]), (19, [10, 10])]
)
def test_lanes_share_the_outlines_and_the_busiest_come_first(most, sizes):
    table = drawn(lanes(40, 30, 12), lane_trips=20, max_outlines=most).table
    assert table["trip_id"].str[0].value_counts().sort_index().tolist() == sizes
    assert (~table["outline"]).sum() == 1


def test_labelled_trips_are_always_drawn():
    wanted = [f"0-{k}" for k in range(15)]
    labels = read_labels(pd.DataFrame({"trip_id": wanted, "label": 1}), resolve().input)
    assert set(drawn(lanes(60), labels, lane_trips=10).table["trip_id"]) >= set(wanted)


def test_an_outline_keeps_the_length_the_ends_and_the_silence():
    fixes = drive(step_s=2).drop(range(600, 900))
    history = drawn(pd.concat(fixes.assign(vehicle_id=f"T{k}") for k in range(10)))
    whole, outline, *_ = history.each()
    assert OUTLINE_FIXES / 2 < outline.sizes[0] < OUTLINE_FIXES + 5 < whole.sizes[0]
    assert outline["step_m"][1:].sum() == pytest.approx(whole["step_m"][1:].sum())
    assert outline["time_s"][[0, -1]].tolist() == whole["time_s"][[0, -1]].tolist()
    (silence,) = outline["unobserved"][1:].nonzero()[0]
    assert outline["time_s"][silence + 1] - outline["time_s"][silence] == 602


def test_a_detour_is_found_on_a_lane_that_the_sample_lacks():
    model = haulwatch.train(lanes(15, 15), params=ROUTES_ONLY | {"training": {"max_fixes": 1}})
    new = lanes(2, 2).assign(time=lambda fixes: fixes["time"] + (at(1440) - at(0)))
    new.loc[new["trip_id"].str.endswith("1"), "lon"] += [*[0] * 10, *[0.01] * 11, *[0] * 10] * 2
    assert sorted(model.score(new).findings["trip_id"]) == ["0-1", "1-1"]


def test_a_tracker_that_is_always_wrong_is_excused_though_the_sample_lacks_it():
    fixes = pd.concat(drive(k, f"T{k % 3}", at(200 * k)) for k in range(15))
    fixes["heading_deg"] = (fixes["heading_deg"] + 90 * (fixes["vehicle_id"] != "T0")) % 360
    only_motion = {name: {"enabled": name == "motion"} for name in DETECTORS}
    model = haulwatch.train(fixes, params=only_motion | {"training": {"max_fixes": 1}})
    new = pd.concat(drive(20 + k, f"T{k}", at(9000), minutes=30) for k in range(3))
    new["heading_deg"] = (new["heading_deg"] + 90) % 360
    assert model.score(new).findings["vehicle_id"].tolist() == ["T0"]


def test_a_copy_of_any_trip_of_the_history_is_found(tmp_path, monkeypatch):
    monkeypatch.setattr(partitions, "PARTITION_ROWS", 400)
    history = pd.concat(drive(k, f"T{k}", at(200 * k)) for k in range(8))
    only_copies = {name: {"enabled": name == "copies"} for name in DETECTORS}
    trained = haulwatch.train(history, params=only_copies | {"training": {"max_fixes": 1}})
    assert trained.manifest.trips < 8
    trained.save(tmp_path / "model")
    # The copies are dated earlier, so only the model can know that they are not the originals.
    copies = pd.concat(drive(k, f"C{k}", at(200 * k - 9000)) for k in range(8))
    for model in (trained, haulwatch.load(tmp_path / "model")):
        findings = model.score(pd.concat([history[: len(history) // 2], copies])).findings
        originals = findings["reason"].str.extract(r"Repeats trip (T\d)", expand=False)
        pairs = sorted(zip(findings["vehicle_id"], originals, strict=True))
        assert pairs == [(f"C{k}", f"T{k}") for k in range(8)]

    # A workspace keeps only the newest tracks in a model, but still knows which trips came first.
    kept = trained.without_old_tracks()
    assert kept.score(copies).findings["vehicle_id"].tolist() == ["C7"]
    both = kept.score(pd.concat([history, copies])).findings["vehicle_id"]
    assert sorted(both) == [f"C{k}" for k in range(8)]
