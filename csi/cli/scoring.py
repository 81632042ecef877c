"""`csi evaluate`, `csi embed` and `csi score`."""

import logging
from pathlib import Path

import csi
from csi.cli.printing import Record, print_rows
from csi.report.remarks import explanations
from csi.settings import Matching

log = logging.getLogger(__name__)


def print_scores(scores: Record, as_json: bool) -> None:
    print_rows(scores, as_json)
    for note in explanations([scores]):
        log.warning("%s", note)


def evaluate(data: str, model: str, part: str | None, matching: Matching | None, as_json: bool) -> None:
    print_scores(csi.evaluate(data, model, part=part, matching=matching), as_json)


def score(embeddings: str, manifest: str, as_json: bool) -> None:
    print_scores(csi.score(embeddings, manifest), as_json)


def embed(audio: list[str], output: Path, model: str) -> None:
    csi.embed(audio, model, output=output)
