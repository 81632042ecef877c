"""A library that is indexed once for a file of tests, and that each of them may change."""

import shutil
from pathlib import Path

import pytest
from songs import write

import csi
from csi.channels import reading


def indexed_once(tmp_path_factory, sounds, model=None):
    """Writes `sounds` by their paths, and indexes those in `m`.

    Returns a function that enters the folder as it was then. It is always the same one, since a library has full paths.
    """
    folder, kept = tmp_path_factory.mktemp("workplace"), tmp_path_factory.mktemp("kept")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setattr(reading, "IN_PROCESS", 99)
        for name, samples in sounds.items():
            write(Path(name), samples)
        csi.Library("library", model).index("m")
    shutil.copytree(folder, kept, dirs_exist_ok=True)

    def restored(monkeypatch):
        shutil.rmtree(folder)
        monkeypatch.chdir(shutil.copytree(kept, folder))
        return csi.Library("library")

    return restored
