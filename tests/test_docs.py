"""What the manual shows."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from samples import north

import haulwatch
from haulwatch.detectors.side_trips import detector as side_trips
from haulwatch.params import Params
from haulwatch.upgrades import RETIRED

REPOSITORY = Path(__file__).parents[1]
DOCS = REPOSITORY / "docs"
PAGES = [REPOSITORY / "README.md", REPOSITORY / "CHANGELOG.md", *sorted(DOCS.glob("*.md"))]


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)


def anchors(page):
    """Return the anchors that GitHub makes of a page's headings."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_a_detector_takes_one_file_and_a_place_in_the_table(tmp_path):
    page = (DOCS / "architecture.md").read_text("utf-8")
    package = shutil.copytree(Path(haulwatch.__file__).parent, tmp_path / "haulwatch")
    (package / "detectors" / "dawdling.py").write_text(page.split("```")[1].removeprefix("python"))
    with (package / "report" / "catalogues" / "en" / "evidence.yaml").open("a") as catalogue:
        catalogue.write(page.split("```")[3].removeprefix("yaml"))
    table = package / "detectors" / "registry.py"
    listed = table.read_text().replace("    Waybill,\n", "    Waybill,\n    Dawdling,\n")
    table.write_text(listed.replace("\nfrom", "\nfrom .dawdling import Dawdling\nfrom", 1))

    slow = north(*[(5, 1), (20, 0)] * 3, (5, 1), vehicle="slow")
    slow["lon"] += slow.index % 2 * 0.0008
    fixes = pd.concat([slow, *(north((5, 1), vehicle=f"T{k}") for k in range(8))])
    fixes.to_csv(tmp_path / "gps.csv")
    subprocess.run(
        [sys.executable, "-m", "haulwatch", "run", "gps.csv", "--out", "out"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(tmp_path)},
        check=True,
    )
    (finding,) = pd.read_csv(tmp_path / "out" / "findings.csv").itertuples()
    assert (finding.vehicle_id, finding.reason) == (
        "slow",
        "Stood again and again from 08:05 to 09:15.",
    )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / (path or page.name)
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_parameters_exist(page):
    text, params = page.read_text("utf-8"), dict(Params())
    retired = RETIRED if page.name == "CHANGELOG.md" else {}
    for section, key in re.findall(r"[` ](\w+)\.(\w+)[`=]", text):
        if section in params and key not in ("csv", "geojson", "html", "py", "xlsx"):
            known = {*type(params[section]).model_fields, *retired.get(section, ())}
            assert key in known, f"{section}.{key}"


def test_the_readme_lists_every_page():
    listed = re.findall(r"^\| \[.+\]\(docs/(.+)\)", prose(PAGES[0]), re.MULTILINE)
    assert sorted(listed) == sorted(page.name for page in DOCS.glob("*.md"))


def test_every_kind_of_finding_is_explained():
    """Each detector but `side_trips` writes a kind just before the id of its message."""
    files = (Path(haulwatch.__file__).parent / "detectors").rglob("*.py")
    code = "\n".join(file.read_text("utf-8") for file in files)
    kinds = {*re.findall(r'"(\w+)"(?:,|: \()\s*"finding\.', code), *side_trips.KINDS}
    rows = re.findall(r"^\| `(\w+)` \|(.*)\|$", prose(DOCS / "findings.md"), re.MULTILINE)
    assert sorted(kind for kind, _ in rows) == sorted(kinds)
    for kind, cells in rows:
        meaning, other_cause, question = map(str.strip, cells.split("|"))
        assert meaning and other_cause and question.endswith("?"), kind
