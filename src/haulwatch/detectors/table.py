"""Every detector. Params, pipeline stages and result columns all follow from this list."""

from haulwatch.detectors.bilstm_svdd import BilstmSvdd
from haulwatch.detectors.dtw_lof import DtwLof
from haulwatch.detectors.grid_rnn import GridRnn
from haulwatch.detectors.mutation_lstm import MutationLstm
from haulwatch.detectors.protocol import Detector
from haulwatch.detectors.sdae_sparse import SdaeSparse

_ALL: tuple[type[Detector], ...] = (
    DtwLof,
    BilstmSvdd,
    GridRnn,
    MutationLstm,
    SdaeSparse,
)
DETECTORS = {detector.name: detector for detector in _ALL}

FILTER = DtwLof.name
"""Trains first. The trips that it flags deviate, and are kept out of the others' training."""
