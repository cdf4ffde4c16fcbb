"""The store's format, and which of its models serves."""

import json
from pathlib import Path
from typing import Self

from pydantic import BaseModel

from haulwatch.errors import InputError, require_known_format
from haulwatch.model import Model
from haulwatch.publishing import commit, write_text
from haulwatch.scratch import scratch
from haulwatch.workspace import layout

FORMAT_VERSION = 1


class Register(BaseModel):
    format_version: int = FORMAT_VERSION
    served: list[str] = []
    """The models in the order of their promotion. The last one serves."""
    rolled_back: list[str] = []

    @classmethod
    def read(cls) -> Self:
        if not layout.REGISTER.exists():
            if layout.STORE_POINTER.exists():
                raise InputError(f"{layout.STORE}: is missing. Fetch it with `dvc pull`.")
            return cls()
        stored = json.loads(layout.REGISTER.read_bytes())
        require_known_format(layout.STORE, "store", stored["format_version"], FORMAT_VERSION)
        return cls.model_validate(stored)

    @property
    def serving(self) -> Path | None:
        return layout.MODELS / self.served[-1] if self.served else None

    def save(self) -> None:
        write_text(layout.REGISTER, self.model_dump_json(indent=1))

    def promote(self, model: Model) -> None:
        """The model is stored whole before anything points to it."""
        name = model.manifest.model_id
        if not (layout.MODELS / name).exists():
            with scratch(layout.DATA) as work:
                model.write(work)
                commit(work, layout.MODELS / name)
        self.served.append(name)
        self.save()

    def roll_back(self) -> None:
        if len(self.served) < 2:
            raise InputError("there is no earlier model to go back to.")
        self.rolled_back.append(self.served.pop())
        self.save()
