"""Write the archive of a released format, from simulated data. Run it with that release installed.

    python tests/released/write.py tests/released/format-1.tar.xz

The archive holds a model, results, a `labels.csv` and a workspace that has had updates, a file
that grew, decisions and two models. `format-1.tar.xz` was written by commit 42a0aba.
"""

import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import pandas as pd

NETWORKS = {
    "bilstm_svdd": {"hidden": 4},
    "grid_rnn": {"width": 4, "cell_m": 500},
    "mutation_lstm": {"hidden": 4},
    "sdae_sparse": {"widths": [8, 4], "words": [20, 20], "atoms": 20},
    "texture": {"hidden": 4},
}
NOBODY = {"uid": 0, "gid": 0, "uname": "", "gname": ""}
FLEET = {"vehicles": 4, "trips_per_vehicle": 10, "depot_pairs": 1, "step_s": 60}
PARAMS = {
    "simulation": FLEET | {"anomalous_share": 0.2},
    **{name: {"max_epochs": 3} | sizes for name, sizes in NETWORKS.items()},
}


def haulwatch(folder, *arguments):
    subprocess.run([sys.executable, "-m", "haulwatch", *arguments], cwd=folder, check=True)


def write(folder):
    workspace = folder / "workspace"
    inbox = workspace / "data" / "inbox"
    workspace.mkdir()
    (workspace / "params.yaml").write_text(str(PARAMS))
    haulwatch(workspace, "init", ".", "--no-git")
    haulwatch(folder, "demo", "--out", "demo", "--params", "workspace/params.yaml")
    fleet = folder / "demo" / "fleet"
    fixes = pd.concat(map(pd.read_csv, sorted((fleet / "gps").iterdir()))).sort_values("time")
    early, late = fixes[: len(fixes) * 9 // 20], fixes[len(fixes) * 9 // 20 :]

    shutil.copy(fleet / "waybills.csv", inbox / "waybills")
    early[:-200].to_csv(inbox / "gps" / "early.csv", index=False)
    haulwatch(workspace, "update")
    early.to_csv(inbox / "gps" / "early.csv", index=False)
    haulwatch(workspace, "update")

    trips = pd.read_csv(workspace / "data" / "results" / "trips.csv")
    decided = trips.loc[trips["verdict"] == "suspicious", ["trip_id", "vehicle_id", "start", "end"]]
    decided.head(2).assign(label=[1, 0], note="checked").to_csv(inbox / "labels.csv", index=False)
    late[:-900].to_csv(inbox / "gps" / "late.csv", index=False)
    haulwatch(workspace, "retrain")
    late[-900:].to_csv(inbox / "gps" / "last.csv", index=False)
    haulwatch(workspace, "update")


def is_kept(name):
    """DVC's cache and the stages' outputs can be made again, and the launcher is a local link."""
    parts = Path(name).parts
    if parts[:2] == ("workspace", "data") and len(parts) > 2:
        return "." in parts[2] or parts[2] in ("inbox", "store", "results")
    if parts[0] == "demo" and parts[-1] in ("fixes.parquet", "report.html", "gps"):
        return False
    return not {"cache", "tmp", ".bin", "evaluation", "dvc.lock"} & set(parts)


def anonymous(member):
    return member.replace(**NOBODY, deep=False) if is_kept(member.name) else None


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name, tarfile.open(sys.argv[1], "w:xz", preset=9) as tar:
        write(Path(name))
        for part in ("demo", "workspace"):
            tar.add(Path(name) / part, part, filter=anonymous)
