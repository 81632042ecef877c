"""From catalogues to models. A run's name holds its settings, and its state is a side file from which it continues."""

from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path

from csi.corpus.leaks import StoredSet
from csi.features.layout import family
from csi.objectives import clusters_needed, labels_needed
from csi.planning import costs, places
from csi.planning.jobs import estimates
from csi.planning.jobs.bases import clips_of, labels_of, leaks_in, tracks_of
from csi.planning.jobs.estimates import Need, audio_seconds, reading, track_count
from csi.planning.jobs.job import SOONER, Basis, Job, at, step
from csi.planning.jobs.sets import cover_set
from csi.planning.plan import Plan
from csi.settings import Run, Selection, Split
from csi.singing.settings import is_fetched


def _trained_tracks(catalogue: Path, split: Split, *labels: str) -> Basis:
    trained = Selection(split, "train")
    return tracks_of(catalogue, trained, Selection(split, "val")) | labels_of(catalogue, trained, *labels)


@step("csi.evaluation.leaks:find_leaks", at(places.leaks))
def leaks(plan: Plan, dataset: str, tests: str) -> Job:
    """Stop if a test set cannot be scored, and list the training tracks that are held-out recordings."""
    config, trials = plan.config, plan.trials(dataset)
    names = [dataset for trial in trials if trial.from_audio] + [trial.dataset for trial in trials]
    sets = {name: StoredSet(places.catalogue(name), places.features(config, name)) for name in names}
    policy = dict(leaks=config.datasets[dataset].leaks, must_score=plan.must_score, output=places.leaks(dataset, tests))

    def basis() -> Basis:
        found = {"the test sets can be scored"} if plan.must_score else set()
        for trial in trials:
            found |= tracks_of(places.catalogue(trial.dataset), trial.selection)
            found |= _trained_tracks(places.catalogue(dataset), trial.split) if trial.from_audio else set()
        return found

    def need() -> Need:
        """Every track's CQT is read, and at most all of them are indexed."""
        audio = sum(audio_seconds(plan, name) for name in {dataset, *sets})
        return reading(plan, *{dataset, *sets}, seconds=audio / 50_000, megabytes=audio * 5e-5)

    arguments = dict(train=dataset, trials=trials, sets=sets, recipe=config.features.recipe, **policy)
    return Job(arguments, awaited=[each.catalogue for each in sets.values()], basis=basis, need=need, priority=SOONER)


@step("csi.features.clusters:fit_clusters", at(places.clusters))
def clusters(plan: Plan, dataset: str, split: Split, method: str, clusters: str) -> Job:
    """Label the training tracks' timbre by k-means."""
    catalogue, left_out = places.catalogue(dataset), plan.left_out(dataset)
    read = dict(catalogue=catalogue, recipe=plan.config.features.recipe, folder=places.features(plan.config, dataset))
    output = places.clusters(dataset, split, method, clusters)

    def need() -> Need:
        tracks = track_count(plan, dataset)
        return reading(plan, dataset, seconds=tracks * (1e-3 + 1e-6 * int(clusters)), megabytes=tracks * 0.003)

    return Job(
        dict(**read, split=split, clusters=int(clusters), output=output, left_out=left_out),
        awaited=[catalogue, *filter(None, [plan.leaks_file(dataset)])],
        basis=lambda: tracks_of(catalogue, Selection(split, "train")) | (set() if left_out else {"leaks are kept"}),
        leaks=partial(leaks_in, left_out, split),
        need=need,
    )


def _clusters_of(run: Run) -> Path | None:
    count = clusters_needed(run) if run.trains else None
    return places.clusters(run.train, run.split, family("timbre", run.recipe), count) if count else None


@lru_cache(1)
def _all_clusters(plan: Plan) -> set[Path | None]:
    return set(map(_clusters_of, plan.runs.values()))


def _seed_rank(plan: Plan, seed: int) -> int:
    return plan.config.seeds.index(seed) if seed in plan.config.seeds else 0


def _priority(plan: Plan, seed: int) -> float:
    """Earlier seeds go first. It is above 0, and below that of the jobs that lead to a training or score one."""
    return 1 + (SOONER - 2) * (1 - _seed_rank(plan, seed) / len(plan.config.seeds))


def _contour_training(plan: Plan, name: str) -> Job:
    """It reads the MIDI files themselves, since the note shards hold no melodies."""
    run = plan.contours[name]
    data = cover_set(plan, dataset := run.train or "")

    def need() -> Need:
        """Each file's windows are held in memory, and each epoch hums some of them."""
        files = track_count(plan, dataset)
        seconds = 300 + 0.02 * files * run.training.epochs
        return reading(plan, dataset, seconds=seconds, megabytes=files, threads=run.training.threads)

    read = dict(manifest=data.manifest, source=data.source, cache=data.cache)
    arguments = dict(run=run, folder=places.run(name), **read, threads=1)
    return Job(arguments, function="csi.training.contours:train", inputs=[data.manifest], need=need)


@step("csi.training.covers:train", at(places.model, places.training))
def train(plan: Plan, run: str) -> Job:
    """Train and finish one run."""
    if run in plan.contours:
        return _contour_training(plan, run)
    settings = plan.runs[run]
    catalogue, split, own_clusters = places.trained_on(settings), settings.split, _clusters_of(settings)
    left_out = plan.left_out(settings.train) if catalogue else None
    features = settings.train and places.features(plan.config, settings.train)
    sized_by = []
    if settings.recipe.extractor and not catalogue:  # an untrained model reads just the size of a frame
        stored_in = next(name for name in plan.needs if plan.wanted(name, settings.feature))
        features, sized_by = places.features(plan.config, stored_in), [places.catalogue(stored_in)]
    data = dict(catalogue=catalogue, features=features, clusters=own_clusters, left_out=left_out, init=plan.inits[run])
    # So no training starts if any test set is empty, and no later seed while a first one waits for its clusters.
    others = {*plan.leaks_files, *(_all_clusters(plan) if _seed_rank(plan, settings.seed) else ())}
    return Job(
        dict(run=settings, folder=places.run(run), **data, device=settings.training.device, threads=1),
        awaited=sorted(filter(None, {catalogue, own_clusters, *others})) if catalogue else sized_by,
        basis=partial(_trained_tracks, catalogue, split, *labels_needed(settings)) if catalogue and split else set,
        leaks=partial(leaks_in, left_out, split),
        need=partial(estimates.training, plan, settings),
        priority=_priority(plan, settings.seed),
    )


@step("csi.singing.training:train", at(places.model, places.training), log="train/{transcriber}")
def singing_train(plan: Plan, transcriber: str) -> Job:
    """Train one transcriber."""
    run = plan.singing.runs[transcriber]
    catalogues = [places.sung_catalogue(name, plan.singing.rate(transcriber)) for name in run.train]
    data = dict(catalogues=catalogues, features=[places.features(plan.config, places.sung(name)) for name in run.train])
    lacks_encoder = is_fetched(run.encoder) and not places.model(transcriber).exists()

    def need() -> Need:
        found = estimates.with_transcriber(run, 3600 * costs.sung_core_hours(run, plan.config.singing))
        return found if run.training.all_epochs else replace(found, device="cpu")

    return Job(
        dict(run=run, folder=places.run(transcriber), **data, device=run.training.device, threads=1),
        awaited=[*catalogues, places.fetched_encoder(run.encoder)] if lacks_encoder else catalogues,
        basis=lambda: {digest for catalogue in catalogues for digest in clips_of(catalogue, "train", "val")},
        need=need,
        priority=_priority(plan, run.seed),
    )
