"""What every operation that changes a workspace needs: its paths, parameters and condition."""

import hashlib
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import pandas as pd

from haulwatch.model import Model
from haulwatch.params import Params, from_file, resolve
from haulwatch.runtime.errors import InputError
from haulwatch.workspace import integrity, scaffold
from haulwatch.workspace.integrity import Inspection
from haulwatch.workspace.paths import Paths
from haulwatch.workspace.store.batches import Store
from haulwatch.workspace.store.register import Register
from haulwatch.workspace.store.sites import with_current_sites


@dataclass(frozen=True)
class Operation:
    paths: Paths
    params: Params
    inspection: Inspection
    announce: Callable[[pd.DataFrame], object]

    @classmethod
    def prepare(
        cls, paths: Paths, inspection: Inspection, announce: Callable[[pd.DataFrame], object]
    ) -> Self:
        """Mend what can be written again, and bring a store of an earlier format up to this one."""
        params, register = read_params(paths), Register.read(paths)
        shutil.copyfile(paths.params, paths.last_params)
        scaffold.mend(paths)
        integrity.reclaim_results(paths)
        integrity.record_checksums(paths, inspection)
        if paths.register.exists() and paths.register.read_text("utf-8") != register.text:
            register.save(paths)
        return cls(paths, with_current_sites(paths, params), inspection, announce)

    def is_provisional(self, register: Register, store: Store) -> bool:
        """Return whether the serving model knew only a small part of the rows that now stand."""
        known = store.standing_rows(register.chosen_at.get(register.serving or ""))
        return known < self.params.promotion.provisional_share * store.standing_rows()


def read_params(paths: Paths) -> Params:
    """Read `params.yaml`. One that was cut short would be valid, and silently lose its settings."""
    if not paths.last_params.exists():
        return resolve(from_file(paths.params))
    last = paths.last_params.read_bytes()
    now = paths.params.read_bytes() if paths.params.exists() else b""
    if last.startswith(now) and last[len(now) :].strip():
        raise InputError(
            f"{paths.params}: is {'cut short' if paths.params.exists() else 'missing'}. Copy "
            f"{paths.last_params} to its place or, to go on without the rest, delete that copy "
            "and run `haulwatch init .`."
        )
    return resolve(from_file(paths.params))


def read_model(paths: Paths, inspection: Inspection, name: str, remedy: str) -> Model:
    if damaged := inspection.damaged_models.get(name):
        raise InputError(
            f"{paths.store / damaged}: is damaged or missing, and DVC's cache has no copy. Run "
            f"`dvc fetch` if the store was pushed, or copy the file from a backup. {remedy}".strip()
        )
    return Model.read(paths.models / name)


def serving_params(model: Model, own: Params) -> Params:
    """Return the model's parameters with the workspace's own for reading and reporting.

    Trips are thus cut as they were for the model, and a verdict follows from its model and batch.
    """
    unlearned = {"input", "report", "watch", "cluster"}
    trained = {k: v for k, v in model.manifest.params.items() if k not in unlearned}
    return resolve(trained, own.model_dump(mode="json", include=unlearned))


def cutting_digest(params: Params) -> str:
    """Return a digest of the parameters that decide where trips begin and end."""
    sections = params.model_dump_json(include={"validation", "trips", "joining", "hauls", "sites"})
    return hashlib.sha256(f"{sections}{params.input.zone}".encode()).hexdigest()[:12]
