"""Have Great Expectations judge the rules, in this process or in one that was started for it.

Importing it takes two seconds, in which no other thread can run Python. A command therefore starts
a process for it before importing anything else. This module must stay quick to import.
"""

import atexit
import os
import pickle
import subprocess
import sys
from functools import lru_cache
from importlib import import_module
from threading import Lock, Thread
from typing import Any, NamedTuple

from haulwatch.runtime import stopping

_EXPECTATIONS = "haulwatch.quality.expectations"
_PROGRAM = f"""
import gc, sys
gc.disable()  # Collecting among the objects that the import makes would take another second.
answers, sys.stdout = sys.stdout.buffer, sys.stderr
import {_EXPECTATIONS} as expectations
gc.freeze()
gc.enable()
expectations.answer(sys.stdin.buffer, answers)
"""
_ONE_AT_A_TIME = Lock()
"""Great Expectations keeps its current batch in shared state, and its process has one pipe."""
_process: subprocess.Popen[bytes] | None = None


class Judgement(NamedTuple):
    expectation: str
    success: bool
    counts: dict[str, Any]
    failing: list[int]
    """The positions of the values that were rejected."""


def start_process() -> None:
    """Start the process, unless this one has done the imports that it would run alongside."""
    global _process
    if not _process and "pandas" not in sys.modules:
        _process = subprocess.Popen(
            [sys.executable, "-P", "-c", _PROGRAM],
            env=os.environ | stopping.child_environment() | {"OPENBLAS_NUM_THREADS": "1"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,  # Ctrl-C is for the parent, which then stops this process.
        )
        atexit.register(stop_process)


def import_meanwhile(*modules: str) -> None:
    """Import what a later step needs now, if this process would otherwise wait for the other."""
    for module in modules if _process else ():
        import_module(module)


def stop_process() -> None:
    global _process
    if _process:
        with _process:
            _process.kill()
    _process = None


def import_in_background() -> None:
    """If there is no such process, begin the import here. Arrow can parse files meanwhile."""
    if not _process and _EXPECTATIONS not in sys.modules:
        Thread(target=import_module, args=[_EXPECTATIONS]).start()


def judge(column: str, limits: tuple[float, float] | None, values: Any) -> Judgement:
    """Judge whether the values lie within the limits or, without limits, whether none is blank."""
    with _ONE_AT_A_TIME:
        if not _process:
            from haulwatch.quality.expectations import validate

            return Judgement(*validate(column, limits, values))
        assert _process.stdin
        assert _process.stdout
        try:
            pickle.dump((column, limits, values), _process.stdin)
            _process.stdin.flush()
            return Judgement(*pickle.load(_process.stdout))
        except (BrokenPipeError, EOFError):
            raise OSError("the process that validates the rows has stopped. Try again.") from None


judge_few = lru_cache(maxsize=4096)(judge)
"""This takes a tuple of values. A judgement takes 10 ms, and small jobs ask the same ones again."""
