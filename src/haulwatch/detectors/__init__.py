"""Detectors learn from trips and score trips.

Each has a file or a folder of its own name, and `registry.py` lists them. `protocol.py` says what a
detector is. The other files hold what several detectors share.
"""
