"""Haulwatch finds anomalous and fraudulent trips in freight-truck GPS data."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from haulwatch.runtime import caches, telemetry
from haulwatch.runtime.errors import InputError

if TYPE_CHECKING:
    from haulwatch.algorithms.dtw import dtw_matrix
    from haulwatch.api import Model, check, load, train
    from haulwatch.report.results import Results

__all__ = ["InputError", "Model", "Results", "check", "dtw_matrix", "load", "train"]

telemetry.switch_off()
caches.place_numba_cache()


def __getattr__(name: str) -> Any:
    """Import on first use, so that `haulwatch --help` does not wait for pandas."""
    if name not in __all__:
        raise AttributeError(f"module 'haulwatch' has no attribute {name!r}")
    return getattr(
        import_module(".algorithms.dtw" if name == "dtw_matrix" else ".api", __name__), name
    )
