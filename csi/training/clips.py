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
from csi.features.layout import FRAME_SECONDS, open_store
from csi.models.model import TEST_FRAMES, Model
from csi.models.named import stated
from csi.settings import CROPS, DEMO_CROPS, Run
from csi.storage.atomic import write_json
from csi.training.lengths import LENGTHS_NAME, keeps_its_crops

log = logging.getLogger(__name__)


@torch.no_grad()
def shortest_input(model: Model, wanted: int) -> int:
    """The fewest frames, from `wanted` up, that the encoder takes. A user's class need not say, so it is tried."""
    for frames in range(max(wanted, model.min_frames), model.test_frames, max(1, model.crop_frames(1) // 2)):
        noise = torch.rand(2, model.feature_size, frames, generator=torch.Generator())
        try:
            if model.encoder.eval()(noise).isfinite().all():
                return frames
        except (RuntimeError, ValueError, IndexError, AssertionError):
            continue
    return model.test_frames


def _for_clips(model: Model, median: int, fitting: bool) -> Run:
    """`median` is in the crops' frames."""
    run, crops = model.run, model.run.training.crops
    if fitting:
        crops = tuple(max(1, round(median * each / max(crops))) for each in crops)
    shortest = shortest_input(model, model.crop_frames(min(crops)))
    test_frames = shortest if shortest < model.test_frames and not stated(model.encoder, "test_frames") else None
    return replace(run, training=replace(run.training, crops=crops), test_frames=test_frames, looped=fitting)


def _explain(model: Model, usual: tuple[int, ...], seconds: float) -> None:
    crops = model.run.training.crops
    if model.run.looped:
        said = f"The median track lasts {seconds:.0f} s, so the crops are {list(crops)} frames"
        too_short = model.crop_frames(min(crops)) < model.test_frames
        repeats = f" {model.name} takes {model.test_frames} or more, so they are repeated." if too_short else ""
        log.info("%s in place of %s.%s Set training.crops to choose.", said, list(usual), repeats)
    if model.run.test_frames and not model.extractor:
        log.info("In validation and testing, an input has at least %d frames, not %d.", model.test_frames, TEST_FRAMES)


def fitted_to_clips(model: Model, train: Sequence[Entry], features: Path, folder: Path) -> Run:
    """Give the model the run that suits these training tracks, and return that. For most sets it is the same run."""
    usual, fixed = model.run.training.crops, model.run.fixed_crops
    model.run = replace(model.run, fixed_crops=False)  # from here on, the crops are those that are used
    if model.run.training.input == "notes":
        return model.run
    with open_store(features, "cqt", model.run.recipe) as store:
        stored = float(np.median([store.length(entry.key, "cqt") for entry in train]))
    median, seconds, is_default = max(1, int(stored) // 2), stored * FRAME_SECONDS, usual in (CROPS, DEMO_CROPS)
    short = median < min(usual if is_default else DEMO_CROPS)  # the demo's tracks are the shortest ordinary ones
    if keeps_its_crops(folder):
        if short and is_default and not fixed:
            log.warning("This run began with crops far longer than its clips. To fit them, delete %s.", folder)
        return model.run
    if short:
        model.run = _for_clips(model, median, is_default and not fixed)
        _explain(model, usual, seconds)
    chosen = {"crops": model.run.training.crops, "fixed_crops": fixed, "test_frames": model.test_frames}
    write_json(folder / LENGTHS_NAME, {"median_seconds": round(seconds, 1), "short": short} | chosen)
    return model.run
