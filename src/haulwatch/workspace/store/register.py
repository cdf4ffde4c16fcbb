"""`store.json`: the store's format, which of its models serves, and which vehicles were erased."""

from datetime import datetime
from typing import Self

from pydantic import BaseModel, ConfigDict

from haulwatch.model import Model
from haulwatch.runtime.errors import InputError
from haulwatch.workspace.integrity import STORE_FORMAT, describe_loss
from haulwatch.workspace.paths import Paths
from haulwatch.workspace.store import journal
from haulwatch.workspace.store.changes import changing_store


class Register(BaseModel):
    model_config = ConfigDict(frozen=True)

    format_version: int = STORE_FORMAT
    served: list[str] = []
    """The models in the order of their promotion. The last one serves."""
    rolled_back: list[str] = []
    chosen_at: dict[str, int] = {}
    """For each model, the last batch that there was when it was trained, or last chosen."""
    superseded: list[str] = []
    """The models whose verdicts do not stand, because they were provisional or were erased."""
    erased: dict[str, datetime] = {}
    """When each vehicle was erased, by a digest of its id."""

    @classmethod
    def read(cls, paths: Paths) -> Self:
        if not paths.register.exists():
            if paths.store_pointer.exists():
                raise InputError(f"{paths.store}: is missing. Fetch it with `dvc pull`.")
            return cls()
        try:
            register = cls.model_validate_json(paths.register.read_bytes())
        except ValueError:
            raise InputError(describe_loss(paths, paths.register.name)) from None
        return register._from_format_1(paths) if register.format_version == 1 else register

    def _from_format_1(self, paths: Paths) -> Self:
        """Format 1 did not note when a model was trained, but its first verdict shows it."""
        first_batch = journal.verdicts(paths).groupby("model")["batch"].min()
        last_batch = len(list(paths.batches.glob("[0-9]*")))
        chosen_at = {name: int(first_batch.get(name, last_batch)) for name in self.served}
        return self.model_copy(update={"format_version": STORE_FORMAT, "chosen_at": chosen_at})

    @property
    def serving(self) -> str | None:
        return self.served[-1] if self.served else None

    @property
    def text(self) -> str:
        return self.model_dump_json(indent=1)

    def write(self, paths: Paths) -> None:
        paths.register.write_text(self.text, "utf-8")

    def save(self, paths: Paths, model: Model | None = None) -> Self:
        """Store this register, together with a model that it newly points to."""
        with changing_store(paths) as staged:
            if model:
                model.write(staged.models / model.manifest.model_id)
            self.write(staged)
        return self

    def choosing(self, name: str, batch: int) -> Self:
        """Return a register in which this model serves, as of the batch with this number."""
        return self.model_copy(
            update={
                "served": self.served if name == self.serving else [*self.served, name],
                "chosen_at": self.chosen_at | {name: batch},
                "superseded": [other for other in self.superseded if other != name],
            }
        )

    def superseding(self, *names: str) -> Self:
        return self.model_copy(update={"superseded": sorted({*self.superseded, *names})})

    def rolling_back(self, batch: int) -> Self:
        if len(self.served) < 2:
            raise InputError("there is no earlier model to go back to.")
        *earlier, last = self.served
        changes = {"served": earlier, "rolled_back": [*self.rolled_back, last]}
        return self.model_copy(update=changes).choosing(earlier[-1], batch)
