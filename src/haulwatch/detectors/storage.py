"""A detector's state as JSON and safetensors, so that loading it never runs code."""

import json
from collections.abc import Mapping
from dataclasses import is_dataclass
from pathlib import Path
from typing import Any, TypeVar, get_type_hints

import numpy as np
from safetensors.numpy import load_file, save

from haulwatch.runtime.arrays import Array

FILES = _VALUES, _TENSORS = "state.json", "state.safetensors"
_State = TypeVar("_State")


def write_state(folder: Path, state: Mapping[str, Any]) -> None:
    """`state` holds arrays, JSON values, and further mappings of those."""
    tensors: dict[str, Array] = {}

    def put_aside(value: Array | np.generic) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        tensors[str(len(tensors))] = np.ascontiguousarray(value)
        return {"$tensor": str(len(tensors) - 1)}

    folder.mkdir(parents=True, exist_ok=True)
    (folder / _VALUES).write_text(json.dumps(state, default=put_aside), "utf-8")
    (folder / _TENSORS).write_bytes(save(tensors))


def read_state(folder: Path) -> dict[str, Any]:
    tensors = load_file(folder / _TENSORS)
    state: dict[str, Any] = json.loads(
        (folder / _VALUES).read_text("utf-8"),
        object_hook=lambda node: tensors[node["$tensor"]] if "$tensor" in node else node,
    )
    return state


def rebuilt(kind: type[_State], state: Mapping[str, Any]) -> _State:
    """The inverse of `dataclasses.asdict`."""
    types = get_type_hints(kind)
    return kind(
        **{
            name: rebuilt(types[name], value) if is_dataclass(types[name]) else value
            for name, value in state.items()
        }
    )
