"""Detectors that compare a trip's route with the others of its lane."""
