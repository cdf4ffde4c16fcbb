"""Prefect flows: a workspace's DVC stages as tasks, and its scheduled work.

This is the only package that imports Prefect. It is installed as `haulwatch.flows`.
"""

from . import environment

environment.prepare()
