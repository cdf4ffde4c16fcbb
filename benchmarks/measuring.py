"""Run a process, and note its time and memory stage by stage."""

import re
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from threading import Thread

import psutil

TALKATIVE = """
import logging, sys
logging.basicConfig(stream=sys.stdout, format="@%(message)s")
logging.getLogger("haulwatch").setLevel(logging.INFO)
"""
_STAGE = re.compile(r"^@(Training|\w.*)|^Running stage '(\w+)'|Task run '(\w+)' - Finished")


@dataclass
class Measure:
    seconds: float = 0
    stages: dict[str, list[float]] = field(default_factory=lambda: {"Starting": [0, 0]})
    """The seconds and the peak GB of each."""
    own_gb: float = 0
    """The peak without mapped files, such as libraries and indexes, which the system can drop."""

    @property
    def peak_gb(self):
        return max(gb for _, gb in self.stages.values())

    def __str__(self):
        return "; ".join(f"{name} {s:.1f} s {gb:.1f} GB" for name, (s, gb) in self.stages.items())


def python(code, *arguments):
    return [sys.executable, "-u", "-c", TALKATIVE + code, *map(str, arguments)]


def cli(*arguments):
    return python("from haulwatch import cli; cli.main()", *arguments)


def measured(command, **options):
    """Memory is the sum over the process and its children, of what each holds resident."""
    measure, began = Measure(), time.perf_counter()
    process = subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options
    )
    current, since, said = [measure.stages["Starting"]], began, []

    def watch():
        family = []
        for tick in count():
            if process.poll() is not None:
                return
            with suppress(psutil.Error):
                # Listing the children is slow, and would take a core's time from the job.
                if tick % 10 == 0:
                    parent = psutil.Process(process.pid)
                    family = [parent, *parent.children(recursive=True)]
                held = [member.memory_info() for member in family if member.is_running()]
                current[0][1] = max(current[0][1], sum(each.rss for each in held) / 1e9)
                own_gb = sum(each.rss - each.shared for each in held) / 1e9
                measure.own_gb = max(measure.own_gb, own_gb)
            time.sleep(0.2)

    Thread(target=watch, daemon=True).start()
    for line in process.stdout:
        said.append(line)
        if found := _STAGE.search(line):
            name, now = found[found.lastindex], time.perf_counter()
            upcoming = measure.stages.setdefault(name, [0, 0])
            # Prefect names a stage when it has finished, and the others when it begins.
            if found[3]:
                upcoming[:], current[0][1] = (now - since, current[0][1]), 0
            else:
                current[0][0] += now - since
                current[0] = upcoming
            since = now
    if process.wait():
        raise RuntimeError("".join(said[-20:]))
    current[0][0] += time.perf_counter() - since
    measure.seconds = time.perf_counter() - began
    return measure
