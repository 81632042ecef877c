"""From a model, or another system's results, to its scores on one test set."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from csi.corpus.sources import content, kind_of
from csi.planning import costs, places
from csi.planning.jobs import estimates
from csi.planning.jobs.bases import clips_of, tracks_of
from csi.planning.jobs.job import SOONER, Job, at, step
from csi.planning.plan import Plan
from csi.settings import stable_hash
from csi.singing.settings import transcriber_spec

SCORES_VERSION = 3  # raise it when scores.json gains a key, and every project scores again
RANKING = {"scores": places.scores, "queries": places.queries, "neighbours": places.neighbours}
OF_LYRICS = RANKING | {"matrix": places.matrix, "transcripts": places.transcripts}
OF_FUSION = RANKING | {"matrix": places.matrix, "weights": places.weights}


def _on_test_set(plan: Plan, holdout: str, arguments: dict[str, Any], awaited: Sequence[Path] = (), **rest: Any) -> Job:
    catalogue, selection = places.catalogue(plan.holdouts[holdout].dataset), plan.holdouts[holdout].selection
    arguments = dict(catalogue=catalogue, selection=selection, **arguments)
    basis = partial(tracks_of, catalogue, selection)
    return Job(arguments, awaited=[catalogue, *awaited], basis=basis, priority=SOONER, **rest)


def _applying_model(plan: Plan, run: str, holdout: str) -> dict[str, Any]:
    features, vectors = places.features(plan.config, plan.holdouts[holdout].dataset), places.vectors(run, holdout)
    device = plan.runs[run].training.device
    return dict(model=places.model(run), features=features, vectors=vectors, device=device, threads=1)


@step("csi.evaluation.embedding:embed_part", at(places.embeddings, places.vectors))
def embed(plan: Plan, run: str, holdout: str) -> Job:
    """Embed a test set's whole tracks, and whatever else the matching compares."""
    matching = plan.config.evaluation.matching
    arguments = _applying_model(plan, run, holdout) | dict(
        matching=matching, embeddings=places.embeddings(run, holdout)
    )
    need = partial(estimates.embedding, plan, plan.runs[run], plan.holdouts[holdout].dataset)
    return _on_test_set(
        plan, holdout, arguments, inputs=[places.model(run)], watched=lambda: [matching or "own"], need=need
    )


@step("csi.evaluation.scores:score_part", at(*RANKING.values()))
def score(plan: Plan, run: str, holdout: str) -> Job:
    """Rank a test set for each of its queries."""
    settings, vectors = plan.runs[run], places.vectors(run, holdout)
    trained = settings.train if settings.trains else None
    leaks, ranking = plan.leaks_file(trained), {name: place(run, holdout) for name, place in RANKING.items()}
    met = dict(
        trained_on=places.trained_on(settings), split=settings.split, leaks=leaks, left_out=plan.left_out(trained)
    )
    return _on_test_set(
        plan,
        holdout,
        dict(vectors=vectors, **met, **ranking, threads=1),
        inputs=[vectors],
        awaited=[leaks] if leaks else [],
        watched=lambda: [SCORES_VERSION],
        need=partial(estimates.scoring, plan, settings, plan.holdouts[holdout].dataset),
    )


@step("csi.evaluation.altered:score_excerpts", at(places.excerpts))
def excerpts(plan: Plan, run: str, holdout: str) -> Job:
    """Rank a test set's whole tracks for an excerpt of each of its queries, at each length."""
    lengths, inputs = plan.config.evaluation.query_seconds, [places.model(run), places.vectors(run, holdout)]
    arguments = _applying_model(plan, run, holdout) | dict(lengths=[*lengths], excerpts=places.excerpts(run, holdout))
    need = partial(estimates.altered, plan, plan.runs[run], plan.holdouts[holdout].dataset, len(lengths))
    return _on_test_set(plan, holdout, arguments, inputs=inputs, watched=lambda: [lengths], need=need)


@step("csi.evaluation.altered:score_degraded", at(places.degraded))
def degraded(plan: Plan, run: str, holdout: str, degradation: str) -> Job:
    """Rank a test set's clean tracks for each of its queries under one degradation."""
    arguments, dataset = _applying_model(plan, run, holdout), plan.holdouts[holdout].dataset
    features = plan.degradations[degradation].folder(arguments["features"])
    return _on_test_set(
        plan,
        holdout,
        arguments | dict(features=features, queries=places.degraded(run, holdout, degradation)),
        inputs=[places.model(run), places.vectors(run, holdout)],
        awaited=[places.degraded_stamp(dataset, degradation)],
        watched=lambda: [features.parent.name],  # it holds the degradations' version
        need=partial(estimates.altered, plan, plan.runs[run], dataset),
    )


def _from_outside(plan: Plan, outside: str, holdout: str, written: dict[str, Path]) -> Job:
    given = plan.outside[outside, holdout]
    files = given.file, given.file.with_suffix(".csv")  # as inputs they would be missed if replaced by older files
    return _on_test_set(
        plan,
        holdout,
        dict(results=given.file, kind=given.kind, **written),
        watched=lambda: [stable_hash(given.kind, list(map(content, files)))],
        need=partial(estimates.scoring_outside, plan, given, plan.holdouts[holdout].dataset),
    )


@step("csi.evaluation.outside:score_outside", at(*RANKING.values()), log="score/{outside}.{holdout}")
def score_outside(plan: Plan, outside: str, holdout: str) -> Job:
    """Rank a test set by what another system wrote."""
    return _from_outside(plan, outside, holdout, {name: place(outside, holdout) for name, place in RANKING.items()})


@step("csi.evaluation.saved:save_of_model", at(places.matrix))
def matrix(plan: Plan, run: str, holdout: str) -> Job:
    """Save a model's score for each pair of a test set's tracks."""
    vectors, dataset = places.vectors(run, holdout), plan.holdouts[holdout].dataset
    arguments = dict(vectors=vectors, matrix=places.matrix(run, holdout), threads=1)
    need = partial(estimates.scoring, plan, plan.runs[run], dataset)
    return _on_test_set(plan, holdout, arguments, inputs=[vectors], need=need)


@step("csi.evaluation.saved:save_of_outside", at(places.matrix), log="matrix/{outside}.{holdout}")
def matrix_outside(plan: Plan, outside: str, holdout: str) -> Job:
    """Save another system's score for each pair of a test set's tracks."""
    return _from_outside(plan, outside, holdout, {"matrix": places.matrix(outside, holdout)})


@step("csi.evaluation.lyrics:score_lyrics", at(*OF_LYRICS.values()), log="score/{lyrics}.{holdout}")
def score_lyrics(plan: Plan, lyrics: str, holdout: str) -> Job:
    """Rank a test set by the words of its transcripts."""
    dataset, written = plan.holdouts[holdout].dataset, {key: place(lyrics, holdout) for key, place in OF_LYRICS.items()}
    read = dict(features=places.features(plan.config, dataset), extractor=plan.runs[lyrics].recipe.extractor)
    need = partial(estimates.scoring_pairs, plan, 5e-5, dataset)
    return _on_test_set(plan, holdout, read | written, watched=lambda: [SCORES_VERSION], need=need)


@step("csi.evaluation.fusion:score_fused", at(*OF_FUSION.values()), log="score/{fused}.{holdout}")
def score_fused(plan: Plan, fused: str, holdout: str) -> Job:
    """Choose weights for several rows on validation data, and rank a test set by the sum of their scores."""
    fusion, tested = plan.fusions[fused], plan.holdouts[holdout]
    held, catalogue = fusion.validation, places.catalogue(fusion.validation.dataset)
    read = dict(
        tested=[places.matrix(run, holdout) for run in fusion.runs],
        validated=[places.matrix(run, held.name) for run in fusion.runs],
        their_scores=[places.scores(run, holdout) for run in fusion.runs],
    )
    arguments: dict[str, Any] = dict(rows=[*fusion.rows], validation_catalogue=catalogue, validation=held.selection)
    job = _on_test_set(
        plan,
        holdout,
        arguments | read | {name: place(fused, holdout) for name, place in OF_FUSION.items()},
        inputs=[file for files in read.values() for file in files],
        awaited=[catalogue],
        watched=lambda: [SCORES_VERSION],
        need=partial(estimates.scoring_pairs, plan, 1e-7 * len(fusion.runs), tested.dataset, held.dataset),
    )
    sets = (places.catalogue(tested.dataset), tested.selection), (catalogue, held.selection)
    return replace(job, basis=lambda: tracks_of(*sets[0]) | tracks_of(*sets[1]))


@step("csi.singing.scoring:score_clips", at(places.clip_scores, places.clip_notes), makes_folder=True)
def singing_score(plan: Plan, transcriber: str, dataset: str, part: str) -> Job:
    """Transcribe one part of a set, save the notes, and score each clip."""
    run, source = plan.singing.runs[transcriber], plan.config.singing.datasets[dataset]
    model, catalogue = places.model(transcriber), places.sung_catalogue(dataset, plan.singing.rate(transcriber))
    clips = dict(catalogue=catalogue, features=places.features(plan.config, places.sung(dataset)), part=part)
    output, notes = (place(transcriber, dataset, part) for place in (places.clip_scores, places.clip_notes))
    written = dict(output=output, notes=notes, apart=kind_of(source).apart)
    return Job(
        dict(model=model, **clips, **written, device=run.training.device, threads=1),
        inputs=[model],
        awaited=[catalogue],
        basis=partial(clips_of, catalogue, part),
        need=lambda: estimates.with_transcriber(
            run, costs.sung_seconds(source) / 3 / transcriber_spec(run.encoder).speed
        ),
        priority=SOONER,
    )
