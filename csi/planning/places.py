"""Where the workflow keeps each thing, relative to the working directory. A name may be a Snakemake wildcard."""

from pathlib import Path

from csi.models.encoders import MODEL_FILE
from csi.planning.schema import Config
from csi.settings import Run

RESULTS = Path("results")
REPORT = RESULTS / "report.html"
TABLE_FORMATS = ("csv", "md", "tex", "json")


def cache(dataset: str) -> Path:
    return Path("resources", "sources", dataset)


def audio(config: Config, dataset: str) -> Path:
    return (config.paths.audio or Path("resources", "audio")) / dataset


def features(config: Config, dataset: str) -> Path:
    return (config.paths.features or RESULTS / "features") / dataset


def data(dataset: str, name: str) -> Path:
    return RESULTS / "data" / dataset / name


def manifest(dataset: str) -> Path:
    return data(dataset, "manifest.csv")


def inventory(dataset: str) -> Path:
    return data(dataset, "inventory.jsonl")


def stamp(dataset: str, job: int | str) -> Path:
    return data(dataset, f"extracted/{job}.json")


def catalogue(dataset: str) -> Path:
    return data(dataset, "catalogue.jsonl")


def notes(dataset: str) -> Path:
    return data(dataset, "notes.jsonl")


def trained_on(settings: Run) -> Path | None:
    """The catalogue that a run trains on, if it trains."""
    if not (settings.train and settings.training.epochs):
        return None
    return notes(settings.train) if settings.training.input == "notes" else catalogue(settings.train)


def clusters(dataset: str, split: str, method: str, count: int | str) -> Path:
    return data(dataset, f"clusters/{split}.{method}.{count}.h5")


def run(name: str) -> Path:
    return RESULTS / "runs" / name


def model(name: str) -> Path:
    return run(name) / MODEL_FILE


def embeddings(name: str, holdout: str) -> Path:
    return run(name) / holdout / "embeddings.npy"


def vectors(name: str, holdout: str) -> Path:
    return run(name) / holdout / "vectors.npz"


def scores(name: str, holdout: str) -> Path:
    return run(name) / holdout / "scores.json"


def queries(name: str, holdout: str) -> Path:
    return run(name) / holdout / "queries.csv"


def neighbours(name: str, holdout: str) -> Path:
    return run(name) / holdout / "neighbours.csv"


def training(name: str) -> Path:
    return run(name) / "training.json"


def sung(dataset: str) -> str:
    """A singing set's name among the folders of data sets. No cover set's has a dot."""
    return f"singing.{dataset}"


def sung_catalogue(dataset: str, rate: int | str) -> Path:
    return data(sung(dataset), f"{rate}.json")


def clip_scores(name: str, dataset: str, part: str) -> Path:
    return run(name) / f"{dataset}.{part}.csv"


def table(name: str) -> list[Path]:
    return [RESULTS / "tables" / f"{name}.{suffix}" for suffix in TABLE_FORMATS]


def figure(name: str) -> list[Path]:
    """The picture twice, and its points."""
    return [RESULTS / "figures" / f"{name}.{suffix}" for suffix in ("pdf", "png", "csv")]
