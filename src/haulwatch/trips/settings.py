"""The `trips` and `joining` sections of the parameters."""

from pydantic import Field, PositiveFloat, PositiveInt

from haulwatch.runtime.section import Section

MOVING_KMH = 5.0
"""A standing receiver reports up to walking pace."""
SPEED_MARGIN = 1.5
"""Positions may cover this multiple of what the reported speed allows, and still agree with it."""
ODOMETER_TICK_M = 1000
"""Odometers often count whole kilometres, so one tick proves no travel."""


class TripParams(Section):
    """How fixes are flagged and cut into legs."""

    max_speed_kmh: PositiveFloat = 200
    """No road vehicle moves faster. A faster step is a jump."""
    jump_slack_m: PositiveFloat = 100
    """What a step may add to that, for position noise and clocks that round to a second."""
    believe_after_s: PositiveFloat = 7200
    """A stretch that drives coherently for this long is kept, however far it jumped."""
    frozen_m: PositiveFloat = 500
    """One position is frozen once speed or odometer claim this much travel."""
    stop_radius_m: PositiveFloat = 100
    """A parked tracker drifts within this distance."""
    min_stop_s: PositiveFloat = 180
    """The shortest stop: longer than a red light."""
    long_stop_s: PositiveFloat = 1800
    """A stop this long ends a leg, and may end a haul. Fuelling and short breaks do neither."""
    silence_s: PositiveFloat = 180
    """A longer wait for a trusted fix is a silence, unless the feed is that sparse throughout."""
    unseen_speed_kmh: PositiveFloat = 40
    """The straight-line pace assumed in a silence. The rest of its time counts as standing."""
    min_trip_m: PositiveFloat = 500
    """A move within this distance is shunting in a yard, and no leg."""
    reuse_gap_s: PositiveFloat = 72000
    """A given trip_id that returns after this long is a new trip, as with a daily route number."""


class JoiningParams(Section):
    """How legs are joined into hauls, and how sites are learned."""

    enabled: bool = True
    """Whether to join them. Otherwise each leg between two long stops is a trip."""
    yard_m: PositiveFloat = 1000
    """A leg that stays within this distance of its start is a shuffle, and no haul by itself."""
    turn_m: PositiveFloat = 50_000
    """Turning back is judged over this distance, an hour's drive, so a side trip is no turn."""
    errand_m: PositiveFloat = 10_000
    """A shorter errand during a rest, or a shorter unseen move, is no haul by itself."""
    longest_rest_s: PositiveFloat = 129_600
    """A longer stay ends a haul wherever it is. A day off with the nights around it does not."""
    round_s: PositiveFloat = 57_600
    """A delivery round is back at its start within this time."""
    round_stops: PositiveInt = 3
    """It has at least this many long stops. With fewer, it is a haul out and a haul back."""
    site_m: PositiveFloat = 2000
    """The radius of a learned site, which must hold a plant's gate, queue and docks."""
    site_stay_s: PositiveFloat = 72_000
    """A stay this long, more than any night's rest, counts towards a site as turning back does."""
    site_ends: PositiveInt = 2
    """A place becomes a site once this many visits have counted towards it."""
    site_share: float = Field(0.5, ge=0, le=1)
    """They must also be this share of the visits that are as long, or else it is a rest stop."""
