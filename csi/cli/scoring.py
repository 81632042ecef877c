"""`csi evaluate`, `csi embed` and `csi score`."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np

from csi import api
from csi.cli.printing import Record, print_rows
from csi.corpus.inputs import named_tracks
from csi.corpus.manifest import write_manifest
from csi.errors import CsiError
from csi.report.remarks import explanations
from csi.storage.atomic import replacing

log = logging.getLogger(__name__)


def print_scores(scores: Record, as_json: bool) -> None:
    print_rows(scores, as_json)
    for note in explanations([scores]):
        log.warning("%s", note)


def evaluate(
    data: str, model: str | None, part: str | None, matching: Literal["track", "segments"] | None, as_json: bool
) -> None:
    print_scores(api.evaluate(data, model or api.DEFAULT_MODEL, part=part, matching=matching), as_json)


def score(embeddings: str, manifest: str, as_json: bool) -> None:
    print_scores(api.score(embeddings, manifest), as_json)


def embed(audio: list[str], output: Path, model: str | None) -> None:
    if output.suffix != ".npy":
        raise CsiError(f"{output} must end in .npy.")
    manifest, listed = output.with_suffix(".csv"), list({track.track: track for track in named_tracks(audio)}.values())
    if manifest.exists() and (not output.exists() or any(manifest.samefile(Path(each).expanduser()) for each in audio)):
        raise CsiError(f"{manifest} would be overwritten by the list of embedded tracks. Choose another name for -o.")

    from csi.embedding.recordings import embed_tracks

    vectors, tracks, skipped = embed_tracks(api.load_model(model or api.DEFAULT_MODEL), listed)
    for line in skipped:
        log.warning("Skipped %s", line)
    if not tracks:
        raise CsiError("No track could be read, so nothing was written.")
    with replacing(output) as temporary:
        np.save(temporary, np.concatenate(vectors))
        write_manifest(manifest, [replace(track, work=track.work or track.track) for track in tracks])
    log.info("Embedded %d of %d tracks into %s; %s names its rows.", len(tracks), len(listed), output, manifest)
