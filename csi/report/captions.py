"""The words around the numbers: what models and data sets are called, captions, and notes that several tables bear."""

from csi.corpus.sources import KINDS
from csi.models.encoders import encoder_spec
from csi.objectives import settings_of
from csi.planning.plan import Cell, Plan
from csi.planning.schema import Config
from csi.report.tables import Record

SYNTHETIC = "Synthetic data is audio rendered from notes. Scores on it say nothing of how a model does on recordings."
ONE_SEED = "There is one seed, so the intervals and p leave out the luck of training. List three or more seeds."
TRUSTED_FROM = 10  # works or singers: resampling fewer gives intervals that are too narrow


def is_synthetic(config: Config, dataset: str | None) -> bool:
    return bool(dataset and KINDS[config.datasets[dataset.partition(":")[0]].kind].rendered)


def dataset_label(config: Config, dataset: str) -> str:
    return f"{dataset} (synthetic)" if is_synthetic(config, dataset) else dataset


def model_label(plan: Plan, cell: Cell) -> str:
    """A study's label, such as "w/o KDM", with its encoder. The config's own models keep their names."""
    title = encoder_spec(cell.encoder).title
    return cell.model if cell in plan.scores or title in cell.model else f"{title}: {cell.model}"


def caption(config: Config, cell: Cell, scores: Record | None) -> str:
    """What a cell was trained and tested on, with the test set's size if it has scores."""
    trained = f"Trained on {dataset_label(config, cell.train)}, {cell.split} split; tested" if cell.train else "Tested"
    tested = f"{trained} on {dataset_label(config, cell.test)}"
    if not scores:
        return tested
    return f"{tested}: {scores['tracks']:,} tracks, {scores['queries']:,} queries, coverage {scores['coverage']:.1%}"


def model_notes(plan: Plan, cells: list[Cell]) -> list[str]:
    encoders = (encoder_spec(cell.encoder) for cell in cells)
    rebuilt = dict.fromkeys(encoder.title for encoder in encoders if encoder.reconstruction)
    notes = [f"{title} is a reconstruction: the original's layers are not public." for title in rebuilt]
    caveats = {model_label(plan, cell): settings_of(plan.runs[cell.runs[0]]).caveat for cell in cells if cell.runs}
    for caveat in sorted(set(caveats.values()) - {""}):
        notes.append(f"These models use {caveat}: {', '.join(name for name in caveats if caveats[name] == caveat)}.")
    if any(is_synthetic(plan.config, name) for cell in cells if cell.holdout for name in (cell.train, cell.test)):
        notes.append(SYNTHETIC)
    return notes
