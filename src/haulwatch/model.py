"""A model holds all that is learned. Its folder has a JSON manifest and each detector's state."""

import hashlib
import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel
from safetensors import SafetensorError

from haulwatch import upgrades
from haulwatch.detectors.protocol import Detector, DetectorParams
from haulwatch.detectors.registry import DETECTORS
from haulwatch.params import LEARNED, Params, Settings, resolve
from haulwatch.quality.filling import Fills
from haulwatch.runtime import atomic
from haulwatch.runtime.arrays import Floats
from haulwatch.runtime.errors import InputError, require_known_format
from haulwatch.scoring.calibration import Calibration
from haulwatch.scoring.ensemble import Ensemble
from haulwatch.scoring.familiarity import Familiar
from haulwatch.tracks.trips import Trips
from haulwatch.trips.lanes import Lanes
from haulwatch.trips.sites import Sites

FORMAT_VERSION = 2
MANIFEST = "manifest.json"


class Preprocessor(BaseModel):
    """This is learned first, and is applied to trips before any detector sees them."""

    lanes: Lanes
    fills: Fills
    familiar: Familiar

    def apply(self, trips: Trips) -> Trips:
        lane, stranger = self.lanes.assign(trips.table), self.familiar.strangers(trips.table)
        return self.fills.apply(trips).with_table(lane=lane, stranger=stranger)


class Manifest(BaseModel):
    format_version: int = FORMAT_VERSION
    haulwatch_version: str
    seed: int
    data_hash: str
    trips: int
    params: dict[str, Any]
    """These are the parameters of training."""
    calibration: Calibration
    absent: dict[str, str]
    """This says why each detector that was not trained is absent."""
    deviating: list[str]
    """These trips were kept out of training because of their routes."""
    preprocessor: Preprocessor
    sites: Sites = Sites()
    outdated: list[str] = []
    """An earlier version trained these detectors by a method that is gone, so they abstain."""
    kept_id: str | None = None
    """A model that was upgraded keeps its id, because recorded verdicts name it."""

    @property
    def model_id(self) -> str:
        """Return a hash of the manifest. The same history, labels and params give the same id."""
        return self.kept_id or hashlib.sha256(self.model_dump_json().encode()).hexdigest()[:12]


@dataclass(frozen=True)
class Model:
    manifest: Manifest
    detectors: Mapping[str, Detector]

    @cached_property
    def ensemble(self) -> Ensemble:
        params = resolve(self.manifest.params)
        names = sorted(self.detectors, key=lambda name: -params.of_detector(name).weight)
        detectors, manifest = {name: self.detectors[name] for name in names}, self.manifest
        return Ensemble(detectors, manifest.calibration, params.verdict, manifest.outdated)

    @cached_property
    def detector_params(self) -> dict[str, DetectorParams]:
        """Return the params of every detector, whether it was trained or not."""
        params = resolve(self.manifest.params)
        return {name: params.of_detector(name) for name in DETECTORS}

    def usual_routes(self, lane: int) -> list[Floats]:
        """Return the routes that the detectors know as usual for a lane, as rows of lat and lon."""
        return [route for each in self.detectors.values() for route in each.usual_routes(lane)]

    def scoring_params(self, settings: Settings) -> Params:
        """Return the params of training, with the user's changes to those that scoring applies."""
        trained, params = resolve(self.manifest.params), resolve(self.manifest.params, settings)
        for section in LEARNED:
            for key, value in getattr(params, section):
                if value != (was := getattr(getattr(trained, section), key)):
                    raise InputError(
                        f"parameter {section}.{key} is {value}, but the model was trained with "
                        f"{was}. Leave it out, or train again."
                    )
        return params

    def without_old_tracks(self) -> Self:
        """Return the model as a workspace keeps it, with a size that does not grow with the store.

        The workspace has an index of all tracks, which each of its models would otherwise repeat.
        """
        most = resolve(self.manifest.params).training.max_fixes
        return replace(self, detectors={n: d.remembering(most) for n, d in self.detectors.items()})

    def write(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        for name, detector in self.detectors.items():
            detector.save(folder / name)
        text = self.manifest.model_dump_json(indent=1)
        (folder / MANIFEST).write_text(text, "utf-8")

    @classmethod
    def read(cls, folder: Path, only: Collection[str] = tuple(DETECTORS)) -> Self:
        """Read the model with all of its detectors, or with `only` some.

        If another command replaces the model meanwhile, the new one is read.
        """
        text = _manifest_text(folder)
        try:
            stored = json.loads(text)
            require_known_format(folder, "model", stored["format_version"], FORMAT_VERSION)
            manifest = Manifest.model_validate(upgrades.current_manifest(stored, folder))
            params = resolve(manifest.params)
            detectors = {
                name: DETECTORS[name].load(folder / name, params.of_detector(name))
                for name in manifest.calibration.checks
                if name in only
            }
        except InputError:
            raise
        except (OSError, EOFError, ValueError, KeyError, TypeError, SafetensorError) as error:
            cause = str(error).splitlines()[0]
            raise InputError(
                f"{folder}: the model is damaged ({cause}). Restore it, or train again."
            ) from error
        is_same = _manifest_text(folder) == text
        return cls(manifest, detectors) if is_same else cls.read(folder, only)


def model_files() -> list[str]:
    """Return the names that the files of a model can have."""
    return [MANIFEST, *(f"{name}/{file}" for name in DETECTORS for file in DETECTORS[name].files)]


def _manifest_text(folder: Path) -> bytes:
    atomic.finish(folder)
    if not (folder / MANIFEST).is_file():
        raise InputError(f"{folder}: no model here. Make one with `haulwatch train`.")
    return (folder / MANIFEST).read_bytes()
