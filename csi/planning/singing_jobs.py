"""What each singing rule's job needs from the plan, as `jobs` gives it for the cover rules."""

import sys
from pathlib import Path
from typing import Any

from csi.corpus.sources import audio_state
from csi.corpus.sources.singing import KINDS
from csi.errors import CsiError
from csi.planning import places
from csi.planning.singing_plan import SingingPlan
from csi.settings import Source, stable_hash
from csi.singing.catalogue import open_clips
from csi.singing.checkpoints import is_fetched
from csi.singing.listing import source_state


class SingingJobs:
    """Every public method but the last two takes a job's wildcards."""

    def __init__(self, plan: SingingPlan) -> None:
        self.plan, self.config, self.sources = plan, plan.config, plan.singing.datasets

    def _features(self, dataset: str) -> Path:
        return places.features(self.config, places.sung(dataset))

    def _audio(self, dataset: str) -> Path:
        return places.audio(self.config, places.sung(dataset))

    def state(self, wildcards: Any) -> str:
        try:
            return source_state(self.sources[wildcards.dataset])
        except CsiError as error:  # Snakemake would wrap it in a traceback
            sys.exit(f"csi: {error}")

    def downloads(self, wildcards: Any) -> str:
        return audio_state(Source("manifest"), self._audio(wildcards.dataset))

    def obtained(self, wildcards: Any) -> list[Path]:
        downloading = self.config.download.enabled and self.sources[wildcards.dataset].kind == "mir-st500"
        return [places.data(places.sung(wildcards.dataset), "downloaded")] if downloading else []

    def download(self, wildcards: Any) -> dict[str, Any]:
        name = wildcards.dataset
        return {"source": self.sources[name], "cache": places.cache(places.sung(name)), "audio": self._audio(name)}

    def prepare(self, wildcards: Any) -> dict[str, Any]:
        stored = {"features": self._features(wildcards.dataset), "rate": int(wildcards.rate)}
        return self.download(wildcards) | stored | {"max_lost": self.config.features.max_lost}

    def trained_on(self, wildcards: Any) -> list[Path]:
        name = wildcards.transcriber
        return [places.sung_catalogue(each, self.plan.rate(name)) for each in self.plan.runs[name].train]

    def train(self, wildcards: Any) -> dict[str, Any]:
        run = self.plan.runs[wildcards.transcriber]
        data = {"catalogues": self.trained_on(wildcards), "features": list(map(self._features, run.train))}
        return data | {"run": run, "folder": places.run(wildcards.transcriber), "device": run.training.device}

    def tested(self, wildcards: Any) -> Path:
        return places.sung_catalogue(wildcards.dataset, self.plan.rate(wildcards.transcriber))

    def score(self, wildcards: Any) -> dict[str, Any]:
        device = self.plan.runs[wildcards.transcriber].training.device
        apart = KINDS[self.sources[wildcards.dataset].kind].apart
        return {"features": self._features(wildcards.dataset), "part": wildcards.part, "device": device, "apart": apart}

    def all_scores(self, wildcards: Any) -> list[Path]:
        return [places.clip_scores(*each) for each in self.plan.evaluations]

    def study_inputs(self, wildcards: Any) -> list[Path]:
        cells = self.plan.studies[wildcards.sung_study][1]
        runs = {run for cell in cells for seeds in (*cell.settings, cell.base) for run in seeds}
        return [places.clip_scores(*each) for each in self.plan.evaluations if each[0] in runs]

    def cells(self, wildcards: Any) -> str:
        return stable_hash(self.plan.scores, self.plan.studies, self.plan.singing.compare)

    def catalogues_and_shards(self) -> list[tuple[Path, Path]]:
        return [
            (places.sung_catalogue(dataset, rate), open_clips(self._features(dataset), rate).folder)
            for dataset, rate in self.plan.prepared
        ]

    def fetches(self) -> list[tuple[str, dict[str, Any]]]:
        """The steps, with their arguments, that fetch what unfinished jobs will ask the network for."""
        unprepared = {name for name, rate in self.plan.prepared if not places.sung_catalogue(name, rate).exists()}
        untrained = {run.encoder for name, run in self.plan.runs.items() if not places.model(name).exists()}
        steps: list[tuple[str, dict[str, Any]]] = []
        for name in sorted(unprepared):
            if self.sources[name].kind == "midi" and not self.sources[name].path:
                steps.append(("singing_midi", {"cache": places.cache(places.sung(name))}))
            if self.sources[name].words:
                steps.append(("singing_speech", {"cache": places.cache(places.sung(name))}))
        return steps + [("singing_encoder", {"encoder": name}) for name in sorted(untrained) if is_fetched(name)]
