"""All settings. Each section is declared, with its defaults, beside the code that it steers."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, cast

import yaml
from pydantic import Field, NonNegativeInt, PositiveInt, ValidationError, create_model

from haulwatch.detectors.protocol import DetectorParams
from haulwatch.detectors.registry import DETECTORS
from haulwatch.places.given import SiteParams
from haulwatch.quality.filling import FillingParams
from haulwatch.quality.validation import ValidationParams
from haulwatch.quality.watching import WatchParams
from haulwatch.runtime.errors import InputError
from haulwatch.runtime.section import Section, unknown_name
from haulwatch.scoring.comparison import PromotionParams
from haulwatch.scoring.thresholds import VerdictParams
from haulwatch.simulation.settings import SimulationParams
from haulwatch.sources.settings import InputParams, SourceParams, Zone
from haulwatch.trips.lanes import LaneParams
from haulwatch.trips.settings import TripParams
from haulwatch.trips.sites import HaulParams

Settings = Mapping[str, Any]
"""Some of the params, nested as in `params.yaml`."""


class TrainingParams(Section):
    """What all detectors' training shares."""

    seed: int = Field(0, ge=0, lt=2**32)
    """The same seed and data give the same model."""
    max_fixes: PositiveInt = 2_000_000
    """The history is a sample of whole trips that hold at most about this many fixes."""
    lane_trips: PositiveInt = 48
    """Where the sample has fewer trips of a lane, the route detectors get outlines of more."""
    max_outlines: NonNegativeInt = 20_000
    """For all lanes together. It is enough for 2,000 of them."""
    vehicle_trips: PositiveInt = 32
    """Beyond the sample, so many trips of each vehicle show what its tracker always gets wrong."""
    held_out_share: float = Field(0.25, gt=0, lt=1)
    """Of trips, kept out of a network's training so that its threshold can be set on them."""
    deviation_score: float = Field(2.0, gt=1)
    """A trip with a higher score_dtw_lof deviates, and the other detectors do not learn from it."""


class ReportParams(Section):
    """What report.html and review.xlsx show."""

    language: Literal["en", "zh"] = "en"
    """en or zh, for both of them and for the reasons."""
    max_trips: NonNegativeInt = 5000
    """The highest-ranked trips are listed. trips.csv has them all."""
    max_maps: NonNegativeInt = 1200
    """The first of those get a map and a timeline, at about 6 KB each."""
    tiles: str | None = Field(None, pattern=r"^https?://[\w.-]+(:\d+)?/\S*$")
    """A tile server, as https://HOST/{z}/{x}/{y}.png. It learns which places the analyst views."""


class ClusterParams(Section):
    """Where the work runs. By default, in this process."""

    scheduler: str | None = None
    """The address of a Dask scheduler, such as tcp://127.0.0.1:8786."""
    shared_folder: Path | None = None
    """For one-shot jobs: a folder that every worker sees at the same path."""


class ScheduleParams(Section):
    """When `haulwatch serve` runs each flow, in cron notation. null means only on request."""

    scoring: str | None = "*/15 * * * *"
    """Score what is new in the inbox."""
    quality: str | None = "50 6 * * *"
    """Report on the data's quality."""
    retraining: str | None = "5 2 * * 0"
    """Train on the stored history, and promote the model if it is no worse."""
    timezone: Zone = None
    """The zone of these times. Else that of the input."""
    keep_runs_days: PositiveInt = 30
    """The workspace's own Prefect server deletes older runs, with their logs and artifacts."""


class _FixedParams(Section):
    input: InputParams = InputParams()
    validation: ValidationParams = ValidationParams()
    trips: TripParams = TripParams()
    hauls: HaulParams = HaulParams()
    sites: SiteParams = SiteParams()
    filling: FillingParams = FillingParams()
    lanes: LaneParams = LaneParams()
    training: TrainingParams = TrainingParams()
    verdict: VerdictParams = VerdictParams()
    report: ReportParams = ReportParams()
    watch: WatchParams = WatchParams()
    promotion: PromotionParams = PromotionParams()
    schedule: ScheduleParams = ScheduleParams()
    cluster: ClusterParams = ClusterParams()
    simulation: SimulationParams = SimulationParams()

    def of_detector(self, name: str) -> DetectorParams:
        return cast(DetectorParams, getattr(self, name))


if TYPE_CHECKING:
    Params = _FixedParams
else:
    _sections = {name: (kind.Params, kind.Params()) for name, kind in DETECTORS.items()}
    Params = create_model("Params", __base__=_FixedParams, **_sections)

LEARNED = ("filling", "lanes", "training", *DETECTORS, "verdict")
"""The sections that only training can apply."""
IN_MODEL = ("input", "validation", "trips", "hauls", "sites", *LEARNED)


def resolve(*layers: Settings) -> Params:
    """The defaults, overridden by each layer in turn."""
    settings: dict[str, Any] = {}
    for layer in layers:
        settings = merged(settings, layer)
    try:
        return Params.model_validate(settings)
    except ValidationError as error:
        raise InputError(_complaint(error.errors()[0])) from None


def merged(base: Settings, changes: Settings) -> dict[str, Any]:
    result = dict(base)
    for key, value in changes.items():
        nested = isinstance(value, Mapping) and isinstance(base.get(key), Mapping)
        result[key] = merged(base[key], value) if nested else value
    return result


def from_file(path: Path) -> Settings:
    if not path.is_file():
        raise InputError(f"{path}: no such file of parameters. Check the path.")
    settings = _parse_yaml(path.read_bytes(), str(path)) or {}
    if not isinstance(settings, dict):
        raise InputError(f"{path}: expected sections such as 'trips:', each with its settings.")
    return {name: section for name, section in settings.items() if section is not None}


def from_assignments(assignments: Iterable[str]) -> Settings:
    """From texts such as `trips.long_stop_s=900`."""
    settings: dict[str, Any] = {}
    for assignment in assignments:
        key, equals, text = (part.strip() for part in assignment.partition("="))
        if not equals:
            raise InputError(f"--set {assignment}: expected section.key=value.")
        structured = text.startswith(("[", "{")) or text == "null"
        value: Any = _parse_yaml(text, f"--set {key}") if structured else text
        for name in reversed(key.split(".")):
            value = {name: value}
        settings = merged(settings, value)
    return settings


def _parse_yaml(text: str | bytes, place: str) -> Any:
    try:
        return yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise InputError(f"{place}: is not valid YAML: {' '.join(str(error).split())}") from None


def _complaint(error: Mapping[str, Any]) -> str:
    place = [str(part) for part in error["loc"]]
    key = ".".join(place)
    if error["type"] != "extra_forbidden":
        return (
            f"parameter {key} is {error['input']!r}: {error['msg'].removeprefix('Value error, ')}"
        )
    if place[:2] == ["input", "sources"]:
        return f"{key}: {unknown_name('parameter', place[-1], SourceParams.model_fields)}"
    if len(place) == 1 and isinstance(error["input"], Mapping) and error["input"]:
        key += f".{next(iter(error['input']))}"
    valid = [
        f"{name}.{field}" for name, section in Params() for field in type(section).model_fields
    ]
    return unknown_name("parameter", key, valid)
