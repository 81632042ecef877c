"""What is to be prepared of a set of covers. Configs that prepare it alike share it, so each serves the others too."""

import math
from functools import lru_cache
from pathlib import Path

from csi.corpus.sources import kind_of, needs_download
from csi.corpus.tracks import portable
from csi.features.layout import VERSIONS, family
from csi.features.prepared import Prepared, Share, read_prepared
from csi.features.stamps import FeatureNeeds
from csi.planning import places
from csi.planning.meanings import meanings
from csi.planning.plan import Plan
from csi.settings import stable_hash
from csi.storage.shards import SHARDS

TRACKS_IN_A_JOB = 2_000


class CoverSet:
    def __init__(self, plan: Plan, name: str) -> None:
        config, settings = plan.config, plan.config.datasets[name]
        self.source, self.recipe = settings.source, plan.recipe
        self.manifest, self.cache = places.manifest(name), places.cache(name)
        self.audio, self.features = places.audio(config, name), places.features(config, name)
        self.is_rendered = kind_of(self.source).rendered
        self.is_downloaded = config.download.enabled and needs_download(self.source)
        has_audio = self.is_rendered or self.is_downloaded
        self.has_folders = self.features.exists() and (self.audio.exists() or not has_audio)
        jobs = settings.jobs or min(SHARDS, math.ceil((settings.usual_size or 1) / TRACKS_IN_A_JOB))
        self.stamps = [places.stamp(name, job) for job in range(jobs)]  # of the jobs that share the shards
        self.names = [*VERSIONS, *(each for each in plan.extractors if plan.wanted(name, each))]  # of its features
        self.prepared = self._with_other_configs(plan, name)
        needs = {feature: self.prepared.with_family(family(feature, self.recipe)) for feature in self.names}
        self.needs: FeatureNeeds = {feature: selections for feature, selections in needs.items() if selections}
        self.wanted = needs["cqt"]

    def _with_other_configs(self, plan: Plan, name: str) -> Prepared:
        meaning = stable_hash(meanings(plan.config)[name], (self.audio, self.features), self.recipe.cqt)
        before = read_prepared(places.prepared(name), meaning) if self.has_folders else Prepared(meaning)
        others = {file: share for file, share in before.shares.items() if Path(file).is_file()}
        families = {family(feature, self.recipe): plan.wanted(name, feature) for feature in self.names}
        own = Share(families, plan.wanted(name) if plan.config.download.enabled else [])
        return Prepared(meaning, others | {str(portable(plan.file)): own})


# A plan looks at a set once, because its own jobs go on to make the set's folders and write its record.
cover_set = lru_cache(256)(CoverSet)
