"""Trying a user's code on noise, as the jobs will use it. Only `csi check` loads this, and PyTorch."""

import sys
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path

import numpy as np
import torch

from csi.channels.vectors import embed_cqts
from csi.errors import CsiError
from csi.features.extractors import TRIAL_SECONDS, extracted, noise
from csi.features.inputs import Input, WithFeature
from csi.features.layout import BINS, FRAME_SECONDS
from csi.models.encoders import ENCODERS
from csi.models.model import Model
from csi.objectives import DEFAULT_OBJECTIVE, OBJECTIVES, task_of
from csi.objectives.objective import Sizes, build_objective
from csi.planning.costs import FeatureCost
from csi.planning.user_code import module_file, own_imports
from csi.settings import Extractor, Run
from csi.training.augmentation import Augmentation
from csi.training.covers import starting_model
from csi.training.vitals import gradient_shares

CROPS = 3  # in a batch; `Model` has tried 2
SEGMENTS = 2  # of a crop
LONGER = 61  # frames beyond the encoder's `test_frames`, since whole tracks have any length


@contextmanager
def named_failure(name: str, when: str, mend: str = "", role: str = "encoder") -> Iterator[None]:
    """Whatever the user's code raises, as one line that ends with the place in their files."""
    try:
        with redirect_stdout(sys.stderr):  # its prints are no part of the results
            yield
    except CsiError:
        raise
    except (Exception, SystemExit) as error:
        module = name.partition(":")[0]
        files = {module_file(module), *own_imports(module).values()}
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if Path(frame.filename) in files]
        place = f" ({Path(frames[-1].filename).name}, line {frames[-1].lineno})" if frames else ""
        reason = f"{type(error).__name__}: {error}".partition("\n")[0]
        raise CsiError(f"The {role} {name} fails {when}: {reason}{place}. {mend}".strip()) from None


def checked_output(model: Model, batch: int, frames: int) -> torch.Tensor:
    output = model.encoder(torch.rand(given := (batch, model.feature_size, frames)))
    shape = tuple(output.shape) if isinstance(output, torch.Tensor) else f"a {type(output).__name__}"
    if shape != (batch, model.size):
        mend = "It must give (batch, size), with one size for every length."
        raise CsiError(f"The encoder {model.name} turns {given} into {shape}, not {batch, model.size}. {mend}")
    if not output.isfinite().all():
        raise CsiError(f"The encoder {model.name} turns {given} into values that are not finite.")
    return output


def try_training(model: Model) -> None:
    has_weights = any(weight.requires_grad for weight in model.encoder.parameters())
    for crop in model.run.training.crops:
        mend = "If that is too short for it, raise training.crops."
        with named_failure(model.name, f"in training, on a crop of {crop} frames", mend):
            output = model.norm(checked_output(model.train(), CROPS, model.crop_frames(crop)).float())
        if output.requires_grad:
            with named_failure(model.name, "in the backward pass"):
                output.sum().backward()
        elif has_weights or model.run.objective != DEFAULT_OBJECTIVE:  # a classifier can learn alone
            raise CsiError(f"The encoder {model.name} cannot learn: its output depends on no weight with a gradient.")


def try_embedding(model: Model) -> None:
    for frames in (model.test_frames, model.test_frames + LONGER):
        with named_failure(model.name, f"on one track of {frames} frames"), torch.no_grad():
            checked_output(model.eval(), 1, frames)
            random = np.random.default_rng(0)
            given: Input
            given = cqt = random.random((max(1, round(frames * model.frame_seconds / FRAME_SECONDS)), BINS), np.float32)
            if model.extractor:
                values = random.random((frames * model.pool, model.feature_size), np.float32)
                given = WithFeature(cqt, values, model.extractor.frame_rate)
            embed_cqts(model, [given], "segments")


def try_augmentation(model: Model) -> None:
    assert model.run.augmentation
    name = model.run.augmentation.name
    with named_failure(name, "as it is built", role="augmentation"):
        augmentation = Augmentation(model.run.augmentation)
    for crop in model.run.training.crops:
        with named_failure(name, f"on a crop of {crop} frames", role="augmentation"):
            changed = augmentation(torch.rand(CROPS, model.feature_size, model.crop_frames(crop)))
        if not changed.isfinite().all():
            raise CsiError(f"The augmentation {name} gives values that are not finite.")
        with named_failure(model.name, f"on the {tuple(changed.shape)} that {name} gives"), torch.no_grad():
            model.train()(changed)


def try_objective(run: Run, size: int) -> None:
    """On a batch of random embeddings, drawn as it asks."""
    name, crops = run.objective, run.training.batch_size
    with named_failure(name, "as it is built", role="objective"):
        objective = build_objective(run, Sizes(size, works=crops))
    works = torch.arange(crops // objective.versions).repeat(objective.versions)
    shape = (len(works), size) if objective.reads == "crops" else (len(works), 1 + SEGMENTS, size)
    embedding = torch.randn(shape, requires_grad=True)
    with named_failure(name, f"on {len(works)} embeddings of size {size}", role="objective"):
        terms = objective.losses(embedding, {"work": works})
        loss = torch.stack(list(terms.values())).sum()
        if all(term.requires_grad for term in terms.values()):
            gradient_shares(terms, embedding)
            loss.backward()
    if embedding.grad is None:
        raise CsiError(f"The objective {name} cannot teach: each term needs a gradient, and one the embeddings'.")
    if not (loss.isfinite() and embedding.grad.isfinite().all()):
        raise CsiError(f"The objective {name} gives a loss or a gradient that is not finite.")


def try_feature(extractor: Extractor) -> FeatureCost:
    """It is timed after a first call, which may load its libraries."""
    samples = noise(extractor, seconds := TRIAL_SECONDS[-1])
    stored, begun = extracted(extractor, samples), time.process_time()
    extracted(extractor, samples)
    return FeatureCost(seconds / max(time.process_time() - begun, 1e-6), stored.nbytes / seconds)


def try_run(run: Run, init: Path | None) -> None:
    """Raise the first mistake that a job would meet."""
    torch.manual_seed(0)
    with named_failure(run.encoder, "as it is built and first called"):
        model, _ = starting_model(run, init)
    if run.encoder not in ENCODERS:
        if run.trains:
            try_training(model)
        try_embedding(model)
    if run.trains and run.augmentation:
        try_augmentation(model)
    if run.trains and task_of(run).objective not in OBJECTIVES:
        try_objective(task_of(run), model.size)
