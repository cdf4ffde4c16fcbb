"""The wheel holds every source file and no development dependency, and it runs on its own."""

import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
PACKAGES = {"src/haulwatch": "haulwatch", "flows": "haulwatch/flows"}
FIXES = "time,lat,lon\n" + "".join(f"2026-03-02 08:0{k},30.0{k},114\n" for k in range(5))


def built(work):
    """From a copy, so that nothing left by an earlier build gets in."""
    caches = shutil.ignore_patterns("__pycache__", "*.egg-info")
    for name in PACKAGES:
        shutil.copytree(ROOT / name, work / "source" / name, ignore=caches)
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, work / "source")
    pip = [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", work]
    subprocess.run([*pip, work / "source"], check=True)
    return next(work.glob("*.whl"))


def main(work):
    with zipfile.ZipFile(built(work)) as wheel:
        wheel.extractall(work / "site")
    for source, installed in PACKAGES.items():
        for file in (work / "source" / source).rglob("*.*"):
            assert (work / "site" / installed / file.relative_to(work / "source" / source)).exists()
    metadata = next(work.glob("site/*.dist-info/METADATA")).read_text("utf-8").splitlines()
    needed = " ".join(m for m in metadata if m.startswith("Requires-Dist") and "extra" not in m)
    assert not any(name in needed for name in ("pytest", "playwright", "dask", "movingpandas"))

    def run(*arguments):
        environment = os.environ | {"PYTHONPATH": str(work / "site"), "LC_ALL": "C"}
        return subprocess.check_output([sys.executable, *arguments], cwd=work, env=environment)

    where = run("-c", "import haulwatch.flows.serving as module; print(module.__file__)")
    assert where.startswith(bytes(work / "site"))
    run("-m", "haulwatch", "init", "fleet")
    (work / "fleet/params.yaml").write_text("report: {language: zh}", "utf-8")
    (work / "fleet/data/inbox/gps/车.csv").write_text(FIXES, "utf-8")
    run("-m", "haulwatch", "update", "--workspace", "fleet")
    assert "车-20260302T080000Z" in (work / "fleet/data/results/report.html").read_text("utf-8")
    print("The wheel is whole, and runs.")


with tempfile.TemporaryDirectory() as folder:
    main(Path(folder).resolve())
