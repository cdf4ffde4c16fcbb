"""The `trips` section of the params."""

from pydantic import PositiveFloat

from haulwatch.runtime.section import Section

MOVING_KMH = 5.0
"""A standing receiver reports up to walking pace."""
SPEED_MARGIN = 1.5
"""Positions may cover this multiple of what the reported speed allows, and still agree with it."""
ODOMETER_TICK_M = 1000
"""Odometers often count whole kilometres, so one tick proves no travel."""


class TripParams(Section):
    """How fixes are marked and cut into trips."""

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
    """A stop this long ends a trip. Fuelling and short breaks stay inside it."""
    silence_s: PositiveFloat = 180
    """A longer wait for a trusted fix is a silence, unless the feed is that sparse throughout."""
    unseen_speed_kmh: PositiveFloat = 40
    """The straight-line pace assumed in a silence. The rest of its time counts as standing."""
    min_trip_m: PositiveFloat = 500
    """A move within this distance is shunting in a yard, not a trip."""
    reuse_gap_s: PositiveFloat = 72000
    """A given trip_id that returns after this long is a new trip, as with a daily route number."""
