"""The size of a report on 100,000 trips with 1,000 findings, and how soon a browser shows a case.

python benchmarks/large_report.py CACHE

It needs Chromium.
"""

import shutil
import sys
import tempfile
import time
from pathlib import Path

import fleets
import pandas as pd
from playwright.sync_api import sync_playwright

from haulwatch import api


def main(cache):
    cache = Path(cache)
    with tempfile.TemporaryDirectory() as work, sync_playwright() as playwright:
        out, long = Path(work) / "out", Path(work) / "long.csv"
        # At this rate most trips fill a sketch.
        fleets.write_csv(fleets.trucks(2_500_000, 50_000, step_s=8, anomalous_share=0.2), long)
        api.train(long).score([long, fleets.made("tiny-vehicles", cache)], out=out)
        trips, findings = (len(pd.read_csv(out / f"{name}.csv")) for name in ("trips", "findings"))
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        began = time.perf_counter()
        page.goto((out / "report.html").as_uri())
        page.wait_for_selector("#case[data-trip]")
        shown_s = time.perf_counter() - began
        page.wait_for_selector("body[data-roads]", state="attached")
        megabytes = (out / "report.html").stat().st_size / 1e6
        print(f"{trips:,} trips, {findings:,} findings: {megabytes:.1f} MB")
        print(
            f"First case after {shown_s:.2f} s, base map after {time.perf_counter() - began:.2f} s"
        )
        print(page.inner_text("#left-out"))


if __name__ == "__main__":
    main(*sys.argv[1:])
