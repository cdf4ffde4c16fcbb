"""Prefect flows: a workspace's DVC stages as tasks, and its scheduled work.

This is the only package that imports Prefect. It is installed as `haulwatch.flows`.
"""

import os

# For a flow that is called from Python with no server, Prefect starts one that any page may call.
os.environ.setdefault("PREFECT_SERVER_CORS_ALLOWED_ORIGINS", "http://127.0.0.1")
