"""The workflow's model `lyrics`: transcripts as a stored feature, and a test set ranked by its words alone."""

import json
from pathlib import Path

import numpy as np

from csi.channels.lyrics.hearing import NoWhisper, marked, model_folder, music_spans, transcriber
from csi.channels.lyrics.scores import Words, words_chance
from csi.channels.lyrics.words import Line, Transcript
from csi.corpus.tracks import select
from csi.evaluation.saved import score_matrix, usable, write_matrix
from csi.features.compute import from_samples
from csi.features.layout import VALUES, open_store
from csi.settings import Extractor, Recipe, Selection
from csi.storage.tables import write_csv


def fetch(model: str) -> None:
    try:
        model_folder(model)
    except NoWhisper as error:
        raise NoWhisper(str(error).replace("--lyrics-model FOLDER` here", "lyrics_model: FOLDER` to it")) from None


def stored_transcript(samples: np.ndarray, rate: int, model: str) -> np.ndarray:
    """The bytes of its JSON."""
    heard = transcriber(model)([samples])
    if heard.lines:
        cqt = from_samples(samples, rate, ["cqt"], Recipe())["cqt"]["cqt"]
        heard = heard._replace(lines=marked(heard.lines, music_spans(cqt)))
    return np.frombuffer(json.dumps(heard).encode(), np.uint8)


def score_lyrics(
    catalogue: Path,
    selection: Selection,
    features: Path,
    extractor: Extractor,
    transcripts: Path,
    matrix: Path,
    scores: Path,
    queries: Path,
    neighbours: Path,
) -> None:
    """The workflow's step. A pair's score is minus the logarithm of its chance, and so 0 if either has no words."""
    entries = select(catalogue, selection)
    with open_store(features, extractor.name, Recipe(extractors=(extractor,))) as store:
        heard = [Transcript.from_json(json.loads(store.read(e.key, VALUES).tobytes())) for e in entries if e.key]
    tracks, words = usable(entries), list(map(Words, heard))
    lines = [(track.track, its.language, *line) for track, its in zip(tracks, heard, strict=True) for line in its.lines]
    write_csv(transcripts, ["track", "language", *Line._fields], lines)

    def similarity(rows: np.ndarray) -> np.ndarray:
        chances = np.array([np.array([words_chance(words[row], other) for other in words]) for row in rows])
        return (0 - np.log(chances)).astype(np.float32)

    write_matrix(matrix, similarity, tracks)
    score_matrix(matrix, entries, "words", None, (scores, queries, neighbours))
