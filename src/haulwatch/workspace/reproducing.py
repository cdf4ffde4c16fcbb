"""Give an old verdict again, from nothing but its model and the batches that it saw."""

from pathlib import Path

from haulwatch.errors import InputError
from haulwatch.model import Model
from haulwatch.params import from_file, resolve
from haulwatch.publishing import publishing
from haulwatch.report import terminal
from haulwatch.scratch import scratch
from haulwatch.stages.concluding import conclude
from haulwatch.stages.folders import Folders
from haulwatch.workspace import layout
from haulwatch.workspace.store import history, journal
from haulwatch.workspace.store.batches import Store
from haulwatch.workspace.updating import serving_params


def reproduce(trip_id: str, batch: int | None, out: Path) -> tuple[bool, list[str]]:
    """Whether the verdict and score are the recorded ones, and a summary."""
    store, verdicts = Store.open(), journal.verdicts_of(trip_id)
    if len(verdicts) and batch is not None:
        verdicts = verdicts[verdicts["batch"] <= batch]
    if verdicts.empty:
        when = "" if batch is None else f" by batch {batch}"
        raise InputError(f"trip {trip_id!r} had no verdict{when}. Use an id from trips.csv.")
    recorded = verdicts.iloc[-1]
    model = Model.read(layout.MODELS / recorded["model"])
    params = serving_params(model, resolve(from_file(layout.PARAMS)))
    with publishing(out, "results") as staging, scratch(layout.DATA) as work:
        history.cut_all(store.up_to(int(recorded["batch"])), Folders(work), params)
        results = conclude(Folders(work), params, model, staging, only=trip_id)
    again = results.trips[["verdict", "score"]].fillna({"score": 0})
    same = (again["verdict"] == recorded["verdict"]) & (
        (again["score"] - verdicts["score"].fillna(0).iloc[-1]).abs() < 1e-3
    )
    return bool(same.any()), [
        *(
            f"Recorded: {v.verdict}, score {v.score:.3f}, by model {v.model} on batch {v.batch}."
            for v in verdicts.itertuples()
        ),
        *(f"Reproduced: {t.verdict}, score {t.score:.3f}." for t in results.trips.itertuples()),
        *terminal.of_top_findings(results),
        f"Report: {out / 'report.html'}",
    ]
