"""Utility, fairness and each group's score from the scores of clips, and a sweep's choice on validation data.

Utility, U, is the mean over clips. Fairness, F, is the mean of one group less that of another.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np

from csi.corpus.sources import kind_of
from csi.metrics.intervals import Sample, by_work, difference, estimate, gap
from csi.metrics.transcription import METRICS
from csi.planning import places
from csi.planning.singing_plan import Seeds, SingingPlan, SungCell
from csi.report.estimates import keyed
from csi.report.results import read_rows
from csi.report.unfinished import progress_of
from csi.singing.catalogue import compared_groups, read_sung_catalogue
from csi.storage.tables import Record

Parts = tuple[tuple[str, str], ...]  # data sets, each with a part

PUBLISHED = ("published_utility", "published_fairness", "published_female", "published_male")  # in a study's order


def best_setting(candidates: Sequence[tuple[float, float]], base: tuple[float, float], tolerance: float) -> int:
    """Among (U, F), the fairest of those that lose at most `tolerance` of the base's U; with none, the most useful.

    As in the poster's max min{F, 0}, only the shortfall of the group that the base serves worse counts.
    """
    side = -1 if base[1] > 0 else 1
    ranks = [(1, min(side * f, 0), u) if u >= base[0] - tolerance else (0, 0, u) for u, f in candidates]
    return ranks.index(max(ranks))


def group_key(group: str) -> str:
    """The key of a group's score in a record. No name that a user gives a group can hide another key."""
    return f"group {group}"


def fairness_samples(
    values: np.ndarray, singers: np.ndarray, groups: np.ndarray, apart: np.ndarray, compare: Sequence[str]
) -> tuple[dict[str, Sample], Record]:
    """Samples of singers for U, each group and perhaps F, by their keys in a record; and what they rest on.

    `values` is (seeds, clips), and the other arrays have a value for each clip.
    """
    counted = apart if apart.all() else ~apart  # groups that a set keeps out of U count where there are no others
    pair = compared_groups(groups.tolist(), compare)
    names = [group for group in dict.fromkeys([*pair, *sorted(groups.tolist())]) if group]
    members = {"utility": counted} | {group_key(group): groups == group for group in names}
    samples = {key: by_work(values[:, own], singers[own].tolist()) for key, own in members.items()}
    facts = {"clips": int(counted.sum()), "singers": len(samples["utility"].weights), "groups": names}
    facts["compared"] = " less ".join(reversed(pair))
    if pair:
        samples["fairness"] = gap(values, singers.tolist(), groups == pair[0], groups == pair[1])
        facts["fewest_singers"] = min(len(samples[group_key(group)].weights) for group in pair)
    return samples, facts


def beside_paper(record: Record, published: tuple[float, ...]) -> Record:
    """With the paper's figures, and ours minus them where both measure the same."""
    record = record | dict(zip(PUBLISHED, published, strict=False))
    alike = ("utility", "fairness") if record["compared"] == "male less female" else ("utility",)
    for key in alike:
        if f"published_{key}" in record and not record["unseparated"]:
            record[f"{key}_minus_published"] = record[key] - record[f"published_{key}"]
    return record


class SungResults:
    """Reads each file once."""

    def __init__(self, plan: SingingPlan) -> None:
        self.plan = plan
        self.rows = cache(lambda *where: list(read_rows(places.clip_scores(*where))))
        self.catalogue = cache(lambda dataset, rate: read_sung_catalogue(places.sung_catalogue(dataset, rate)))

    def samples(self, seeds: Seeds, parts: Parts, metric: str) -> tuple[dict[str, Sample], Record]:
        values = np.array([[float(row[metric]) for each in parts for row in self.rows(run, *each)] for run in seeds])
        clips = [(name, row) for name, part in parts for row in self.rows(seeds[0], name, part)]
        singers = np.array([f"{name} {row['singer']}" for name, row in clips])
        groups = np.array([row["group"] for _, row in clips])
        apart = np.array([row["group"] in kind_of(self.plan.singing.datasets[name]).apart for name, row in clips])
        return fairness_samples(values, singers, groups, apart, self.plan.singing.compare)

    def chosen(self, cell: SungCell) -> dict[Seeds, bool | None]:
        """Whether validation chose each setting. None without a sweep, which leaves no choice."""
        if len(cell.settings) == 1:
            return {cell.settings[0]: None}

        def validated(seeds: Seeds) -> tuple[float, float]:
            samples, _ = self.samples(seeds, tuple((name, "val") for name in cell.train), "COnPOff")
            means = {key: sample.by_seed.mean() for key, sample in samples.items()}
            return means["utility"], means.get("fairness", 0.0)

        best = best_setting(list(map(validated, cell.settings)), validated(cell.base), cell.tolerance)
        return {seeds: number == best for number, seeds in enumerate(cell.settings)}

    def record(self, cell: SungCell, seeds: Seeds, metric: str, base: Seeds = ()) -> Record:
        run, parts = self.plan.runs[seeds[0]], ((cell.test, cell.part),)
        samples, facts = self.samples(seeds, parts, metric)
        sets = {name: self.catalogue(name, self.plan.rate(seeds[0])) for name in (*run.train, cell.test)}
        mixed = [name for name, catalogue in sets.items() if any(clip.mixed and clip.key for clip in catalogue.clips)]
        listed = sets[cell.test].within(cell.part)
        record = (
            facts
            | progress_of(cell)
            | {
                "model": cell.model,
                "run": " ".join(seeds),
                "train": " ".join(run.train),
                "test": cell.test,
                "synthetic": bool(self.plan.label(cell.test)),
                "train_synthetic": run.synthetic,
                "metric": metric,
                "coverage": sum(1 for clip in listed if clip.key) / len(listed),
                "unseparated": " ".join(mixed),
                "encoder": run.encoder,
                "method": run.method,
                "lambda": run.lambda_,
                "eta3": run.eta3,
                "pitch_shift": run.pitch_shift,
            }
        )
        for key, sample in samples.items():
            record |= keyed(key, estimate(sample))
        if base:
            plain, _ = self.samples(base, parts, metric)
            for key in {"utility", "fairness"} & samples.keys() & plain.keys():
                record |= keyed(f"{key}_change", difference(samples[key], plain[key]))
        return record

    def setting_records(self, cell: SungCell, whole_sweep: bool) -> list[Record]:
        """Over seeds. Only the setting that was chosen stands beside the paper's figures."""
        if cell.reason:
            names = {"model": cell.model, "train": " ".join(cell.train), "test": cell.test}
            return [names | {"reason": cell.reason} | progress_of(cell)]
        records = []
        for seeds, chosen in self.chosen(cell).items():
            if chosen is False and not whole_sweep:
                continue
            for metric in METRICS:
                record = self.record(cell, seeds, metric, cell.base) | {"seeds": len(seeds), "chosen": chosen}
                records.append(record if chosen is False else beside_paper(record, cell.published.get(metric, ())))
        return records

    def run_records(self, cell: SungCell) -> list[Record]:
        if cell.reason:
            return self.setting_records(cell, whole_sweep=False)
        return [
            self.record(cell, (run,), metric) | {"seed": self.plan.runs[run].seed, "chosen": chosen}
            for seeds, chosen in self.chosen(cell).items()
            for run in seeds
            for metric in METRICS
        ]
