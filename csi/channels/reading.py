"""Files to the features that a model reads. This needs no PyTorch, so it can begin before the model is loaded."""

import os
from collections.abc import Generator, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager

from tqdm import tqdm

from csi.cores import cores
from csi.corpus.tracks import Track
from csi.errors import CsiError, UnusableAudio
from csi.features.compute import Outcome, compute, compute_many, holds_audio
from csi.features.inputs import features_of
from csi.models.encoders import CHROMA_READERS, encoder_spec
from csi.settings import Recipe, Run

IN_PROCESS = 2  # so few tracks are decoded sooner than a worker starts


def _in_process(tracks: Sequence[Track], recipe: Recipe) -> Generator[Outcome, None, None]:
    for track in tracks:
        try:
            yield compute(track, features_of(recipe), recipe)
        except UnusableAudio as reason:
            yield reason


def _absence(track: Track, recipe: Recipe) -> UnusableAudio | None:
    if not (track.path and track.path.is_file()):
        return UnusableAudio("no such file" if track.path else "not downloaded")
    if recipe.extractor and not holds_audio(track):
        return UnusableAudio("not a recording, and the model's feature is made from audio")
    return None if os.access(track.path, os.R_OK) else UnusableAudio("no permission to read it")


@contextmanager
def reading_by(recipe: Recipe, tracks: Sequence[Track], meanwhile: bool = False) -> Iterator[Iterator[Outcome]]:
    """Gives each track's features in order, or why it cannot be used.

    With `meanwhile`, the caller has other slow work to do first, so even a single track goes to another core.
    """
    absences = [_absence(track, recipe) for track in tracks]
    present = [track for track, absence in zip(tracks, absences, strict=True) if not absence]

    def in_order(computed: Iterator[Outcome]) -> Generator[Outcome, None, None]:
        for absence in tqdm(absences, unit="track", disable=None if len(tracks) > IN_PROCESS else True, leave=False):
            yield absence or next(computed)

    if len(present) > IN_PROCESS or (meanwhile and cores() > 1):
        computed = compute_many(((track, features_of(recipe)) for track in present), recipe, cores())
    else:
        computed = _in_process(present, recipe)
    with closing(computed), closing(in_order(computed)) as read:
        yield read


def reading(run: Run, tracks: Sequence[Track], meanwhile: bool = False) -> AbstractContextManager[Iterator[Outcome]]:
    """For a model, by its own recipe."""
    if not encoder_spec(run.encoder).chroma and (bare := next((each for each in tracks if each.chroma), None)):
        name, able = run.model_name, ", ".join(CHROMA_READERS)
        raise CsiError(f"{bare.path} has only chroma, and {name} reads the CQT. These can use chroma: {able}.")
    return reading_by(run.recipe, tracks, meanwhile)
