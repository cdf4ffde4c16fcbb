"""Put the measures of all checks on one scale.

Each measure becomes a margin: -1 for what every honest trip shows, and 0 where a finding begins.
A trip is as suspicious as its highest margin. A check that is right therefore needs no support,
and adding a check that is only noise raises the limit of no other.
"""

from collections.abc import Mapping
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pydantic import BaseModel

from haulwatch.detectors.protocol import Measures, Prior
from haulwatch.detectors.registry import DETECTORS
from haulwatch.runtime.arrays import Floats
from haulwatch.scoring import decided_limits
from haulwatch.scoring.rarity import Rarity
from haulwatch.scoring.thresholds import VerdictParams


class Calibration(BaseModel):
    checks: dict[str, dict[str, Rarity]]
    """This has the checks of each detector that was trained."""
    limit: float
    """A check makes a finding if it takes this many honest trips to see as much."""
    moved: dict[str, float] = {}
    """Decisions have made the limit of these checks, as `detector.check`, this multiple of that."""
    moved_by_vehicle: dict[str, dict[str, float]] = {}
    """They have raised it further for the vehicles whose habits were cleared."""

    @classmethod
    def fit(
        cls,
        priors: Mapping[str, Mapping[str, Prior]],
        measures: Mapping[str, pd.DataFrame],
        trips: pd.DataFrame,
        params: VerdictParams,
    ) -> Self:
        """Learn how rare each measure is. `trips` has the `km` and the `label` of the history.

        Each detector's `measures` have a column for each check, and a row for each of those trips
        that it scored as it would a new one. A trip that was drawn only `for_its_label` is no fair
        sample of the fleet, and is left out.
        """
        honest, checks = trips[(trips["label"] != 1) & (trips.get("for_its_label", 0) == 0)], {}
        for name, own_priors in priors.items():
            own = measures[name].reindex(honest.index, columns=list(own_priors))
            checks[name] = {
                check: Rarity.fit(prior, own[check].to_numpy(float), honest["km"].to_numpy(float))
                for check, prior in own_priors.items()
            }
        return cls(checks=checks, limit=1 / (params.false_alarm_share * params.check_share))

    def learning_from(
        self, measures: Mapping[str, pd.DataFrame], trips: pd.DataFrame, params: VerdictParams
    ) -> Self:
        """Return a calibration whose limits follow the labels.

        `trips` also has each `vehicle_id`, and whether the trip `clears_habit` of its vehicle.
        """
        if trips["label"].isna().all() or not self.checks:
            return self
        levels, by_vehicle = self.of_history(measures, trips) + 1, {}
        keys = [(name, check) for name, checks in self.checks.items() for check in checks]
        for name, check in keys:
            own = levels[name, check]
            if DETECTORS[name].habits and (
                raised := decided_limits.of_vehicles(own, trips, params)
            ):
                by_vehicle[f"{name}.{check}"] = raised
                levels[name, check] = own.mask(own < trips["vehicle_id"].map(raised).astype(float))
        # Only a detector that measured every trip shows how many a lower limit would flag.
        may_fall = [key for key in keys if DETECTORS[key[0]].leaves_itself_out]
        limits = decided_limits.of_checks(levels, trips["label"].to_numpy(), may_fall, params)
        moved = {".".join(key): own for key, own in zip(keys, limits, strict=True) if own != 1}
        return self.model_copy(update={"moved": moved, "moved_by_vehicle": by_vehicle})

    def of_history(self, measures: Mapping[str, pd.DataFrame], trips: pd.DataFrame) -> pd.DataFrame:
        """Return the margins of the history's trips, in a column for each detector and check."""
        km, vehicles = trips["km"].to_numpy(float), trips["vehicle_id"].to_numpy()
        margins: dict[tuple[str, str], Floats] = {}
        for name, checks in self.checks.items():
            own = measures[name].reindex(trips.index, columns=list(checks))
            own_measures = {check: own[check].to_numpy(float) for check in checks}
            margins |= {
                (name, c): m for c, m in self.margins(name, own_measures, km, vehicles).items()
            }
        return pd.DataFrame(margins, trips.index)

    def margins(
        self, name: str, measures: Measures, km: Floats, vehicles: ArrayLike = ""
    ) -> Measures:
        """Return the margins of each check of a detector."""
        return {
            check: self.margin(name, check, measures[check], km, vehicles)
            for check in self.checks[name]
        }

    def margin(
        self, name: str, check: str, measures: Floats, km: Floats, vehicles: ArrayLike = ""
    ) -> Floats:
        surprise, key = self.checks[name][check].surprise(measures, km), f"{name}.{check}"
        multiple = np.array(self.moved.get(key, 1))
        if raised := self.moved_by_vehicle.get(key):
            multiple = np.maximum(multiple, np.vectorize(raised.get, [float])(vehicles, 0))
        # A measure that lies exactly at the limit makes a finding, whatever the rounding errors.
        return np.asarray(np.round(surprise / (multiple * np.log(self.limit)) - 1, 9))
