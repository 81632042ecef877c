"""A library's folder: its store, a copy of its model, and the lock of whoever writes to it."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from csi.channels.channel import Channel, Task, channels_for, first_facts
from csi.errors import CsiError, Damaged
from csi.library.database import create
from csi.library.sifting import sift
from csi.library.store import Store
from csi.models.encoders import MODEL_FILE
from csi.models.headers import read_header, read_run
from csi.settings import Run
from csi.storage.atomic import locked, sweep
from csi.storage.faults import explained

if TYPE_CHECKING:
    from csi.models.model import Model

ModelSource: TypeAlias = "str | Path | Model"

DEFAULT_MODEL = "starter"
STORE, LOCK = "library.sqlite", "writer.lock"


class Folder:
    """The `wanted` model makes a new library. An existing one must have been made with it."""

    def __init__(self, path: Path, wanted: "ModelSource | None" = None) -> None:
        self.path, self.wanted = path, wanted

    @property
    def has_store(self) -> bool:
        return (self.path / STORE).is_file()

    def store(self, may_migrate: bool = True) -> Store:
        if not self.has_store:
            raise CsiError(f"There is no library at {self.path}. Make one with `csi index LIBRARY AUDIO...`.")
        with (store := Store(self.path / STORE, may_migrate)).reading():
            unsifted = store.unsifted()
        if unsifted and may_migrate:
            sift(store, [each for each in self.channels(store, "recording") if each.reads == "cqt"], unsifted)
        return store

    def channels(self, store: Store, task: Task | None = None) -> list[Channel]:
        """They load the model when they first need it."""
        with store.reading():
            return channels_for(task, store.facts(), lambda: self.model)

    @contextmanager
    def _own_model(self) -> Iterator[Path]:
        """The file of the library's model. Damage to it is named, here or as it is loaded."""
        copy = self.path / MODEL_FILE
        with (store := self.store(may_migrate=False)).reading():
            checksum = store.facts()["model"]
        try:
            if not copy.is_file() or read_header(copy).checksum != checksum:
                raise Damaged
            yield copy
        except Damaged:
            raise Damaged(f"{copy} is missing or damaged. Restore it, or delete its folder and index again.") from None

    @cached_property
    def run(self) -> Run:
        """The settings of the library's model, without loading it."""
        with self._own_model() as copy:
            return read_run(copy)

    @cached_property
    def model(self) -> "Model":
        with self._own_model() as copy:
            from csi.models.files import identity, on_device

            model = on_device(copy)
        if self.wanted is not None and identity(on_device(self.wanted)) != identity(model):
            raise CsiError(
                f"{self.path} was made with another model ({model.name}). "
                "Leave the model out, or index into a new library."
            )
        return model

    def model_name(self, task: Task = "recording") -> str:
        """Of the model that serves this task, without loading it. Empty if there is no library."""
        if not self.has_store:
            return ""
        own = (channel.own_model for channel in self.channels(self.store(may_migrate=False), task))
        return next(filter(None, own), "") or self.run.model_name

    def is_new(self) -> bool:
        path = self.path
        if (path / STORE).exists():
            return False
        if path.is_file() or (path.exists() and any(path.iterdir()) and not (path / LOCK).exists()):
            raise CsiError(f"{path} exists and is no library. Name a new folder for the library, then the audio.")
        return True

    @contextmanager
    def writing(self, may_create: bool = False) -> Iterator[Store]:
        """A second writer waits, and then finds the first one's work done."""
        model = None
        if may_create and self.is_new():
            from csi.models.files import on_device

            model = on_device(DEFAULT_MODEL if self.wanted is None else self.wanted)
            model.check_matching(model.search_matching)
            with explained(self.path):
                self.path.mkdir(parents=True, exist_ok=True)
        else:
            self.store(may_migrate=False)  # no lock is left in a folder that is no library
        with locked(self.path / LOCK, f"Waiting for another process to finish writing to {self.path}."):
            sweep(self.path)
            if model and not self.has_store:
                self._create(model)
                if model is not self.wanted:  # the copy need not be loaded, unless the caller holds this one
                    self.model = model
            yield self.store()

    def _create(self, model: "Model") -> None:
        from csi.models.files import save_model

        save_model(model, self.path / MODEL_FILE)
        create(self.path / STORE, {"model": read_header(self.path / MODEL_FILE).checksum, **first_facts(model)})
