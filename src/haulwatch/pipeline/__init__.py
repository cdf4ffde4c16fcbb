"""Paths in, paths out: what the CLI, the Python API, `dvc.yaml` and the flows all call.

`ingesting` and `preparing` take files to trips, `learning` takes trips to a model, and `scoring`
and `concluding` take both to results. `Folders` names the places in between.
"""
