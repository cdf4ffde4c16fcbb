"""Detectors learn from trips and score trips. `table.py` lists them."""
