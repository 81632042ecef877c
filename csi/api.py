"""The public functions: all that stays compatible from release to release in Python. PyTorch loads when needed."""

import logging
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from csi.corpus.inputs import existing, labelled_tracks, named_tracks
from csi.corpus.manifest import read_manifest
from csi.errors import CsiError
from csi.search.evaluation import rank_tracks, summary

if TYPE_CHECKING:
    from csi.models.model import Model

DEFAULT_MODEL = "2dfm"

ModelSource: TypeAlias = "str | Path | Model"

log = logging.getLogger(__name__)


def load_model(model: ModelSource = DEFAULT_MODEL) -> "Model":
    """A model from a built-in name, a run's folder or a model file, on a GPU if there is one."""
    from csi.models import embedding, files

    return files.load_model(model).to(embedding.choose_device("auto")) if isinstance(model, str | Path) else model


def embed(audio: str | Path | Iterable[str | Path], model: ModelSource = DEFAULT_MODEL) -> np.ndarray:
    """One row of unit length for each track of the files, folders or manifests, in order.

    A track that cannot be read raises `CsiError`, so that rows always line up with inputs.
    """
    from csi.models.recordings import embed_tracks

    tracks = named_tracks([audio] if isinstance(audio, str | Path) else audio)
    vectors, _, skipped = embed_tracks(load_model(model), tracks)
    if skipped:
        raise CsiError(skipped[0])
    return vectors


def evaluate(data: str | Path, model: ModelSource = DEFAULT_MODEL, *, part: str | None = None) -> dict[str, Any]:
    """Scores on a folder or manifest: its test rows if it has any, unless `part` is train, val, test or all.

    Tracks that cannot be read are logged, and lower `coverage`.
    """
    from csi.models.recordings import embed_tracks

    listed = labelled_tracks(data)
    part = part or ("test" if any(track.split == "test" for track in listed) else "all")
    listed = [track for track in listed if part in ("all", track.split)]
    if not listed:
        raise CsiError(f"{data} has no track whose split is {part}.")
    loaded = load_model(model)
    vectors, tracks, skipped = embed_tracks(loaded, listed)
    for line in skipped:
        log.warning("Skipped %s", line)
    name = str(model) if isinstance(model, str | Path) else loaded.run.encoder
    row = {"model": name, "test": str(data), "part": part, "matching": "track"}
    return row | summary(rank_tracks(vectors, tracks), len(tracks), len(listed))


def score(embeddings: np.ndarray | str | Path, manifest: str | Path) -> dict[str, Any]:
    """Scores for anyone's embeddings: an array or `.npy` file with one vector for each row of the manifest."""
    tracks = read_manifest(existing(manifest), need="work")
    name = embeddings if isinstance(embeddings, str | Path) else "The array"
    try:
        vectors = np.lib.format.open_memmap(existing(name), "r") if name is embeddings else np.asarray(embeddings)
    except ValueError as error:
        raise CsiError(f"{name} is not an array of numbers. Write it with numpy.save.") from error
    if vectors.ndim != 2 or len(vectors) != len(tracks) or not vectors.size or vectors.dtype.kind not in "fiub":
        raise CsiError(
            f"{name} is {vectors.dtype} of shape {vectors.shape}, and {manifest} has {len(tracks)} rows. "
            "Give one vector of real numbers for each row."
        )
    return summary(rank_tracks(vectors, tracks), len(tracks), len(tracks))
