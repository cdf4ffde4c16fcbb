"""Read the parameters and the models that format 1 stored as if they had today's format."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from pydantic_core import to_json

from haulwatch.detectors.protocol import Prior
from haulwatch.detectors.registry import DETECTORS
from haulwatch.scoring.calibration import Calibration
from haulwatch.scoring.rarity import RARE, Rarity

RETIRED = {
    "motion": {"headroom", "straightness"},
    "texture": {"stretch_s"},
}
"""These parameters belonged to methods that have been replaced."""
FORMER_DEFAULTS: dict[str, dict[str, Any]] = {
    "motion": {"sure_score": 1.3, "odometer_lead": 0.2},
    "texture": {"min_score": 3.0, "sure_score": None, "max_fixes": 30_000},
    "bilstm_svdd": {"learning_rate": 0.005},
    "mutation_lstm": {"learning_rate": 0.005},
    "sdae_sparse": {"min_score": 0.5},
    "copies": {"min_step_s": 15.0, "rates": [1.0, 0.95, 1.05, -1.0]},
    "corridor": {"min_score": 4.0},
    "dtw_lof": {"min_score": 2.0},
    "grid_rnn": {"min_score": 10.0},
}
"""Format 1 wrote every default out. These have changed since."""
OUTDATED = ("texture",)
"""These detectors cannot use what format 1 learned. They abstain until a model is retrained."""
NEW_CHECKS = ("motion", "copies", "grid_rnn")
"""These detectors can use what format 1 learned, but their measures are new."""

Settings = Mapping[str, Any]


def current_settings(settings: Settings) -> Settings:
    """Drop the retired parameters. Where there are any, also drop the former defaults."""
    sections = {name: own for name, own in settings.items() if isinstance(own, Mapping)}
    if not any(RETIRED.get(name, set()) & own.keys() for name, own in sections.items()):
        return settings
    return {**settings, **{name: _current_section(name, own) for name, own in sections.items()}}


def current_manifest(stored: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Return a model's manifest in today's format. `folder` holds the states of its detectors."""
    if stored["format_version"] > 1:
        return stored
    # Format 1 learned from legs, not hauls.
    settings = {**current_settings(stored["params"]), "joining": {"enabled": False}}
    trained = stored["fusion"]["thresholds"]
    checks = {
        name: {
            check: Rarity(prior=prior)
            for check, prior in _priors(name, stored["fusion"], settings[name], folder).items()
        }
        for name in trained
        if name not in OUTDATED
    }
    return stored | {
        "format_version": 2,
        "kept_id": hashlib.sha256(to_json(stored)).hexdigest()[:12],
        "params": settings,
        "preprocessor": stored["groundwork"],
        "calibration": Calibration(checks=checks, limit=RARE),
        "outdated": [name for name in trained if name in OUTDATED],
    }


def _current_section(name: str, section: Settings) -> Settings:
    retired, former = RETIRED.get(name, set()), FORMER_DEFAULTS.get(name, {})
    current = {
        key: value
        for key, value in section.items()
        if key not in retired and (key, value) not in former.items()
    }
    # The default straightness was 70, and the default of the check that replaces it is 14.
    if name == "motion" and isinstance(section.get("straightness"), int | float):
        current.setdefault("ruled_min", section["straightness"] / 5)
    return current


def _priors(name: str, fusion: Settings, section: Settings, folder: Path) -> dict[str, Prior]:
    """Return priors under which a finding begins where it did in format 1."""
    if name in NEW_CHECKS:
        limits = json.loads((folder / name / "state.json").read_bytes()).get("limits", {})
        priors = DETECTORS[name].priors(DETECTORS[name].Params(**section))
        return {check: _raised(prior, limits.get(check, 0)) for check, prior in priors.items()}
    old, handicap = fusion["thresholds"][name], fusion["track_handicaps"].get(name, 0)
    typical, limit = np.log1p(np.array([old["typical"], old["limit"]]) / old["knee"])
    rare = old["knee"] * np.expm1(limit + handicap * (limit - typical))
    # A check that has been added since comes after the first, and has learned nothing.
    first, *_ = DETECTORS[name].priors(DETECTORS[name].Params(**section))
    return {first: Prior(old["typical"], float(rare))}


def _raised(prior: Prior, limit: float) -> Prior:
    factor = max(1, limit / prior.rare)
    sure = prior.sure and prior.sure * factor
    return replace(prior, common=prior.common * factor, rare=prior.rare * factor, sure=sure)
