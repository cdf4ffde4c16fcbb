"""Bring `data/results/` up to date with the store, touching only what new batches have changed.

A `revision` is one such step. It cuts a `window` of the store again, finds which trips have changed
by their `versions`, adds those to the `indexes`, and scores them. It then rewrites the `day_files`
that they touch, and leaves a `state` for the next revision.
"""
