"""Every detector. Params, pipeline stages and result columns all follow from this list."""

from haulwatch.detectors.copies.copies import Copies
from haulwatch.detectors.motion.motion import Motion
from haulwatch.detectors.networks.bilstm_svdd import BilstmSvdd
from haulwatch.detectors.networks.mutation_lstm import MutationLstm
from haulwatch.detectors.networks.sdae_sparse import SdaeSparse
from haulwatch.detectors.networks.texture import Texture
from haulwatch.detectors.protocol import Detector
from haulwatch.detectors.route.corridor import Corridor
from haulwatch.detectors.route.dtw_lof import DtwLof
from haulwatch.detectors.route.grid_rnn import GridRnn
from haulwatch.detectors.waybill.waybill import Waybill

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
    Waybill,
)
DETECTORS = {detector.name: detector for detector in _ALL}

FILTER = DtwLof.name
"""Trains first. The trips that it flags deviate, and are kept out of the others' training."""
