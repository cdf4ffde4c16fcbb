"""This module lists every detector. Params and result columns follow from the list."""

from haulwatch.detectors.bilstm_svdd.detector import BilstmSvdd
from haulwatch.detectors.copies.detector import Copies
from haulwatch.detectors.corridor import Corridor
from haulwatch.detectors.detours.detector import Detours
from haulwatch.detectors.dtw_lof import DtwLof
from haulwatch.detectors.grid_rnn.detector import GridRnn
from haulwatch.detectors.motion.detector import Motion
from haulwatch.detectors.mutation_lstm.detector import MutationLstm
from haulwatch.detectors.protocol import Detector
from haulwatch.detectors.sdae_sparse.detector import SdaeSparse
from haulwatch.detectors.side_trips.detector import SideTrips
from haulwatch.detectors.texture.detector import Texture
from haulwatch.detectors.waybill.detector import Waybill

_ALL: tuple[type[Detector], ...] = (
    DtwLof,
    BilstmSvdd,
    GridRnn,
    MutationLstm,
    SdaeSparse,
    Motion,
    Texture,
    Copies,
    Corridor,
    Detours,
    SideTrips,
    Waybill,
)
DETECTORS = {detector.name: detector for detector in _ALL}

SUMMARIES = {
    DtwLof.name: "subject.route_shape",
    BilstmSvdd.name: "subject.readings",
    GridRnn.name: "subject.known_anomalies",
    MutationLstm.name: "subject.records",
    SdaeSparse.name: "subject.manner",
    Texture.name: "subject.texture",
    Copies.name: "subject.copies",
    Corridor.name: "subject.corridor",
    SideTrips.name: "subject.side_trips",
}
"""A detector without records of its own has the id of a message that says what it looks for."""

FILTER = DtwLof.name
"""This one trains first. The trips that it flags deviate, and the others do not learn from them."""

_FIRST, _LAST = (
    (BilstmSvdd.name, SdaeSparse.name, GridRnn.name),
    (MutationLstm.name, Copies.name, Texture.name),
)
TRAINING_ORDER = (*_FIRST, *(n for n in DETECTORS if n not in (FILTER, *_FIRST, *_LAST)), *_LAST)
"""The detectors other than the filter train in this order.

Helper processes take them from the front, and the main process takes them from the back. The slow
ones stand at both ends, so that all processes finish together. Those that need scikit-learn are at
the front, so that the main process need not import it.
"""

ON_THE_ROAD = (Motion.name, SideTrips.name, Detours.name)
"""These can judge a part of a haul, and are quick, so they watch the trucks that still drive."""
