"""Every detector. Params, pipeline stages and result columns all follow from this list."""

from haulwatch.detectors.bilstm_svdd import BilstmSvdd
from haulwatch.detectors.dtw_lof import DtwLof
from haulwatch.detectors.protocol import Detector

_ALL: tuple[type[Detector], ...] = (
    DtwLof,
    BilstmSvdd,
)
DETECTORS = {detector.name: detector for detector in _ALL}

FILTER = DtwLof.name
"""Trains first. The trips that it flags deviate, and are kept out of the others' training."""
