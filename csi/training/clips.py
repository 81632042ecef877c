"""Fitting a run to a set of short clips, of which the usual crops would hold little but padding.

The default crops shrink until the longest is as long as the median clip. Where an encoder needs a longer input, the
sound is repeated, in training and in testing alike.
"""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from csi.corpus.tracks import Entry
from csi.features.layout import BINS, FRAME_SECONDS, open_store
from csi.models.model import TEST_FRAMES, Model
from csi.settings import CROPS, DEMO_CROPS, Run
from csi.storage.atomic import write_json
from csi.training.lengths import LENGTHS_NAME, begun_unfitted

log = logging.getLogger(__name__)


@torch.no_grad()
def shortest_input(model: Model, wanted: int) -> int:
    """The fewest frames, from `wanted` up, that the encoder takes. A user's class need not say, so it is tried."""
    for frames in range(max(wanted, model.min_frames), model.test_frames):
        try:
            if model.encoder.eval()(torch.rand(2, BINS, frames, generator=torch.Generator())).isfinite().all():
                return frames
        except (RuntimeError, ValueError, IndexError, AssertionError):
            continue
    return model.test_frames


def _with_lengths(model: Model, median: int) -> Run:
    """`median` is in the crops' frames."""
    run, crops = model.run, model.run.training.crops
    fitting = crops in (CROPS, DEMO_CROPS) and not run.fixed_crops
    if median >= min(crops if fitting else DEMO_CROPS):  # the demo's tracks are the shortest that count as ordinary
        return run
    if fitting:
        crops = tuple(max(1, round(median * each / max(crops))) for each in crops)
    shortest = shortest_input(model, min(crops) * 2 // model.pool)
    test_frames = shortest if shortest < model.test_frames and not hasattr(model.encoder, "test_frames") else None
    return replace(run, training=replace(run.training, crops=crops), test_frames=test_frames, looped=fitting)


def fitted_to_clips(model: Model, train: Sequence[Entry], features: Path, folder: Path) -> Run:
    """Give the model the run that suits these training tracks, and return that. For most sets it is the same run."""
    run, unfitted = model.run, begun_unfitted(folder)
    if run.training.input == "notes":
        return run
    with open_store(features, "cqt", run.recipe) as store:
        stored = float(np.median([store.length(entry.key, "cqt") for entry in train]))
    fitted, seconds = _with_lengths(model, max(1, int(stored) // 2)), stored * FRAME_SECONDS
    if unfitted:
        if fitted.looped:
            log.warning("This run began with crops far longer than its clips. To fit them, delete %s.", folder)
        return run
    model.run = fitted
    crops = list(fitted.training.crops)
    write_json(folder / LENGTHS_NAME, {"median_seconds": round(seconds, 1), "crops": crops, "fitted": fitted.looped})
    if fitted.looped:
        said = f"The median track lasts {seconds:.0f} s, so the crops are {crops} frames"
        too_short = min(crops) * 2 // model.pool < model.test_frames
        repeats = f" {model.name} takes {model.test_frames} or more, so they are repeated." if too_short else ""
        log.info("%s in place of %s.%s Set training.crops to choose.", said, list(run.training.crops), repeats)
    if fitted.test_frames:
        log.info("In validation and testing, an input has at least %d frames, not %d.", model.test_frames, TEST_FRAMES)
    return fitted
