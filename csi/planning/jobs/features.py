"""From audio or notes to shards and a catalogue. The shards are side files, which outlive a failed job."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from csi.corpus.sources import audio_state, needs_download, needs_fetch
from csi.features.checkpoints import is_on_hub
from csi.features.extractors import TRANSCRIPT, pretrained_models
from csi.features.stamps import FeatureNeeds, stamp_holds
from csi.planning import costs, places
from csi.planning.jobs.estimates import GPU_MB, Need, audio_seconds, reading, track_count
from csi.planning.jobs.job import Job, at, step
from csi.planning.jobs.sets import cover_set
from csi.planning.jobs.sources import sung_set
from csi.planning.plan import Plan
from csi.settings import stable_hash
from csi.singing.listing import source_state


def _extraction(plan: Plan, dataset: str, catalogue: Path, needs: FeatureNeeds, folder: Path, **share: Any) -> Job:
    """`share` has the `job` among so many `jobs`, its `stamp`, and any `degradation`."""
    data = cover_set(plan, dataset)
    extractors = list(filter(None, map(data.recipe.extractor_of, needs)))
    networks = [each.name for each in extractors if each.gpu]
    device = plan.config.training.get("device", "auto") if networks or data.recipe.cqt == "nnaudio" else None
    fetched = [places.fetched_encoder(model) for model in pretrained_models(extractors) if is_on_hub(model)]
    fetched += map(places.fetched_whisper, filter(is_on_hub, pretrained_models(extractors, TRANSCRIPT)))
    is_done = fetched and stamp_holds(share["stamp"], folder, needs, data.recipe)

    def need() -> Need:
        """On a GPU, a network is allowed its operations at the card's speed in float32."""
        audio, gpu = audio_seconds(plan, dataset) / share["jobs"], device not in (None, "cpu")
        each = {feature: costs.feature_cost(feature, data.recipe) for feature in needs}
        work = {feature: audio / cost.speed for feature, cost in each.items()}
        work |= {"degrading": audio / costs.DEGRADING_SPEED} if "degradation" in share else {}
        threads = Need(core_seconds=sum(work.values())).wanted_threads  # a local run may have no card
        gflop = costs.CORE_GFLOPS * sum(work.pop(feature, 0) for feature in networks if gpu)
        a_worker = max(GPU_MB / 2 if gpu else 0, *(cost.megabytes for cost in each.values()))
        found = reading(plan, dataset, core_seconds=sum(work.values()), thread_megabytes=a_worker, gpu=gpu)
        return replace(
            found, device=device or "cpu", threads=threads, gpu_seconds=lambda card: gflop / card.gflops(False)
        )

    arguments = dict(catalogue=catalogue, needs=needs, recipe=data.recipe, folder=folder, threads=1)
    return Job(
        arguments | share,
        inputs=[catalogue],
        awaited=[] if is_done else fetched,
        basis=set if fetched else None,  # so it is not repeated for having nothing more to await
        need=need,
        workers_device=device,
    )


@step("csi.features.extract:extract", at(places.stamp))
def extract(plan: Plan, dataset: str, job: str) -> Job:
    """Extract the features that are lacking in one share of a data set."""
    data = cover_set(plan, dataset)
    share = dict(job=int(job), jobs=len(data.stamps), stamp=places.stamp(dataset, job))
    return _extraction(plan, dataset, places.inventory(dataset), data.needs, data.features, **share)


@step("csi.features.extract:extract", at(places.degraded_stamp))
def degrade(plan: Plan, dataset: str, degradation: str) -> Job:
    """Extract the features of a set's queries under one degradation, for all models."""
    chosen, needs = plan.degradations[degradation], plan.degraded_needs(dataset)
    folder = chosen.folder(places.features(plan.config, dataset))
    share = dict(job=0, jobs=1, stamp=places.degraded_stamp(dataset, degradation), degradation=chosen)
    return _extraction(plan, dataset, places.catalogue(dataset), needs, folder, **share)


@step("csi.features.collect:collect", at(places.catalogue))
def collect(plan: Plan, dataset: str) -> Job:
    """List the tracks that can be used and those that are lost."""
    data, inventory, max_lost = cover_set(plan, dataset), places.inventory(dataset), plan.config.features.max_lost
    written = dict(output=places.catalogue(dataset), lost=places.data(dataset, "lost.csv"), prepared=data.prepared)
    return Job(
        dict(
            catalogue=inventory,
            needs=data.needs,
            recipe=data.recipe,
            folder=data.features,
            max_lost=max_lost,
            **written,
        ),
        inputs=[inventory, *data.stamps],
        watched=lambda: [stable_hash(data.needs, max_lost)],
        need=lambda: reading(plan, dataset, seconds=track_count(plan, dataset) / 1_000),
    )


@step("csi.features.sketching:prepare_notes", at(places.notes))
def notes(plan: Plan, dataset: str) -> Job:
    """Sketch a midi set's works, for training that renders them itself."""
    data = cover_set(plan, dataset)

    def need() -> Need:
        work = 90 + track_count(plan, dataset) / 100  # the note bank, then the files
        return reading(plan, dataset, core_seconds=work, thread_megabytes=300)

    arguments = dict(manifest=data.manifest, source=data.source, cache=data.cache, folder=data.features, threads=1)
    return Job(dict(**arguments, output=places.notes(dataset)), inputs=[data.manifest], need=need)


@step("csi.singing.preparation:prepare", at(places.sung_catalogue))
def singing_prepare(plan: Plan, dataset: str, rate: str) -> Job:
    """List a singing set's clips, and store their samples and notes."""
    config, data, output = plan.config, sung_set(plan, dataset), places.sung_catalogue(dataset, rate)
    source, features = data["source"], places.features(config, places.sung(dataset))
    fetched = {places.fetched_midi(dataset): needs_fetch(source), places.fetched_speech(dataset): source.words}

    def need() -> Need:
        """Separating is allowed the audio's own length."""
        seconds = costs.sung_seconds(source)
        fixed = (seconds if source.separate else 0) + (600 if source.words else 0)  # speaking the words
        speed = 20 if source.simulate or source.kind == "songs" else 200  # times real time
        return Need(fixed, 1_500 if source.words else 500, seconds / speed, 700)

    return Job(
        dict(**data, features=features, rate=int(rate), max_lost=config.features.max_lost, output=output, threads=1),
        inputs=[places.sung_downloaded(dataset)] if config.download.enabled and needs_download(source) else [],
        awaited=[stamp for stamp, is_used in fetched.items() if is_used and not output.exists()],
        basis=set,
        watched=lambda: [source_state(source), audio_state(source, data["audio"])],
        need=need,
    )
