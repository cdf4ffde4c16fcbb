"""A real Prefect server, on loopback."""

import os
import signal
import subprocess
import sys

import httpx
import inboxes
import psutil
import pytest
import samples
from samples import drive, free_port, north, wait_for

import haulwatch
from haulwatch.workspace import layout

SCHEDULE = {"scoring": "* * * * * */10", "retraining": None, "timezone": "Asia/Shanghai"}


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """The workspace, the `serve` process, and a client that knows the password."""
    folder, port = tmp_path_factory.mktemp("served"), free_port()
    model = haulwatch.train(north((60, 0)))
    root = inboxes.new_workspace(folder / "fleet", {"schedule": SCHEDULE}, model=model)
    process = subprocess.Popen(
        [sys.executable, "-m", "haulwatch", "serve", "--port", str(port)],
        cwd=root,
        env=samples.prefect_environment(folder),
    )
    password = root / layout.SERVER / "password"
    wait_for(lambda: password.exists() and password.read_text())
    auth = tuple(password.read_text().split(":"))
    with httpx.Client(base_url=f"http://127.0.0.1:{port}/api", auth=auth, trust_env=False) as api:
        wait_for(lambda: len(api.post("/deployments/filter").json()) == 3, httpx.TransportError)
        yield root, process, api
    process.kill()


def test_a_scheduled_run_scores_a_newly_dropped_file(served):
    root, _, api = served
    inboxes.drop(root, ".new", drive().drop(range(90, 150))).rename(root / layout.GPS / "new.csv")

    def said(key):
        return " ".join(a["data"] for a in api.post("/artifacts/filter").json() if a["key"] == key)

    wait_for(lambda: "Read 120 rows" in said("scores"))
    assert said("new-findings").count("The tracker was dark") == 1
    assert inboxes.table(root / layout.RESULTS)["verdict"].tolist() == ["suspicious"]
    done = {"flow_runs": {"state": {"type": {"any_": ["COMPLETED"]}}}}
    runs = wait_for(lambda: api.post("/flow_runs/filter", json=done).json())
    assert all(run["auto_scheduled"] for run in runs)


def test_a_page_from_another_origin_cannot_drive_it(served):
    _, process, api = served
    foreign = {"Origin": "http://example.test", "Access-Control-Request-Method": "POST"}
    assert api.post("/deployments/filter", headers=foreign, auth=None).status_code == 401
    assert "access-control-allow-origin" not in api.options("/flows/", headers=foreign).headers
    family = [psutil.Process(process.pid), *psutil.Process(process.pid).children()]
    ports = [c for member in family for c in member.net_connections() if c.status == "LISTEN"]
    assert {port.laddr.ip for port in ports} == {"127.0.0.1"}


def test_prefect_yaml_deploys_the_same_flows_to_a_work_pool(served):
    root, _, api = served
    api.post("/work_pools/", json={"name": "haulwatch", "type": "process"}).raise_for_status()
    server = {
        "PREFECT_API_URL": str(api.base_url).rstrip("/"),
        "PREFECT_API_AUTH_STRING": (root / layout.SERVER / "password").read_text(),
    }
    subprocess.run(
        [sys.executable, "-m", "prefect", "--no-prompt", "deploy", "--all"],
        cwd=root,
        env=samples.prefect_environment(root.parent) | server,
        check=True,
    )
    pooled = {d["name"]: d for d in api.post("/deployments/filter").json() if d["work_pool_name"]}
    assert {d["parameters"]["workspace"] for d in pooled.values()} == {str(root)}
    (scoring,), (retraining,) = (
        pooled[f"haulwatch-{k}"]["schedules"] for k in ("scoring", "retraining")
    )
    assert (scoring["active"], retraining["active"]) == (True, False)
    assert scoring["schedule"]["cron"] == SCHEDULE["scoring"]
    assert scoring["schedule"]["timezone"] == SCHEDULE["timezone"]


def test_sigterm_stops_it_and_all_that_it_started(served):
    _, process, _ = served
    family = psutil.Process(process.pid).children(recursive=True)
    os.kill(process.pid, signal.SIGTERM)
    assert process.wait(60) == 0
    assert psutil.wait_procs(family, 30)[1] == []
