"""Utility, fairness and each group's score from the scores of clips, and a sweep's choice on validation data.

Utility, U, is the mean over clips. Fairness, F, is the mean of one group less that of another.
"""

from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np
import pandas as pd

from csi.corpus.sources import kind_of
from csi.metrics.intervals import Sample, by_work, difference, estimate, gap, keyed
from csi.metrics.transcription import METRICS
from csi.planning import places
from csi.planning.transcribers import Seeds, SingingPlan, SungCell
from csi.report.frames import frame_of, read_frame
from csi.report.unfinished import progress_of
from csi.singing.catalogue import compared_groups, read_sung_catalogue
from csi.storage.tables import Record

Parts = tuple[tuple[str, str], ...]  # data sets, each with a part

PUBLISHED = ("published_utility", "published_fairness", "published_female", "published_male")  # in a study's order


def best_setting(candidates: Sequence[tuple[float, float]], base: tuple[float, float], tolerance: float) -> int:
    """Among (U, F), the fairest of those that lose at most `tolerance` of the base's U; with none, the most useful.

    As in the poster's max min{F, 0}, only the shortfall of the group that the base serves worse counts.
    """
    base_utility, base_fairness = base

    def merit(number: int) -> tuple[bool, float, float]:
        utility, fairness = candidates[number]
        useful = utility >= base_utility - tolerance
        shortfall = max(0, fairness if base_fairness > 0 else -fairness)
        return useful, -shortfall if useful else 0, utility

    return max(range(len(candidates)), key=merit)


def group_key(group: str) -> str:
    """The key of a group's score in a record. No name that a user gives a group can hide another key."""
    return f"group {group}"


def fairness_samples(
    scores: np.ndarray, clips: pd.DataFrame, compare: Sequence[str]
) -> tuple[dict[str, Sample], Record]:
    """Samples of singers for U, each group and perhaps F, by their keys in a record; and what they rest on.

    `scores` is (seeds, clips). `clips` has each one's `singer` and `group`, and whether it stays `apart` from U.
    """
    singers, groups, apart = clips["singer"].to_numpy(), clips["group"].to_numpy(), clips["apart"].to_numpy(bool)
    counted = apart if apart.all() else ~apart  # groups that a set keeps out of U count where there are no others
    pair = compared_groups(groups, compare)
    names = [group for group in dict.fromkeys([*pair, *sorted(groups)]) if group]
    members = {"utility": counted} | {group_key(group): groups == group for group in names}
    samples = {key: by_work(scores[:, own], singers[own].tolist()) for key, own in members.items()}
    facts = {"clips": int(counted.sum()), "singers": len(samples["utility"].weights), "groups": names}
    facts["compared"] = " less ".join(reversed(pair))
    if pair:
        samples["fairness"] = gap(scores, singers.tolist(), groups == pair[0], groups == pair[1])
        facts["fewest_singers"] = min(len(samples[group_key(group)].weights) for group in pair)
    return samples, facts


def estimates_of(samples: dict[str, Sample]) -> Record:
    return {column: value for key, sample in samples.items() for column, value in keyed(key, estimate(sample)).items()}


def beside_paper(record: Record, published: tuple[float, ...]) -> Record:
    """With the paper's figures, and ours minus them where both measure the same."""
    record = record | dict(zip(PUBLISHED, published, strict=False))
    alike = ("utility", "fairness") if record["compared"] == "male less female" else ("utility",)
    for key in alike:
        if f"published_{key}" in record and not record["unseparated"]:
            record[f"{key}_minus_published"] = record[key] - record[f"published_{key}"]
    return record


def without_numbers(cell: SungCell) -> Record:
    names = {"model": cell.model, "train": " ".join(cell.train), "test": cell.test, "part": cell.part}
    return names | {"reason": cell.reason} | progress_of(cell)


class SungResults:
    """Reads each file once."""

    def __init__(self, plan: SingingPlan) -> None:
        self.plan = plan
        self.clips = cache(self._clips)
        self.catalogue = cache(lambda dataset, rate: read_sung_catalogue(places.sung_catalogue(dataset, rate)))

    def _clips(self, run: str, parts: Parts) -> pd.DataFrame:
        """A run's scores on each clip. Two sets may use one name for two singers."""
        frames = []
        for name, part in parts:
            clips = read_frame(places.clip_scores(run, name, part))
            apart = clips["group"].isin(kind_of(self.plan.singing.datasets[name]).apart)
            frames.append(clips.assign(singer=f"{name} " + clips["singer"], apart=apart))
        return pd.concat(frames)

    def samples(self, seeds: Seeds, parts: Parts, metric: str) -> tuple[dict[str, Sample], Record]:
        scores = np.array([self.clips(run, parts)[metric].to_numpy(float) for run in seeds])
        return fairness_samples(scores, self.clips(seeds[0], parts), self.plan.singing.compare)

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

    def conditions(self, cell: SungCell, seeds: Seeds) -> Record:
        """What a setting was trained on and how, and what it was tested on."""
        run = self.plan.runs[seeds[0]]
        sets = {name: self.catalogue(name, self.plan.rate(seeds[0])) for name in (*run.train, cell.test)}
        mixed = [name for name, catalogue in sets.items() if any(clip.mixed and clip.key for clip in catalogue.clips)]
        listed = sets[cell.test].within(cell.part)
        return progress_of(cell) | {
            "model": cell.model,
            "run": " ".join(seeds),
            "train": " ".join(run.train),
            "test": cell.test,
            "synthetic": bool(self.plan.label(cell.test)),
            "train_synthetic": run.synthetic,
            "coverage": sum(1 for clip in listed if clip.key) / len(listed),
            "unseparated": " ".join(mixed),
            "encoder": run.encoder,
            "method": run.method,
            "lambda": run.lambda_,
            "eta3": run.eta3,
            "pitch_shift": run.pitch_shift,
        }

    def records(self, cell: SungCell, seeds: Seeds, base: Seeds = ()) -> Iterator[Record]:
        """One for each metric, with the change from the `base` if there is one."""
        conditions, parts = self.conditions(cell, seeds), ((cell.test, cell.part),)
        for metric in METRICS:
            samples, facts = self.samples(seeds, parts, metric)
            record = conditions | facts | estimates_of(samples) | {"metric": metric}
            plain = self.samples(base, parts, metric)[0] if base else {}
            for key in {"utility", "fairness"} & samples.keys() & plain.keys():
                record |= keyed(f"{key}_change", difference(samples[key], plain[key]))
            yield record

    def by_setting(self, cells: Sequence[SungCell], whole_sweep: bool) -> pd.DataFrame:
        """Over seeds. Only the setting that was chosen stands beside the paper's figures."""
        rows = []
        for cell in cells:
            if cell.reason:
                rows.append(without_numbers(cell))
                continue
            scenario = {"part": cell.part, "scenario": (cell.train, cell.test, cell.part)}
            for seeds, chosen in self.chosen(cell).items():
                if chosen is False and not whole_sweep:
                    continue
                published = {} if chosen is False else cell.published
                for record in self.records(cell, seeds, cell.base):
                    record |= scenario | {"seeds": len(seeds), "chosen": chosen}
                    rows.append(beside_paper(record, published.get(record["metric"], ())))
        return frame_of(
            rows, ["scenario", "seeds", "train", "test", "reason", "metric", "run", "chosen", "unseparated"]
        )

    def by_run(self, cells: Sequence[SungCell]) -> pd.DataFrame:
        rows = []
        for cell in cells:
            if cell.reason:
                rows.append(without_numbers(cell))
                continue
            for seeds, chosen in self.chosen(cell).items():
                for run in seeds:
                    own = {"seed": self.plan.runs[run].seed, "chosen": chosen}
                    rows += [record | own for record in self.records(cell, (run,))]
        return frame_of(rows)
