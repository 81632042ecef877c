"""What each rule's job needs from the plan: its inputs, its arguments, and what should make it run again.

Snakemake reruns a job when a plain param changes. So a job's arguments, which hold paths and devices, are hidden from
it, and each rule names what decides its result in a param of its own.
"""

import math
from pathlib import Path
from typing import Any

from csi.corpus.downloading.download import in_doubt
from csi.corpus.sources import KINDS, audio_state, content, listing, needs_download
from csi.features.layout import NOTES_FAMILY, family
from csi.features.stamps import stamp_holds
from csi.objectives import clusters_needed
from csi.planning import places
from csi.planning.plan import Plan
from csi.planning.schema import FIGURES
from csi.planning.singing_jobs import SingingJobs
from csi.settings import Selection, Source, fingerprint
from csi.singing.catalogue import worth_retrying
from csi.storage.shards import SHARDS

TRACKS_IN_A_JOB = 2_000

Arguments = dict[str, Any]


def changed_since(shards: Path, catalogue: Path) -> bool:
    return not shards.exists() or shards.stat().st_mtime > catalogue.stat().st_mtime


class Jobs:
    """Every public method takes a job's wildcards."""

    def __init__(self, plan: Plan) -> None:
        self.plan, self.config = plan, plan.config
        self.singing = SingingJobs(plan.singing)
        self.recipe = plan.config.features.recipe

    def _source(self, dataset: str) -> Source:
        return self.config.datasets[dataset].source

    def _needs(self, dataset: str) -> dict[str, list[Selection]]:
        return {feature: self.plan.wanted(dataset, feature) for feature in sorted(self.plan.needs.get(dataset, ()))}

    def _stamps(self, dataset: str) -> list[Path]:
        settings = self.config.datasets[dataset]
        jobs = settings.jobs or min(SHARDS, math.ceil((settings.usual_size or 1) / TRACKS_IN_A_JOB))
        return [places.stamp(dataset, job) for job in range(jobs)]

    def excluded(self, wildcards: Any) -> list[Path]:
        return [places.manifest(name) for name in self.config.datasets[wildcards.dataset].exclude]

    def listing(self, wildcards: Any) -> str:
        source = self._source(wildcards.dataset)
        return fingerprint({name: value for name, value in vars(source).items() if value}, listing(source))

    def dataset(self, wildcards: Any) -> Arguments:
        """For every step that works on one data set. Each takes those that it has a parameter for."""
        name = wildcards.dataset
        return {
            "source": name,
            "cache": places.cache(name),
            "exclude": self.excluded(wildcards),
            "wanted": self.plan.wanted(name),
            "audio": places.audio(self.config, name),
            "digests": places.data(name, "digests.json"),
            "needs": self._needs(name),
            "recipe": self.recipe,
            "folder": places.features(self.config, name),
            "max_lost": self.config.features.max_lost,
            "lost": places.data(name, "lost.csv"),
        }

    def wanted(self, wildcards: Any) -> str:
        return fingerprint(self.plan.wanted(wildcards.dataset), places.audio(self.config, wildcards.dataset))

    def obtained(self, wildcards: Any) -> list[Path]:
        source = self._source(wildcards.dataset)
        if KINDS[source.kind].rendered:
            return [places.data(wildcards.dataset, "rendered")]
        downloading = self.config.download.enabled and needs_download(source)
        return [places.data(wildcards.dataset, "downloaded")] if downloading else []

    def audio_state(self, wildcards: Any) -> str:
        return audio_state(self._source(wildcards.dataset), places.audio(self.config, wildcards.dataset))

    def extract(self, wildcards: Any) -> Arguments:
        share = {"job": int(wildcards.job), "jobs": len(self.stamps(wildcards))}
        device = self.config.training.get("device", "auto") if self.recipe.cqt == "nnaudio" else None
        return self.dataset(wildcards) | share | {"workers_device": device}

    def stamps(self, wildcards: Any) -> list[Path]:
        return self._stamps(wildcards.dataset)

    def needs(self, wildcards: Any) -> str:
        return fingerprint(self._needs(wildcards.dataset), self.config.features.max_lost)

    def clusters(self, wildcards: Any) -> Arguments:
        return self.dataset(wildcards) | {"split": wildcards.split, "clusters": int(wildcards.clusters)}

    def training_data(self, wildcards: Any) -> dict[str, Path]:
        run, files = self.plan.runs[wildcards.run], {}
        if run.train and run.split and (catalogue := places.trained_on(run)):
            files["catalogue"] = catalogue
            if count := clusters_needed(run):
                files["clusters"] = places.clusters(run.train, run.split, family("timbre", run.recipe), count)
        return files

    def train(self, wildcards: Any) -> Arguments:
        run = self.plan.runs[wildcards.run]
        return {
            "run": run,
            "folder": places.run(wildcards.run),
            "features": run.train and places.features(self.config, run.train),
            "init": self.plan.inits[wildcards.run],
            "device": run.training.device,
        }

    def tested(self, wildcards: Any) -> Path:
        return places.catalogue(self.plan.holdouts[wildcards.holdout].dataset)

    def holdout(self, wildcards: Any) -> Arguments:
        """For the steps that embed and score a test set."""
        run, holdout = self.plan.runs[wildcards.run], self.plan.holdouts[wildcards.holdout]
        return {
            "selection": holdout.selection,
            "features": places.features(self.config, holdout.dataset),
            "device": run.training.device,
            "matching": self.config.evaluation.matching,
            "trained_on": places.trained_on(run),
            "split": run.split,
        }

    def excerpts(self, wildcards: Any) -> Arguments:
        return self.holdout(wildcards) | {"lengths": self.config.evaluation.query_seconds}

    def outside(self, wildcards: Any) -> Arguments:
        given, holdout = self.plan.outside[wildcards.outside, wildcards.holdout], self.plan.holdouts[wildcards.holdout]
        return {"results": given.file, "kind": given.kind, "selection": holdout.selection}

    def outside_state(self, wildcards: Any) -> str:
        """Of the file and the manifest beside it. As inputs they would be missed if replaced by older files."""
        given = self.plan.outside[wildcards.outside, wildcards.holdout]
        return fingerprint(given.kind, [content(file) for file in (given.file, given.file.with_suffix(".csv"))])

    def all_excerpts(self, wildcards: Any) -> list[Path]:
        cells = self.plan.excerpt_cells
        return [places.excerpts(run, cell.holdout.name) for cell in cells if cell.holdout for run in cell.runs]

    def all_scores(self, wildcards: Any) -> list[Path]:
        return [places.scores(run, holdout.name) for run, holdout in self.plan.evaluations]

    def all_catalogues(self, wildcards: Any) -> list[Path]:
        trained = filter(None, map(places.trained_on, self.plan.runs.values()))
        return list(dict.fromkeys([*map(places.catalogue, self.plan.needs), *trained]))

    def study_inputs(self, wildcards: Any) -> list[Path]:
        cells = self.plan.studies[wildcards.study].cells
        scores = [places.scores(run, c.holdout.name) for c in cells if c.holdout for run in c.runs + c.base]
        return [*dict.fromkeys(scores), *self.all_catalogues(wildcards)]

    def study(self, wildcards: Any) -> Arguments:
        return {"name": wildcards.study}

    def planned_study(self, wildcards: Any) -> str:
        return fingerprint(self.plan.studies[wildcards.study], self.config.datasets)

    def all_results(self, wildcards: Any) -> list[Path]:
        files = [path for name in self.plan.tables for path in places.table(name)]
        if self.plan.evaluations:
            files += places.chart("scores")
        if self.plan.excerpt_cells:
            files += places.chart("excerpts")
        for name, study in self.plan.all_studies.items():
            files += places.figure(name) if study.kind in FIGURES else places.table(name)
        return files

    def cells(self, wildcards: Any) -> str:
        return fingerprint(self.plan.cells, self.config.datasets, self.plan.omitted)

    def stale_stamps(self) -> set[Path]:
        """The stamps of audio that has gone, and of shards that have changed or lack a feature now needed."""
        filled = self.singing.catalogues_and_shards()
        for dataset in self.config.datasets:
            filled.append((places.notes(dataset), places.features(self.config, dataset) / NOTES_FAMILY))
        stale = {catalogue for catalogue, shards in filled if catalogue.exists() and changed_since(shards, catalogue)}
        stale |= {catalogue for catalogue, _ in self.singing.catalogues_and_shards() if worth_retrying(catalogue)}
        for name in map(places.sung, self.config.singing.datasets):
            videos, audio = places.cache(name) / "videos.csv", places.audio(self.config, name)
            if in_doubt(videos, [Selection("official", "all")], Source("manifest"), audio):
                stale.add(places.data(name, "downloaded"))
        for dataset in self.plan.needs:
            audio = places.audio(self.config, dataset)
            if not audio.exists():
                stale |= {places.data(dataset, name) for name in ("rendered", "downloaded")}
            elif in_doubt(places.manifest(dataset), self.plan.wanted(dataset), self._source(dataset), audio):
                stale.add(places.data(dataset, "downloaded"))
            folder, needs, stamps = places.features(self.config, dataset), self._needs(dataset), self._stamps(dataset)
            present = set(stamps[0].parent.glob("[0-9]*.json"))
            divided_otherwise = not present <= set(stamps)
            for stamp in present:
                if divided_otherwise or not stamp_holds(stamp, folder, needs, self.recipe):
                    stale.add(stamp)
        return stale
