"""From a source to its audio, and whatever else comes from the network."""

from functools import partial
from typing import Any

from csi.corpus.sources import audio_state, listing
from csi.planning import costs, places
from csi.planning.jobs.estimates import Need, audio_seconds, reading
from csi.planning.jobs.job import Job, at, step
from csi.planning.jobs.sets import cover_set
from csi.planning.plan import Plan
from csi.settings import stable_hash
from csi.singing.listing import source_state

download_step = partial(step, is_local=True, is_download=True, makes_stamp=True)
# It fills a cache for a job that may have no network, and is awaited only while that job is unfinished.
fetch_step = partial(step, is_local=True, makes_stamp=True)


@step("csi.corpus.sources:list_tracks", at(places.manifest), is_local=True)
def manifest(plan: Plan, dataset: str) -> Job:
    """List a data set's tracks."""
    data, exclude = cover_set(plan, dataset), list(map(places.manifest, plan.config.datasets[dataset].exclude))
    given = {name: value for name, value in vars(data.source).items() if value}
    return Job(
        dict(source=data.source, cache=data.cache, exclude=exclude, output=data.manifest, audio=data.audio),
        inputs=exclude,
        watched=lambda: [stable_hash(given, listing(data.source))],
    )


@download_step("csi.corpus.downloading.download:download", at(places.downloaded))
def download(plan: Plan, dataset: str) -> Job:
    """Fetch the videos that are missing. The audio and the ledger are side files, which outlive a failure."""
    data, settings = cover_set(plan, dataset), plan.config.download
    wanted = dict(manifest=data.manifest, wanted=plan.wanted(dataset), source=data.source)
    return Job(
        dict(**wanted, audio=data.audio, settings=settings, cache=data.cache),
        inputs=[data.manifest],
        watched=lambda: [stable_hash(data.prepared.downloaded, data.audio), settings.retry],
    )


@step("csi.corpus.rendering:render", at(places.rendered), makes_stamp=True)
def render(plan: Plan, dataset: str) -> Job:
    """Play a synthetic set's notes."""
    data = cover_set(plan, dataset)
    wanted = dict(manifest=data.manifest, wanted=data.wanted, source=data.source)
    return Job(
        dict(**wanted, cache=data.cache, audio=data.audio, threads=1),
        inputs=[data.manifest],
        watched=lambda: [stable_hash(data.wanted, data.audio)],
        need=lambda: reading(plan, dataset, core_seconds=audio_seconds(plan, dataset) / 2_000, thread_megabytes=300),
    )


@step("csi.corpus.inventory:take_inventory", at(places.inventory))
def inventory(plan: Plan, dataset: str) -> Job:
    """Find each track's audio, and name it by its content."""
    data = cover_set(plan, dataset)
    wanted = dict(manifest=data.manifest, wanted=data.wanted, source=data.source)
    obtained = places.rendered if data.is_rendered else places.downloaded if data.is_downloaded else None

    def need() -> Need:
        """Every new file is read once, at an allowance of 100 MB/s."""
        return reading(plan, dataset, seconds=audio_seconds(plan, dataset) * costs.AUDIO_BYTES_A_SECOND / 100e6)

    return Job(
        dict(
            **wanted, audio=data.audio, digests=places.data(dataset, "digests.json"), output=places.inventory(dataset)
        ),
        inputs=[data.manifest, obtained(dataset)] if obtained else [data.manifest],
        watched=lambda: [stable_hash(data.wanted, data.audio), audio_state(data.source, data.audio)],
        need=need,
    )


def sung_set(plan: Plan, dataset: str) -> dict[str, Any]:
    """A singing set's source and folders, as arguments."""
    source, name = plan.config.singing.datasets[dataset], places.sung(dataset)
    return dict(source=source, cache=places.cache(name), audio=places.audio(plan.config, name))


@download_step("csi.singing.preparation:obtain", at(places.sung_downloaded), log="download/singing.{dataset}")
def singing_download(plan: Plan, dataset: str) -> Job:
    """Fetch the mixes of the clips that have no local audio."""
    data, settings = sung_set(plan, dataset), plan.config.download
    return Job(dict(**data, settings=settings), watched=lambda: [source_state(data["source"]), settings.retry])


@fetch_step("csi.corpus.sources:fetch_source", at(places.fetched_midi))
def singing_midi(plan: Plan, dataset: str) -> Job:
    """Fetch the MIDI files whose melodies a singing set is made from."""
    return Job(dict(source=plan.config.singing.datasets[dataset], cache=places.cache(places.sung(dataset))))


@fetch_step("csi.singing.preparation:fetch_voices", at(places.fetched_speech))
def singing_speech(plan: Plan, dataset: str) -> Job:
    """Fetch the text-to-speech voices that give a singing set its words."""
    return Job(dict(cache=places.cache(places.sung(dataset))))


@fetch_step("csi.features.pretrained:fetch", at(places.fetched_encoder))
def pretrained(plan: Plan, encoder: str) -> Job:
    """Fetch a model from Hugging Face, for a feature or a transcriber."""
    return Job(dict(model=encoder))


@fetch_step("csi.evaluation.lyrics:fetch", at(places.fetched_whisper))
def whisper(plan: Plan, model: str) -> Job:
    """Fetch the model that hears lyrics from Hugging Face."""
    return Job(dict(model=model))
