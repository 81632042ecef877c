"""What each rule's job needs from the plan: its inputs, its arguments, and what should make it run again.

Snakemake reruns a job when a plain param changes. So a job's arguments, which hold paths and devices, are hidden from
it, and each rule names what decides its result in a param of its own.
"""

import math
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from csi.corpus.downloading.download import in_doubt
from csi.corpus.leaks import StoredSet
from csi.corpus.sources import KINDS, audio_state, content, listing, needs_download
from csi.corpus.tracks import portable
from csi.features.layout import NOTES_FAMILY, VERSIONS, family
from csi.features.prepared import Prepared, Share, read_prepared
from csi.features.stamps import FeatureNeeds, stamp_holds
from csi.objectives import clusters_needed
from csi.planning import places
from csi.planning.meanings import meanings
from csi.planning.plan import Plan
from csi.planning.singing_jobs import SingingJobs
from csi.settings import Run, Selection, Source, stable_hash
from csi.singing.catalogue import worth_retrying
from csi.storage.shards import SHARDS

TRACKS_IN_A_JOB = 2_000
SOONER = 50  # the priority of the jobs that go before any further training

Arguments = dict[str, Any]


def changed_since(shards: Path, catalogue: Path) -> bool:
    return not shards.exists() or shards.stat().st_mtime > catalogue.stat().st_mtime


class Jobs:
    """Every public method takes a job's wildcards."""

    def __init__(self, plan: Plan) -> None:
        self.plan, self.config = plan, plan.config
        self.singing = SingingJobs(plan.singing)
        self.recipe = plan.config.features.recipe
        self._prepared = cache(self._to_prepare)

    def _source(self, dataset: str) -> Source:
        return self.config.datasets[dataset].source

    def _folders(self, dataset: str) -> list[Path]:
        """Those that preparing the set fills."""
        source = self._source(dataset)
        has_audio = KINDS[source.kind].rendered or (self.config.download.enabled and needs_download(source))
        return [places.features(self.config, dataset), *([places.audio(self.config, dataset)] if has_audio else [])]

    def _to_prepare(self, dataset: str) -> Prepared:
        """What this config needs, and what other ones have prepared in the same way."""
        places_of = places.audio(self.config, dataset), places.features(self.config, dataset)
        meaning = stable_hash(meanings(self.config)[dataset], places_of, self.recipe.cqt)
        is_there = all(folder.exists() for folder in self._folders(dataset))
        before = read_prepared(places.prepared(dataset), meaning) if is_there else Prepared(meaning)
        others = {file: share for file, share in before.shares.items() if Path(file).is_file()}
        families = {family(feature, self.recipe): self.plan.wanted(dataset, feature) for feature in VERSIONS}
        own = Share(families, self.plan.wanted(dataset) if self.config.download.enabled else [])
        return Prepared(meaning, others | {str(portable(self.plan.file or Path())): own})

    def _needs(self, dataset: str) -> FeatureNeeds:
        needs = {each: self._prepared(dataset).with_family(family(each, self.recipe)) for each in VERSIONS}
        return {feature: selections for feature, selections in needs.items() if selections}

    def _stamps(self, dataset: str) -> list[Path]:
        settings = self.config.datasets[dataset]
        jobs = settings.jobs or min(SHARDS, math.ceil((settings.usual_size or 1) / TRACKS_IN_A_JOB))
        return [places.stamp(dataset, job) for job in range(jobs)]

    def excluded(self, wildcards: Any) -> list[Path]:
        return [places.manifest(name) for name in self.config.datasets[wildcards.dataset].exclude]

    def listing(self, wildcards: Any) -> str:
        source = self._source(wildcards.dataset)
        return stable_hash({name: value for name, value in vars(source).items() if value}, listing(source))

    def dataset(self, wildcards: Any) -> Arguments:
        """For every step that works on one data set. Each takes those that it has a parameter for."""
        name = wildcards.dataset
        return {
            "source": name,
            "cache": places.cache(name),
            "exclude": self.excluded(wildcards),
            "wanted": self._needs(name).get("cqt", []),
            "audio": places.audio(self.config, name),
            "digests": places.data(name, "digests.json"),
            "needs": self._needs(name),
            "recipe": self.recipe,
            "folder": places.features(self.config, name),
            "max_lost": self.config.features.max_lost,
            "lost": places.data(name, "lost.csv"),
        }

    def wanted(self, wildcards: Any) -> str:
        name = wildcards.dataset
        return stable_hash(self._needs(name).get("cqt", []), places.audio(self.config, name))

    def download(self, wildcards: Any) -> Arguments:
        return self.dataset(wildcards) | {"wanted": self.plan.wanted(wildcards.dataset)}

    def downloaded(self, wildcards: Any) -> str:
        return stable_hash(self._prepared(wildcards.dataset).downloaded, places.audio(self.config, wildcards.dataset))

    def collect(self, wildcards: Any) -> Arguments:
        return self.dataset(wildcards) | {"prepared": self._prepared(wildcards.dataset)}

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
        return stable_hash(self._needs(wildcards.dataset), self.config.features.max_lost)

    def _compared_sets(self, dataset: str) -> list[str]:
        trials = self.plan.trials(dataset)
        own = [dataset] if any(trial.from_audio for trial in trials) else []
        return list(dict.fromkeys([*own, *(trial.dataset for trial in trials)]))

    def compared(self, wildcards: Any) -> list[Path]:
        return [places.catalogue(name) for name in self._compared_sets(wildcards.dataset)]

    def leaks(self, wildcards: Any) -> Arguments:
        name = wildcards.dataset
        sets = {
            each: StoredSet(places.catalogue(each), places.features(self.config, each))
            for each in self._compared_sets(name)
        }
        policy = self.config.datasets[name].leaks
        trials = {"trials": self.plan.trials(name), "must_score": self.plan.must_score}
        return {"train": name, "sets": sets, "recipe": self.recipe, "leaks": policy} | trials

    def clustered(self, wildcards: Any) -> list[Path]:
        return [places.catalogue(wildcards.dataset), *filter(None, [self.plan.leaks_file(wildcards.dataset)])]

    def clusters(self, wildcards: Any) -> Arguments:
        name = wildcards.dataset
        own = {"catalogue": places.catalogue(name), "split": wildcards.split, "clusters": int(wildcards.clusters)}
        return self.dataset(wildcards) | own | {"left_out": self.plan.left_out(name)}

    def _clusters_of(self, run: Run) -> Path | None:
        count = clusters_needed(run) if run.trains else None
        return places.clusters(run.train, run.split, family("timbre", run.recipe), count) if count else None

    def training_data(self, wildcards: Any) -> list[Path]:
        """With what the other trainings read. So no training starts if a test set is empty, and no later seed starts
        while a first one waits for its clusters."""
        run = self.plan.runs[wildcards.run]
        if not run.trains:
            return []
        files = [places.trained_on(run), self._clusters_of(run), *self.plan.leaks_files]
        return sorted(set(filter(None, files + (self._all_clusters if self.seed_rank(run.seed) else []))))

    @cached_property
    def _all_clusters(self) -> list[Path | None]:
        return list(set(map(self._clusters_of, self.plan.runs.values())))

    def seed_rank(self, seed: int) -> int:
        return self.config.seeds.index(seed) if seed in self.config.seeds else 0

    def seed_priority(self, seed: int) -> float:
        """Above 0, and below that of the jobs that lead to a training or score one."""
        return 1 + (SOONER - 2) * (1 - self.seed_rank(seed) / len(self.config.seeds))

    def training_priority(self, wildcards: Any) -> float:
        return self.seed_priority(self.plan.runs[wildcards.run].seed)

    def train(self, wildcards: Any) -> Arguments:
        run = self.plan.runs[wildcards.run]
        return {
            "run": run,
            "folder": places.run(wildcards.run),
            "catalogue": places.trained_on(run),
            "clusters": self._clusters_of(run),
            "left_out": self.plan.left_out(run.train),
            "features": run.train and places.features(self.config, run.train),
            "init": self.plan.inits[wildcards.run],
            "device": run.training.device,
        }

    def tested(self, wildcards: Any) -> Path:
        return places.catalogue(self.plan.holdouts[wildcards.holdout].dataset)

    def trained_with(self, wildcards: Any) -> list[Path]:
        """The leaks that a score reports."""
        run = self.plan.runs[wildcards.run]
        return list(filter(None, [self.plan.leaks_file(run.train)])) if run.trains else []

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
            "leaks": self.plan.leaks_file(run.train) if run.trains else None,
            "left_out": self.plan.left_out(run.train) if run.trains else None,
        }

    def excerpts(self, wildcards: Any) -> Arguments:
        return self.holdout(wildcards) | {"lengths": self.config.evaluation.query_seconds}

    def outside(self, wildcards: Any) -> Arguments:
        given, holdout = self.plan.outside[wildcards.outside, wildcards.holdout], self.plan.holdouts[wildcards.holdout]
        return {"results": given.file, "kind": given.kind, "selection": holdout.selection}

    def outside_state(self, wildcards: Any) -> str:
        """Of the file and the manifest beside it. As inputs they would be missed if replaced by older files."""
        given = self.plan.outside[wildcards.outside, wildcards.holdout]
        return stable_hash(given.kind, [content(file) for file in (given.file, given.file.with_suffix(".csv"))])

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
            if not all(folder.exists() for folder in self._folders(dataset)):
                stale.add(places.prepared(dataset))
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
