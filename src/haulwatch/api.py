"""The Python interface: frames or paths in, frames out."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path

import pandas as pd

from haulwatch import jobs, model
from haulwatch.params import Settings, from_file, merged, resolve
from haulwatch.pipeline.reporting import conclude
from haulwatch.report.results import Results
from haulwatch.runtime.atomic import publishing
from haulwatch.sources.read import Data

Place = str | PathLike[str]
Input = pd.DataFrame | Place | Iterable[Place]
"""A frame, or any mix of files and folders."""


class Model(model.Model):
    def score(
        self,
        fixes: Input,
        *,
        waybills: Input | None = None,
        params: Settings | Place | None = None,
        timezone: str | None = None,
        datum: str | None = None,
    ) -> Results:
        """Fixes are read and cut as in training, unless the arguments say otherwise."""
        resolved = self.scoring_params(settings_of(params, timezone, datum))
        with jobs.prepared(_data(fixes), resolved, _optional(waybills)) as folders:
            return conclude(folders, resolved, self)

    def save(self, path: Place) -> None:
        with publishing(Path(path), "model") as folder:
            self.write(folder)


def check(
    fixes: Input,
    *,
    waybills: Input | None = None,
    params: Settings | Place | None = None,
    timezone: str | None = None,
    datum: str | None = None,
) -> Results:
    """Read, validate and cut into trips, with no model."""
    resolved = resolve(settings_of(params, timezone, datum))
    with jobs.prepared(_data(fixes), resolved, _optional(waybills)) as folders:
        return conclude(folders, resolved, None)


def train(
    fixes: Input,
    *,
    waybills: Input | None = None,
    labels: Input | None = None,
    params: Settings | Place | None = None,
    timezone: str | None = None,
    datum: str | None = None,
) -> Model:
    """`params` is a YAML file, or a mapping such as `{"trips": {"long_stop_s": 900}}`."""
    resolved = resolve(settings_of(params, timezone, datum))
    training = jobs.trained(_data(fixes), resolved, _optional(waybills), _optional(labels))
    with training as (_, learned, _):
        return Model(learned.manifest, learned.detectors)


def load(path: Place) -> Model:
    return Model.read(Path(path))


def settings_of(
    params: Settings | Place | None, timezone: str | None, datum: str | None
) -> Settings:
    settings = from_file(Path(params)) if isinstance(params, str | PathLike) else params or {}
    given = {key: value for key, value in {"timezone": timezone, "datum": datum}.items() if value}
    return merged(settings, {"input": given} if given else {})


def _data(given: Input) -> Data:
    if isinstance(given, pd.DataFrame):
        return given
    return [Path(given)] if isinstance(given, str | PathLike) else [Path(place) for place in given]


def _optional(given: Input | None) -> Data | None:
    return None if given is None else _data(given)
