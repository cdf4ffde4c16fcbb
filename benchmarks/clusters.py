"""A real Dask scheduler and one-thread workers, on loopback."""

import os
import socket
import subprocess
import sys
from contextlib import contextmanager

from distributed import Client

from haulwatch.pipeline.workers import ONE_THREAD

_LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@contextmanager
def local_cluster(workers):
    """Gives the address and the workers' processes."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    address = f"tcp://127.0.0.1:{port}"
    worker = ["worker", address, "--nthreads", "1", "--no-nanny", "--memory-limit", "0"]
    processes = [
        subprocess.Popen(
            [sys.executable, "-m", "dask", *command, *_LOOPBACK],
            env=os.environ | ONE_THREAD,
            stderr=subprocess.DEVNULL,
        )
        for command in (["scheduler", "--port", str(port)], *[worker] * workers)
    ]
    try:
        with Client(address, timeout=60) as client:
            client.wait_for_workers(workers, timeout=60)
        yield address, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()
