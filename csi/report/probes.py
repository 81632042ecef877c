"""A study of kind `probes`: how much F0 register and timbre each model's embeddings of unseen works still hold."""

from collections.abc import Callable
from functools import cache, partial

import numpy as np

from csi.features.layout import open_store
from csi.metrics.intervals import Difference, Estimate, Sample, difference, estimate, keyed, keys_of
from csi.planning import places
from csi.planning.plan import Cell, PlannedStudy
from csi.report.cells import Layout, cell_table
from csi.report.columns import Column, change_columns, interval_column, mean_column, p_column, with_arrow
from csi.report.probing import FOLDS, accuracy, explained
from csi.report.results import Results
from csi.report.tables import Table
from csi.storage.tables import Record

Probe = tuple[np.ndarray, Callable[..., Sample]]  # rows of the embeddings, and what scores each seed's on them

FEWEST_TRACKS = 20
TRACKS_A_CLUSTER = 20
MOST_CLUSTERS = 100  # the paper's number
NOTE = (
    "Lower is more disentangled, but an embedding that holds nothing scores low too, so MAP stands beside. F0: a "
    "track's median voiced log-F0; an R² of 0 or less means that nothing was recovered. "
    "Timbre: its k-means cluster within the test set; always guessing the largest "
    f"scores Majority. Ridge probes, in {FOLDS} folds of whole works, with the penalty chosen inside each fold."
)


def too_small(works: list[str], which: str) -> str:
    if len(works) >= FEWEST_TRACKS and len(set(works)) >= FOLDS:
        return ""
    has = f"the test set has {len(works)} of {len(set(works))}"
    return f"a probe needs {FEWEST_TRACKS} {which} of {FOLDS} unseen works, and {has}"


def timbre_labels(vectors: np.ndarray) -> np.ndarray:
    from sklearn.cluster import KMeans

    count = min(MOST_CLUSTERS, max(2, len(vectors) // TRACKS_A_CLUSTER), len(np.unique(vectors, axis=0)))
    return KMeans(count, n_init=3, random_state=0).fit_predict(vectors)


def probes_of(results: Results, cell: Cell) -> tuple[dict[str, Probe], Record]:
    """The probes that a cell's test set allows, and what to say of them."""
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
    found: dict[str, Probe] = {}
    notes = [f"Probed: {len(works):,} tracks of {len(set(works)):,} unseen works, {len(sung):,} of them voiced."]
    if reason := too_small(sung, "voiced tracks"):
        notes.append(f"No F0 R²: {reason}.")
    elif np.ptp(register[voiced]):
        found["f0_r2"] = rows[voiced], partial(explained, values=register[voiced], works=sung)
    else:
        notes.append("No F0 R²: every track has the same value.")
    if np.ptp(labels):
        found["timbre_accuracy"] = rows, partial(accuracy, labels=labels, works=works)
    else:
        notes.append("No Timbre accuracy: every track has the same value.")
    facts = {"probed_tracks": len(works), "probed_works": len(set(works)), "voiced_tracks": len(sung), "notes": notes}
    return found, facts | {"timbre_clusters": len(sizes), "timbre_majority": float(sizes.max() / sizes.sum())}


def probes_table(results: Results, planned: PlannedStudy) -> Table:
    examples = {(cell.train, cell.split, cell.holdout): cell for cell in planned.cells}
    probes = cache(lambda scenario: probes_of(results, examples[scenario]))

    @cache
    def sample(scenario: tuple, key: str, runs: tuple[str, ...]) -> Sample:
        rows, score = probes(scenario)[0][key]
        return score([results.embeddings(run, examples[scenario])[rows] for run in runs])

    def measure(cell: Cell) -> Record:
        scenario = cell.train, cell.split, cell.holdout
        found, facts = probes(scenario)
        if "reason" in facts:
            return results.record(cell) | facts
        record = results.record(cell, "map") | facts
        for key in found:
            own = sample(scenario, key, cell.runs)
            record |= keyed(key, estimate(own))
            if cell.base:
                record |= keyed(f"{key}_change", difference(own, sample(scenario, key, cell.base)))
        return record

    keys = ["probed_tracks", "probed_works", "voiced_tracks", "timbre_clusters", "timbre_majority", "map"]
    numbers = [Column("MAP", "map", ".3f")]
    for key, heading, short in (("f0_r2", "F0 R²", "R²"), ("timbre_accuracy", "Timbre accuracy", "accuracy")):
        keys += keys_of(key, Estimate) + keys_of(f"{key}_change", Difference)
        numbers += [mean_column(heading, key, ".3f", "min"), interval_column(heading, key, ".3f")]
        numbers += [*change_columns(f"Change in {short}", f"{key}_change", ".3f"), p_column(f"{key}_change")]
    numbers += [Column("Majority", "timbre_majority", ".3f"), Column("k", "timbre_clusters")]
    probed = [Column("F0 R²", "f0_r2", ".3f", "min"), Column("Timbre", "timbre_accuracy", ".3f", "min")]
    shown = [with_arrow(column) for column in (Column("MAP", "map", ".3f", "max"), *probed)]
    layout = Layout(keys, numbers, shown, {column.key: f"{column.key}_change" for column in probed})
    return cell_table(results, planned, measure, layout, NOTE)
