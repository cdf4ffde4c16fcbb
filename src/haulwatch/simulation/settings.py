"""The `simulation` section of the params."""

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from haulwatch.runtime.section import Section


class SimulationParams(Section):
    """The simulated fleet."""

    when_inbox_is_empty: bool = False
    """Whether `dvc repro` uses it while data/inbox/gps holds no files. It is never mixed in."""
    seed: NonNegativeInt = 0
    """Decides the roads and the trips."""
    vehicles: PositiveInt = 24
    """Trucks in the fleet."""
    trips_per_vehicle: PositiveInt = 16
    """Half of them loaded, and half the way back."""
    depot_pairs: PositiveInt = 4
    """Each gives two lanes."""
    step_s: PositiveFloat = 20
    """The time between fixes."""
    anomalous_share: float = Field(0.05, ge=0, le=1)
    """Of trips, with a detour or a falsified track. As many waybills again are false."""
    faulty_share: float = Field(0.1, ge=0, le=1)
    """Of the honest trips, with a device fault."""
