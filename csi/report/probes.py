"""A study of kind `probes`: how much F0 register and timbre each model's embeddings of unseen works still hold."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from csi.features.layout import open_store
from csi.metrics.intervals import Sample
from csi.planning import places
from csi.planning.plan import Cell, PlannedStudy
from csi.report import cells
from csi.report.cells import Record
from csi.report.probing import FOLDS, accuracy, explained
from csi.report.results import Results
from csi.report.scores import read_scores
from csi.report.tables import Table

FEWEST_TRACKS = 20
TRACKS_A_CLUSTER = 20
MOST_CLUSTERS = 100  # the paper's number
HEADINGS = {"f0_r2": "F0 R²", "timbre_accuracy": "Timbre accuracy"}
NOTE = (
    "Lower is more disentangled, but an embedding that holds nothing scores low too, so MAP stands beside. F0: a "
    "track's median voiced log-F0; an R² of 0 or less means that nothing was recovered. "
    "Timbre: its k-means cluster within the test set; always guessing the largest "
    f"scores Majority. Ridge probes, in {FOLDS} folds of whole works, with the penalty chosen inside each fold."
)


@dataclass(frozen=True)
class Factor:
    """What one probe looks for."""

    rows: np.ndarray  # of the embeddings
    works: list[str]
    values: np.ndarray
    probe: Callable[..., Sample]


def too_small(works: list[str], which: str) -> str:
    if len(works) >= FEWEST_TRACKS and len(set(works)) >= FOLDS:
        return ""
    has = f"the test set has {len(works)} of {len(set(works))}"
    return f"a probe needs {FEWEST_TRACKS} {which} of {FOLDS} unseen works, and {has}"


def timbre_labels(vectors: np.ndarray) -> np.ndarray:
    from sklearn.cluster import KMeans

    count = min(MOST_CLUSTERS, max(2, len(vectors) // TRACKS_A_CLUSTER), len(np.unique(vectors, axis=0)))
    return KMeans(count, n_init=3, random_state=0).fit_predict(vectors)


def factors(results: Results, cell: Cell) -> tuple[dict[str, Factor], Record]:
    """The factors that a cell's test set can be probed for, and what to say of them."""
    assert cell.holdout
    entries = results.unseen(cell)
    rows, works = np.array(list(entries)), [entry.track.work for entry in entries.values()]
    if reason := too_small(works, "tracks"):
        return {}, {"reason": reason}
    folder, recipe = places.features(results.config, cell.holdout.dataset), results.config.features.recipe
    with open_store(folder, "f0", recipe) as f0, open_store(folder, "timbre", recipe) as timbre:
        pitches = (f0.read(entry.key, "f0").astype(float) for entry in entries.values())
        register = np.array([np.median(np.log2(hertz[hertz > 0])) if hertz.any() else np.nan for hertz in pitches])
        labels = timbre_labels(np.stack([timbre.read(entry.key, "timbre") for entry in entries.values()]))
    voiced, sizes = np.flatnonzero(~np.isnan(register)), np.bincount(labels)
    sung = [works[at] for at in voiced]
    found = {
        "f0_r2": Factor(rows[voiced], sung, register[voiced], explained),
        "timbre_accuracy": Factor(rows, works, labels, accuracy),
    }
    notes = [f"Probed: {len(works):,} tracks of {len(set(works)):,} unseen works, {len(sung):,} of them voiced."]
    for key, reason in (("f0_r2", too_small(sung, "voiced tracks")), ("timbre_accuracy", "")):
        if reason := reason or "every track has the same value" * (not np.ptp(found[key].values)):
            notes.append(f"No {HEADINGS[key]}: {reason}.")
            del found[key]
    facts = {"probed_tracks": len(works), "probed_works": len(set(works)), "voiced_tracks": len(sung), "notes": notes}
    return found, facts | {"timbre_clusters": len(sizes), "timbre_majority": float(sizes.max() / sizes.sum())}


def probes_table(results: Results, planned: PlannedStudy) -> Table:
    examples = {(cell.split, cell.train, cell.holdout): cell for cell in planned.cells}
    targets = cache(lambda place: factors(results, examples[place]))

    @cache
    def samples(runs: tuple[str, ...], place: tuple) -> dict[str, Sample]:
        seeds = [results.embeddings(run, examples[place]) for run in runs]
        return {
            key: factor.probe([vectors[factor.rows] for vectors in seeds], factor.values, factor.works)
            for key, factor in targets(place)[0].items()
        }

    def measure(cell: Cell) -> Record:
        place = cell.split, cell.train, cell.holdout
        record = dict(targets(place)[1])
        if "reason" in record:
            return record
        for key, sample in samples(cell.runs, place).items():
            record |= cells.estimated(key, sample)
            if cell.base:
                record |= cells.compared(f"{key}_change", sample, samples(cell.base, place)[key])
        return record | {"map": float(np.mean([read_scores(run, cell)["map"] for run in cell.runs]))}

    keys = ["probed_tracks", "probed_works", "voiced_tracks", "timbre_clusters", "timbre_majority", "map"]
    columns = [cells.plain_column("MAP", "map", ".3f")]
    for key, heading in HEADINGS.items():
        keys += cells.estimate_keys(key) + cells.difference_keys(f"{key}_change")
        columns += [cells.mean_column(heading, key, min), cells.interval_column(key)]
        columns += cells.difference_columns("Change", f"{key}_change")
    columns += [
        cells.plain_column("Majority", "timbre_majority", ".3f"),
        cells.plain_column("k", "timbre_clusters", "d"),
    ]
    return cells.cell_table(results, planned, measure, keys, columns, [NOTE])
