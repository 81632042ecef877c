"""Utility, fairness and each group's score from the scores of clips, and a sweep's choice on validation data."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from csi.metrics.intervals import Sample, by_work, gap
from csi.planning import places
from csi.planning.singing_plan import Seeds, SingingPlan, SungCell
from csi.report.cells import Record, compared, estimated
from csi.report.results import read_rows
from csi.singing.catalogue import Catalogue, compared_groups, read_catalogue
from csi.singing.sources import KINDS

Parts = tuple[tuple[str, str], ...]  # data sets, each with a part


@dataclass(frozen=True)
class Audit:
    """One metric of one setting. Every sample draws singers."""

    utility: Sample
    fairness: Sample | None  # the second group of `pair` less the first
    groups: dict[str, Sample]
    pair: tuple[str, ...]
    clips: int


def best_setting(candidates: Sequence[tuple[float, float]], base: tuple[float, float], tolerance: float) -> int:
    """Among (U, F), the fairest of those that lose at most `tolerance` of the base's U; with none, the most useful.

    As in the poster's max min{F, 0}, only the shortfall of the group that the base serves worse counts.
    """
    side = -1 if base[1] > 0 else 1
    ranks = [(1, min(side * f, 0), u) if u >= base[0] - tolerance else (0, 0, u) for u, f in candidates]
    return ranks.index(max(ranks))


class SungResults:
    """Reads each file once."""

    def __init__(self, plan: SingingPlan) -> None:
        self.plan = plan
        self.rows = cache(lambda *where: list(read_rows(places.clip_scores(*where))))
        self.catalogue = cache(self._catalogue)

    def _catalogue(self, dataset: str, run: str) -> Catalogue:
        return read_catalogue(places.sung_catalogue(dataset, self.plan.rate(run)))

    def audit(self, seeds: Seeds, parts: Parts, metric: str) -> Audit:
        values = np.array([[float(row[metric]) for each in parts for row in self.rows(run, *each)] for run in seeds])
        clips = [(name, row) for name, part in parts for row in self.rows(seeds[0], name, part)]
        singers = np.array([f"{name} {row['singer']}" for name, row in clips])
        groups = np.array([row["group"] for _, row in clips])
        counted = np.array(
            [row["group"] not in KINDS[self.plan.singing.datasets[name].kind].apart for name, row in clips]
        )
        counted |= not counted.any()

        def mean(chosen: np.ndarray) -> Sample:
            return by_work(values[:, chosen], singers[chosen].tolist())

        pair = compared_groups(groups.tolist(), self.plan.singing.compare)
        fairness = gap(values, singers.tolist(), groups == pair[0], groups == pair[1]) if pair else None
        each = {group: mean(groups == group) for group in dict.fromkeys([*pair, *sorted(groups.tolist())]) if group}
        return Audit(mean(counted), fairness, each, pair, int(counted.sum()))

    def chosen(self, cell: SungCell) -> Seeds:
        if len(cell.settings) == 1:
            return cell.settings[0]

        def validated(seeds: Seeds) -> tuple[float, float]:
            audit = self.audit(seeds, tuple((name, "val") for name in cell.train), "COnPOff")
            return audit.utility.by_seed.mean(), audit.fairness.by_seed.mean() if audit.fairness else 0.0

        return cell.settings[best_setting(list(map(validated, cell.settings)), validated(cell.base), cell.tolerance)]

    def mixed(self, cell: SungCell, run: str) -> list[str]:
        """The sets behind a score of which some clips still have their accompaniment."""
        names = dict.fromkeys((*self.plan.runs[run].train, cell.test))
        return [name for name in names if any(clip.mixed and clip.key for clip in self.catalogue(name, run).clips)]

    def record(self, cell: SungCell, seeds: Seeds, metric: str, base: Seeds = ()) -> Record:
        """A group's keys start with `group `, so that no name can hide another column."""
        run, parts = self.plan.runs[seeds[0]], ((cell.test, cell.part),)
        audit, listed = self.audit(seeds, parts, metric), self.catalogue(cell.test, seeds[0]).within(cell.part)
        record: Record = {
            "model": cell.model,
            "run": " ".join(seeds),
            "train": " ".join(run.train),
            "test": cell.test,
            "synthetic": bool(self.plan.label(cell.test)),
            "train_synthetic": run.synthetic,
            "metric": metric,
            "clips": audit.clips,
            "singers": len(audit.utility.weights),
            "fewest_singers": min((len(audit.groups[group].weights) for group in audit.pair), default=None),
            "coverage": sum(bool(clip.key) for clip in listed) / len(listed),
            "unseparated": " ".join(self.mixed(cell, seeds[0])),
            "encoder": run.encoder,
            "method": run.method,
            "lambda": run.lambda_,
            "eta3": run.eta3,
            "pitch_shift": run.pitch_shift,
            "compared": " less ".join(audit.pair[::-1]),
        }
        samples = {"utility": audit.utility, "fairness": audit.fairness}
        for key, sample in (samples | {f"group {name}": each for name, each in audit.groups.items()}).items():
            record |= estimated(key, sample) if sample else {}
        if base:
            plain = self.audit(base, parts, metric)
            record |= compared("utility_change", audit.utility, plain.utility)
            if audit.fairness and plain.fairness:
                record |= compared("fairness_change", audit.fairness, plain.fairness)
        return record
