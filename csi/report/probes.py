"""A study of kind `probes`: how much of F0, timbre or a label each model's embeddings of unseen works still hold."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from csi.corpus.labels import are_numbers, column_of, read_labels
from csi.corpus.tracks import Entry
from csi.features.layout import open_store
from csi.metrics.intervals import Difference, Estimate, Sample, difference, estimate, keyed, keys_of
from csi.planning import places
from csi.planning.cells import Cell
from csi.planning.plan import PlannedStudy
from csi.report.cells import Layout, cell_table
from csi.report.columns import Column, change_columns, interval_column, mean_column, p_column, with_arrow
from csi.report.folds import fold_runs, folds_of, share_tracks
from csi.report.probing import FOLDS, accuracy, explained
from csi.report.results import Results
from csi.report.tables import Table
from csi.settings import AUDIO_FACTORS
from csi.storage.tables import Record

FEWEST_TRACKS = 20
TRACKS_A_CLUSTER = 20
MOST_CLUSTERS = 100  # the paper's number; a label's rarer categories are left out too
NOTE = (
    "Lower is more disentangled, but an embedding that holds nothing scores low too, so MAP stands beside. Chance is "
    "what the best constant guess scores: an R² of 0, or the share of the commonest category. A probe has found "
    f"something only if its interval lies above that. Ridge probes, in {FOLDS} folds of whole works, with the penalty "
    "chosen inside each fold."
)
MEANINGS = {
    "f0": "F0: a track's median voiced log-F0.",
    "timbre": "Timbre: a track's k-means cluster within the test set.",
}
COUNTS = ["probed_tracks", "probed_works", "voiced_tracks"]


@dataclass(frozen=True)
class Target:
    """What is probed for."""

    label: str
    is_number: bool

    @property
    def name(self) -> str:
        return column_of(self.label)

    @property
    def key(self) -> str:
        return f"{self.name}_{'r2' if self.is_number else 'accuracy'}"

    @property
    def measure(self) -> str:
        return "R²" if self.is_number else "accuracy"

    @property
    def heading(self) -> str:
        return f"{self.name.capitalize()} {self.measure}"


@dataclass(frozen=True)
class Probe:
    """Of one target on one test set."""

    rows: np.ndarray  # of the embeddings
    score: Callable[[Sequence[np.ndarray]], Sample]  # of each seed's
    chance: float
    distinct: int  # values


def too_small(works: Sequence[str], which: str) -> str:
    if len(works) >= FEWEST_TRACKS and len(set(works)) >= FOLDS:
        return ""
    has = f"the test set has {len(works)} of {len(set(works))}"
    return f"a probe needs {FEWEST_TRACKS} {which} of {FOLDS} unseen works, and {has}"


def timbre_labels(vectors: np.ndarray) -> np.ndarray:
    from sklearn.cluster import KMeans

    count = min(MOST_CLUSTERS, max(2, len(vectors) // TRACKS_A_CLUSTER), len(np.unique(vectors, axis=0)))
    return KMeans(count, n_init=3, random_state=0).fit_predict(vectors)


def learnable(categories: Sequence, works: Sequence[str]) -> list:
    """Only the commonest categories, and none of a single work, which no probe that is tested on it can have met."""
    spread = Counter(category for category, _ in sorted(set(zip(map(str, categories), works, strict=True))))
    counts = Counter(sorted(category for category in categories if category is not None and spread[category] > 1))
    kept = dict(counts.most_common(MOST_CLUSTERS))
    return [category if category in kept else None for category in categories]


def values_of(results: Results, dataset: str, entries: list[Entry], target: Target) -> Sequence:
    """For each track, or None."""
    if target.label not in AUDIO_FACTORS:
        label = f"{target.name}:{'number' if target.is_number else 'category'}"
        values = read_labels([entry.track for entry in entries], label).values
        return values if target.is_number else learnable(values, [entry.track.work for entry in entries])
    feature = target.label
    with open_store(places.features(results.config, dataset), feature, results.config.features.recipe) as store:
        arrays = (store.read(entry.key, feature) for entry in entries)
        if feature == "timbre":
            return timbre_labels(np.stack(list(arrays))).tolist()
        return [np.median(np.log2(hertz[hertz > 0].astype(float))) if hertz.any() else None for hertz in arrays]


def probe_of(entries: dict[int, Entry], values: Sequence, target: Target) -> Probe | str:
    """Or why there can be none."""
    known = {row: value for row, value in zip(entries, values, strict=True) if value is not None}
    rows, works = np.array(list(known)), [entries[row].track.work for row in known]
    which = f"tracks with a {target.name}" + ("" if target.is_number else " that several works share")
    if reason := too_small(works, "voiced tracks" if target.label == "f0" else which):
        return reason
    distinct, labels = np.unique(list(known.values()), return_inverse=True)
    if len(distinct) < 2:
        return "every track has the same value"
    if target.is_number:
        return Probe(rows, partial(explained, values=distinct[labels], works=works), 0.0, len(distinct))
    commonest = float(np.bincount(labels).max() / len(labels))
    return Probe(rows, partial(accuracy, labels=labels, works=works), commonest, len(distinct))


def probes_of(results: Results, cell: Cell, targets: list[Target]) -> tuple[dict[Target, list[Probe]], Record]:
    """The probes that a cell's test set allows, one for each of its folds, and what to say of them."""
    assert cell.holdout
    folds = [results.unseen(fold) for fold in folds_of(cell)]
    works = [[entry.track.work for entry in entries.values()] for entries in folds]
    if reason := max(too_small(each, "tracks") for each in works):
        return {}, {"reason": reason + (" in one fold" if len(folds) > 1 else "")}
    apart = 1 if share_tracks(cell) else len(folds)  # the folds that count
    tracks, distinct = sum(map(len, works[:apart])), len(set().union(*works))
    facts: Record = {"probed_tracks": tracks, "probed_works": distinct}
    found, notes = {}, [f"Probed: {tracks:,} tracks of {distinct:,} unseen works."]
    for target in targets:
        values = [values_of(results, cell.holdout.dataset, list(entries.values()), target) for entries in folds]
        if target.label == "f0":
            facts["voiced_tracks"] = sum(value is not None for each in values[:apart] for value in each)
        tried = [probe_of(entries, each, target) for entries, each in zip(folds, values, strict=True)]
        if reasons := [each for each in tried if isinstance(each, str)]:
            notes.append(f"No {target.heading}: {reasons[0]}.")
            continue
        found[target] = probes = [each for each in tried if isinstance(each, Probe)]
        sizes = [len(probe.rows) for probe in probes]
        facts[f"{target.key}_chance"] = float(np.average([probe.chance for probe in probes], weights=sizes))
        if sum(sizes[:apart]) < tracks:
            notes.append(f"{target.heading} rests on {sum(sizes[:apart]):,} of them.")
        if target.label == "timbre":
            facts |= {"timbre_clusters": probes[0].distinct, "timbre_majority": facts[f"{target.key}_chance"]}
    return found, facts | {"notes": notes}


def joined(samples: list[Sample], same_works: bool) -> Sample:
    totals, weights = [each.totals for each in samples], [each.weights for each in samples]
    if same_works:
        return Sample(np.sum(totals, 0), np.sum(weights, 0))
    return Sample(np.hstack(totals), np.hstack(weights))


def targets_of(results: Results, planned: PlannedStudy) -> list[Target]:
    """Whether a label is a number is settled once, on all the sets that are probed."""
    datasets = dict.fromkeys(cell.holdout.dataset for cell in planned.cells if cell.holdout and cell.runs)

    def is_number(label: str) -> bool:
        if label in AUDIO_FACTORS:
            return label == "f0"
        return are_numbers([entry.track for dataset in datasets for entry in results.entries(dataset)], label)

    return list({each.key: each for each in (Target(name, is_number(name)) for name in planned.study.probes)}.values())


def layout_of(targets: list[Target]) -> Layout:
    keys = [*COUNTS, "timbre_clusters", "timbre_majority", "map"]
    numbers = [Column("MAP", "map", ".3f"), *change_columns("MAP gain", "gain", ".3f")]
    for target in targets:
        key, heading = target.key, target.heading
        keys += keys_of(key, Estimate) + keys_of(f"{key}_change", Difference)
        numbers += [mean_column(heading, key, ".3f", "min"), interval_column(heading, key, ".3f")]
        numbers.append(Column("Chance", f"{key}_chance", ".3f", follows=True))
        numbers += [*change_columns(f"Change in {target.measure}", f"{key}_change", ".3f"), p_column(f"{key}_change")]
        numbers += [Column("k", "timbre_clusters")] if target.label == "timbre" else []
    keys += [f"{target.key}_chance" for target in targets] + keys_of("gain", Difference)
    probed = [Column(each.heading.removesuffix(" accuracy"), each.key, ".3f", "min") for each in targets]
    shown = [with_arrow(column) for column in (Column("MAP", "map", ".3f", "max"), *probed)]
    return Layout(keys, numbers, shown, {"map": "gain"} | {column.key: f"{column.key}_change" for column in probed})


def probes_table(results: Results, planned: PlannedStudy) -> Table:
    targets = targets_of(results, planned)
    examples: dict[tuple, Cell] = {}  # the first cell of each scenario
    probes = cache(lambda scenario: probes_of(results, examples[scenario], targets))

    @cache
    def in_fold(scenario: tuple, target: Target, fold: int, runs: tuple[str, ...]) -> Sample:
        probe, cell = probes(scenario)[0][target][fold], folds_of(examples[scenario])[fold]
        return probe.score([results.embeddings(run, cell)[probe.rows] for run in runs])

    def measure(cell: Cell) -> Record:
        examples.setdefault(scenario := (cell.train, cell.split, cell.holdout), cell)
        found, facts = probes(scenario)
        if "reason" in facts:
            return results.record(cell) | facts

        def sample(target: Target, runs: tuple[str, ...]) -> Sample:
            by_fold = zip(*([name for name, _ in fold_runs(run, cell)] for run in runs), strict=True)
            return joined([in_fold(scenario, target, *each) for each in enumerate(by_fold)], share_tracks(cell))

        record = results.record(cell, "map") | facts
        if cell.base:
            record |= keyed(
                "gain", difference(*(results.samples(runs, cell)["map"] for runs in (cell.runs, cell.base)))
            )
        for target in found:
            own = sample(target, cell.runs)
            record |= keyed(target.key, estimate(own))
            if cell.base:
                record |= keyed(f"{target.key}_change", difference(own, sample(target, cell.base)))
        return record

    note = " ".join([*(MEANINGS[each.label] for each in targets if each.label in MEANINGS), NOTE])
    return cell_table(results, planned, measure, layout_of(targets), note)
