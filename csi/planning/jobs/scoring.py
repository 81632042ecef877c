"""From a model, or another system's results, to its scores on one test set."""

from collections.abc import Sequence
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


@step("csi.evaluation.excerpts:score_excerpts", at(places.excerpts))
def excerpts(plan: Plan, run: str, holdout: str) -> Job:
    """Rank a test set's whole tracks for an excerpt of each of its queries, at each length."""
    lengths, inputs = plan.config.evaluation.query_seconds, [places.model(run), places.vectors(run, holdout)]
    arguments = _applying_model(plan, run, holdout) | dict(lengths=[*lengths], excerpts=places.excerpts(run, holdout))
    need = partial(estimates.excerpts, plan, plan.runs[run], plan.holdouts[holdout].dataset)
    return _on_test_set(plan, holdout, arguments, inputs=inputs, watched=lambda: [lengths], need=need)


@step("csi.evaluation.outside:score_outside", at(*RANKING.values()), log="score/{outside}.{holdout}")
def score_outside(plan: Plan, outside: str, holdout: str) -> Job:
    """Rank a test set by what another system wrote."""
    given = plan.outside[outside, holdout]
    ranking = {name: place(outside, holdout) for name, place in RANKING.items()}
    files = given.file, given.file.with_suffix(".csv")  # as inputs they would be missed if replaced by older files
    return _on_test_set(
        plan,
        holdout,
        dict(results=given.file, kind=given.kind, **ranking),
        watched=lambda: [stable_hash(given.kind, list(map(content, files)))],
        need=partial(estimates.scoring_outside, plan, given, plan.holdouts[holdout].dataset),
    )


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
