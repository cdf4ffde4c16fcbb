"""Paths in, paths out: what the CLI, the Python API, `dvc.yaml` and the flows all call.

`preparing` takes files to trips, `learning` takes trips to a model, and `concluding` takes both
to results. `Folders` names the places in between.
"""
