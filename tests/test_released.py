"""What the released format 1 wrote must open whole. `released/write.py` made the archive."""

import json
import tarfile
from pathlib import Path

import inboxes
import pandas as pd
import pytest
import yaml
from samples import drive
from workspaces import findings, quality, trips, update

import haulwatch
from haulwatch import InputError
from haulwatch.params import resolve
from haulwatch.report.tables import read_csv
from haulwatch.runtime import atomic
from haulwatch.workspace.dvc import dvc
from haulwatch.workspace.graph import STAGES
from haulwatch.workspace.paths import RELATIVE, Paths
from haulwatch.workspace.store import journal
from haulwatch.workspace.workspace import Workspace

ARCHIVE = Path(__file__).parent / "released" / "format-1.tar.xz"


@pytest.fixture
def released(tmp_path):
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path


def test_a_model_keeps_its_id_and_every_detector_scores_or_says_to_retrain(released):
    model = haulwatch.load(released / "demo" / "model")
    inbox = released / "workspace" / RELATIVE.inbox
    labels = read_csv(released / "demo" / "trips.csv").set_index("trip_id")
    scored = model.score(inbox / "gps", waybills=inbox / "waybills").trips.set_index("trip_id")
    assert set(scored["model"]) == set(labels["model"])
    assert scored["verdict"].to_dict() == labels["verdict"].to_dict()
    scores = list(labels.filter(like="score_"))
    assert len(scores) == 10
    judged = labels[scores].count().to_dict() | {"score_texture": 0}
    assert scored[scores].count().to_dict() == judged
    assert scored["note"].str.contains("texture: abstained, .* Train the model again").all()


def test_results_can_be_evaluated_and_replaced(released, command):
    demo, gps = released / "demo", released / "workspace" / RELATIVE.gps
    code, said = command("evaluate", demo, "--labels", demo / "fleet" / "labels.csv")
    assert (code, "40 of 40 trips are labelled" in said) == (0, True)
    assert command("score", gps, "--model", demo / "model", "--out", demo)[0] == 0


def test_a_workspace_opens_whole_and_goes_on(released):
    root = released / "workspace"
    before = read_csv(root / RELATIVE.results / "trips.csv").set_index("trip_id").sort_index()
    rows, announced, found = quality(root), inboxes.announced(root), findings(root)
    verdicts = journal.verdicts(Paths(root))
    stored = {name: (root / RELATIVE.store / name).read_bytes() for name in store_files(root)}
    assert (before["model"].nunique(), before["decision"].count()) == (2, 2)
    oldest = before["batch"].idxmin()
    # The score may differ, since some of the model's detectors have changed their methods.
    again = Workspace(root).reproduce(oldest, released / "again")
    assert again.results.trips["verdict"].item() == before.loc[oldest, "verdict"]
    assert store_files(root) == list(stored)

    Workspace(root).initialize()
    assert update(root) == []
    after = read_csv(root / RELATIVE.results / "trips.csv").set_index("trip_id").sort_index()
    same = ["vehicle_id", "start", "end", "fixes", "verdict", "decision", "model", "batch"]
    same += ["score", "score_texture", "note"]
    pd.testing.assert_frame_equal(after[same], before[same])
    assert set(found["finding_id"]) <= set(announced)
    shown = ["finding_id", "trip_id", "kind", "start", "end", "score", "reason"]
    pd.testing.assert_frame_equal(findings(root)[shown], found[shown])
    for name in ("rows_read", "rows_kept", "rows_set_aside"):
        assert quality(root)[name] == rows[name]
    pd.testing.assert_frame_equal(journal.verdicts(Paths(root)), verdicts)
    del stored["store.json"]
    assert stored == {name: (root / RELATIVE.store / name).read_bytes() for name in stored}
    assert json.loads((root / RELATIVE.register).read_bytes())["format_version"] == 2

    update(root, new=drive())
    assert len(trips(root)) == len(before) + 1
    assert Workspace(root).roll_back().serving == before.loc[oldest, "model"]


def test_a_file_that_was_lost_before_the_upgrade_is_noticed(released):
    root = released / "workspace"
    dvc(root, "add", "data/store")
    (lost := root / RELATIVE.journal / "000001" / "trips.csv").unlink()
    assert Workspace(root).update().restored == [Paths(root).name(lost)]
    assert list(yaml.safe_load((root / RELATIVE.graph).read_bytes())["stages"]) == list(STAGES)
    (root / RELATIVE.register).write_text('{"format_version": 3}')
    with pytest.raises(InputError, match="Upgrade Haulwatch"):
        update(root)


def store_files(root):
    return atomic.names(root / RELATIVE.store)


def test_parameters_of_format_1_keep_what_the_user_chose():
    old = {"motion": {"straightness": 140, "sure_score": 1.3, "dark_min": 20, "headroom": 2}}
    motion = resolve(old).motion
    assert (motion.ruled_min, motion.sure_score, motion.dark_min) == (28, None, 20)
    assert resolve({"motion": {"sure_score": 1.3}}).motion.sure_score == 1.3
