"""What a model is given of a track: its stored CQT and, if its encoder reads another feature, that too.

Every model needs the CQT, since that tells where the music is.
"""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from csi.errors import CsiError
from csi.features.layout import FRAME_SECONDS, VALUES, open_store
from csi.settings import Feature, Recipe


@dataclass(frozen=True)
class WithFeature:
    """It is measured and cut in the CQT's frames, as a plain CQT is."""

    cqt: np.ndarray
    values: np.ndarray  # (frames, size)
    frame_rate: float  # of the values

    def __len__(self) -> int:
        return len(self.cqt)

    def __getitem__(self, frames: slice) -> "WithFeature":
        (start, stop, _), scale = frames.indices(len(self)), FRAME_SECONDS * self.frame_rate
        first = min(round(start * scale), len(self.values) - 1)
        last = max(first + 1, round(stop * scale)) if stop < len(self) else None
        return replace(self, cqt=self.cqt[frames], values=self.values[first:last])

    def copy(self) -> "WithFeature":
        return replace(self, cqt=self.cqt.copy(), values=self.values.copy())


Input = np.ndarray | WithFeature


def cqt_of(given: Input) -> np.ndarray:
    return given.cqt if isinstance(given, WithFeature) else given


def values_of(given: Input) -> np.ndarray:
    """What the encoder reads."""
    return given.values if isinstance(given, WithFeature) else given


def features_of(recipe: Recipe) -> list[str]:
    """Those to compute for a model that has this recipe."""
    return ["cqt", *(each.name for each in recipe.extractors)]


def input_of(found: Any, recipe: Recipe) -> Input:
    """From what `compute` gives for the `features_of` a model's recipe."""
    cqt, own = found["cqt"]["cqt"], recipe.extractor
    return WithFeature(cqt, found[own.name][VALUES], own.frame_rate) if own else cqt


def stored_size(folder: Path, feature: Feature, recipe: Recipe) -> int:
    """The values in a frame. The shards tell it, since a bare GPU node may be unable to compute the feature."""
    with open_store(folder, feature, recipe) as store:
        for key in store:
            return store.read(key, VALUES, 0, 1).shape[1]
    raise CsiError(f"{store.folder} holds no track. See `csi status`.")


class StoredInputs:
    """A data set's shards, as a model with this recipe reads them."""

    def __init__(self, folder: Path, recipe: Recipe) -> None:
        self._extractor, self._cqt = recipe.extractor, open_store(folder, "cqt", recipe)
        self._own = open_store(folder, self._extractor.name, recipe) if self._extractor else self._cqt
        self._array = VALUES if self._extractor else "cqt"

    def length(self, key: str) -> int:
        """Of the `values`."""
        return self._own.length(key, self._array)

    def values(self, key: str, stop: int | None = None) -> np.ndarray:
        """What the encoder reads."""
        return self._own.read(key, self._array, 0, stop)

    def read(self, key: str) -> Input:
        cqt = self._cqt.read(key, "cqt")
        return WithFeature(cqt, self.values(key), self._extractor.frame_rate) if self._extractor else cqt

    def __enter__(self) -> "StoredInputs":
        return self

    def __exit__(self, *_: Any) -> None:
        self._cqt.__exit__()
        self._own.__exit__()
