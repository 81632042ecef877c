"""Where the workflow keeps each thing, relative to the working directory. A name may be a Snakemake wildcard."""

import re
from collections.abc import Callable
from pathlib import Path

from csi.features.prepared import PREPARED_FILE
from csi.models.encoders import MODEL_FILE
from csi.planning.schema import Config
from csi.settings import Run


def _place(pattern: str) -> Callable[..., Path]:
    """A function that takes a value for each name in the pattern, in order."""
    template = re.sub(r"<\w+>", "{}", pattern)
    return lambda *values: Path(template.format(*values))


cache = _place("resources/sources/<dataset>")
data = _place("results/data/<dataset>/<file>")
manifest = _place("results/data/<dataset>/manifest.csv")
downloaded = _place("results/data/<dataset>/downloaded")
rendered = _place("results/data/<dataset>/rendered")
inventory = _place("results/data/<dataset>/inventory.jsonl")
stamp = _place("results/data/<dataset>/extracted/<job>.json")
degraded_stamp = _place("results/data/<dataset>/degraded/<degradation>.json")
catalogue = _place("results/data/<dataset>/catalogue.jsonl")
prepared = _place(f"results/data/<dataset>/{PREPARED_FILE}")
leaks = _place("results/data/<dataset>/leaks/<tests>.json")
notes = _place("results/data/<dataset>/notes.jsonl")
clusters = _place("results/data/<dataset>/clusters/<split>.<method>.<count>.h5")
sung_downloaded = _place("results/data/singing.<dataset>/downloaded")
sung_catalogue = _place("results/data/singing.<dataset>/<rate>.json")
run = _place("results/runs/<run>")
model = _place(f"results/runs/<run>/{MODEL_FILE}")
training = _place("results/runs/<run>/training.json")
embeddings = _place("results/runs/<run>/<holdout>/embeddings.npy")
vectors = _place("results/runs/<run>/<holdout>/vectors.npz")
scores = _place("results/runs/<run>/<holdout>/scores.json")
queries = _place("results/runs/<run>/<holdout>/queries.csv")
neighbours = _place("results/runs/<run>/<holdout>/neighbours.csv")
matrix = _place("results/runs/<run>/<holdout>/similarities.npy")
weights = _place("results/runs/<run>/<holdout>/weights.json")
transcripts = _place("results/runs/<run>/<holdout>/transcripts.csv")
excerpts = _place("results/runs/<run>/<holdout>/excerpts.csv")
degraded = _place("results/runs/<run>/<holdout>/degraded/<degradation>.csv")
clip_scores = _place("results/runs/<run>/<dataset>.<part>.csv")
clip_notes = _place("results/runs/<run>/notes/<dataset>.<part>")
training_log = _place("logs/train/<run>.log")
FETCHED = Path("resources/fetched")  # stamps
fetched_midi = _place(f"{FETCHED}/midi/<dataset>")
fetched_speech = _place(f"{FETCHED}/speech/<dataset>")
fetched_encoder = _place(f"{FETCHED}/encoders/<encoder>")
fetched_whisper = _place(f"{FETCHED}/whisper/<model>")
RESULTS = Path("results")
REPORT = RESULTS / "report.html"
REPORTS = RESULTS / "reports"  # a folder for each config


def page(folder: Path) -> Path:
    return folder / REPORT.name


def table(name: str, folder: Path = RESULTS) -> list[Path]:
    return [folder / "tables" / f"{name}.{suffix}" for suffix in ("csv", "md", "tex", "json")]


def figure(name: str, folder: Path = RESULTS) -> list[Path]:
    """The picture twice, and its points."""
    return [folder / "figures" / f"{name}.{suffix}" for suffix in ("pdf", "png", "csv")]


def chart(name: str, folder: Path = RESULTS) -> list[Path]:
    """A figure's files, then the SVG that the page shows."""
    return [*figure(name, folder), figure(name, folder)[0].with_suffix(".svg")]


def audio(config: Config, dataset: str) -> Path:
    return (config.paths.audio or Path("resources/audio")) / dataset


def features(config: Config, dataset: str) -> Path:
    return (config.paths.features or Path("results/features")) / dataset


def sung(dataset: str) -> str:
    """A singing set's name among the folders of data sets. No cover set's has a dot."""
    return f"singing.{dataset}"


def trained_on(settings: Run) -> Path | None:
    """The catalogue that a run trains on, if it trains."""
    if not settings.trains:
        return None
    return notes(settings.train) if settings.training.input == "notes" else catalogue(settings.train)
