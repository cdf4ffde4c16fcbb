"""Detectors that learn how the fleet moves, each beside the features that it reads."""
