"""Give an old verdict again, from nothing but its model and the batches that it saw."""

from pathlib import Path

import numpy as np

from haulwatch.pipeline import reporting, scoring
from haulwatch.pipeline.folders import Storage
from haulwatch.runtime.atomic import publishing
from haulwatch.runtime.errors import InputError
from haulwatch.workspace.integrity import Inspection
from haulwatch.workspace.operation import read_model, read_params, serving_params
from haulwatch.workspace.outcomes import Reproduction
from haulwatch.workspace.paths import Paths
from haulwatch.workspace.store import journal
from haulwatch.workspace.store.batches import Store
from haulwatch.workspace.store.ingesting import prepare_all
from haulwatch.workspace.store.register import Register


def reproduce(
    paths: Paths, inspection: Inspection, trip_id: str, batch: int | None, out: Path
) -> Reproduction:
    """Score one trip again. Nothing is written to the store, so a clone stays as DVC pulled it."""
    Register.read(paths)  # This fails if the store has yet to be pulled.
    verdicts = journal.verdicts(paths)
    verdicts = verdicts[verdicts["trip_id"] == trip_id]
    if batch is not None:
        verdicts = verdicts[verdicts["batch"] <= batch]
    if verdicts.empty:
        when = "" if batch is None else f" by batch {batch}"
        raise InputError(f"trip {trip_id!r} had no verdict{when}. Use an id from trips.csv.")
    recorded = verdicts.iloc[-1]
    name = recorded["model"]
    if name not in inspection.damaged_models and not (paths.models / name).exists():
        raise InputError(
            f"trip {trip_id!r} was {recorded['verdict']} by model {name}, which has been deleted "
            "because it knew an erased vehicle or was damaged. Ask for a later verdict."
        )
    model = read_model(paths, inspection, name, remedy="")
    params = serving_params(model, read_params(paths))
    store = Store.open(paths).up_to(int(recorded["batch"]))
    with publishing(out, "results") as staging, Storage(paths.data) as storage:
        prepared = prepare_all(store, storage, params, model.manifest.sites)
        trips, quality = prepared.store, store.quality().after(prepared.validation)
        context = scoring.context_of(trips, model, storage, params, holds_history=True)
        wanted = trips.only(trips.table["trip_id"] == trip_id)
        scored = scoring.score(wanted, context, model, params)
        results = reporting.report(prepared, quality, params, staging, model, scored)
    again = results.trips[results.trips["verdict"] == recorded["verdict"]]
    is_same = np.isclose(again["score"], recorded["score"], 0, journal.SAME_SCORE, equal_nan=True)
    return Reproduction(verdicts, results, bool(is_same.any()), out / "report.html")
