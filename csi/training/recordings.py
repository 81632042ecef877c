"""A data set's recordings as batches: crops of the model's feature, work labels, and the factors that KDM asks for."""

import logging
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from csi.channels.vectors import embed_shards
from csi.corpus.splits import is_fold
from csi.corpus.tracks import Entry, Track
from csi.errors import CsiError
from csi.features.clusters import read_clusters
from csi.features.inputs import Input, StoredInputs
from csi.features.layout import F0_PER_FRAME, FRAME_SECONDS, TIMBRE_SIZE, open_store
from csi.metrics.ranking import relevant_rows
from csi.models.devices import send
from csi.models.model import Model
from csi.models.named import stated
from csi.objectives import factor_key, labels_needed, settings_of
from csi.objectives.objective import Batch, Sizes
from csi.training.crops import Cropper, looped
from csi.training.labels import label_vectors
from csi.training.pitch import SUMMARY_SIZE, f0_summary
from csi.training.sampling import Sampler
from csi.training.vitals import Validation, validated

MEASURED_TRACKS = 5_000  # enough for the mean and spread of the F0 summary

log = logging.getLogger(__name__)


def moments(rows: Tensor) -> tuple[Tensor, Tensor]:
    """Each column's mean and spread. The floor keeps a column that is nearly constant from blowing up."""
    spread = rows.std(0, correction=0)
    return rows.mean(0), spread.clamp_min(0.1 * float(spread.median()) + 1e-6)


class Recordings:
    def __init__(
        self,
        model: Model,
        entries: list[Entry],
        validation: list[Entry],
        features: Path,
        clusters: Path | None,
        device: torch.device,
    ) -> None:
        run, wanted = model.run, settings_of(model.run)
        self.model, self.device = model, device
        self.keys = [entry.key for entry in entries]
        self.inputs = StoredInputs(features, run.recipe)
        self.f0_values = model.frame_seconds / FRAME_SECONDS * F0_PER_FRAME  # stored, in one of the model's frames
        self.f0 = open_store(features, "f0", run.recipe) if "f0" in wanted.factors else None
        self.keep_register = wanted.f0_register
        self.lengths = np.array([model.frames(self.inputs.length(key)) for key in self.keys])
        names, self.works = np.unique([entry.track.work for entry in entries], return_inverse=True)
        self.labels = {"work": torch.from_numpy(self.works).to(device)}
        factors, count = {}, 0
        if self.f0:
            factors["f0"] = SUMMARY_SIZE
            tracks = range(0, len(entries), 1 + len(entries) // MEASURED_TRACKS)
            whole = [f0_summary(torch.from_numpy(self._pitch(each)).view(1, -1), self.keep_register) for each in tracks]
            self.f0_moments = moments(torch.cat(whole).to(device))
        if "timbre" in wanted.factors:
            factors["timbre"] = TIMBRE_SIZE
            with open_store(features, "timbre", run.recipe) as store:
                timbre = torch.from_numpy(np.stack([store.read(key, "timbre") for key in self.keys]))
            mean, spread = moments(timbre)
            self.labels["timbre"] = ((timbre - mean) / spread).to(device)
        for label in labels_needed(run):
            vectors = label_vectors([entry.track for entry in entries], label)
            factors[factor_key(label)], self.labels[factor_key(label)] = vectors.shape[1], vectors.to(device)
        if wanted.timbre_clusters and clusters:
            fitted = read_clusters(clusters)
            if not fitted.labels.keys() >= set(self.keys):
                raise CsiError(f"{clusters} was fitted on other tracks. Delete it and run again to rebuild it.")
            count = fitted.count
            self.labels["cluster"] = torch.tensor([fitted.labels[key] for key in self.keys], device=device)
        self.sizes = Sizes(model.size, len(names), count, factors, stated(model.encoder, "dropout", 0.0))
        self.cropper = Cropper(self._read, self.lengths, device, model.feature_size)
        crops = [model.crop_frames(crop) for crop in run.training.crops]
        self.sampler = Sampler(self.works, self.lengths, crops, run.training, run.seed)
        self.steps = self.sampler.steps
        self.held_out = [entry.key for entry in validation]
        self.truth = [entry.track.work for entry in validation], [entry.track.role for entry in validation]
        if not is_fold(run.split) and not relevant_rows(*self.truth):
            log.warning("No work in the validation part has two versions, so the last epoch is kept.")
            self.held_out = []

    def _pitch(self, track: int) -> np.ndarray:
        """(frames, F0 values in each of the model's frames)."""
        assert self.f0
        hertz, each = np.pad(self.f0.read(self.keys[track], "f0"), (0, 1)), max(1, round(self.f0_values))
        nearest = (np.arange(self.lengths[track] * each) + 0.5) * (self.f0_values / each)
        return hertz.take(nearest.astype(int), mode="clip").reshape(-1, each)

    def _read(self, track: int) -> np.ndarray:
        cqt = self.model.prepare(self.inputs.values(self.keys[track])).astype(np.float16)
        return np.hstack([cqt, self._pitch(track)]) if self.f0 else cqt

    def batches(self, epoch: int, first: int, versions: int) -> Iterator[Batch]:
        for draw, cqt, pitch in self.cropper.crops(self.sampler.draws(epoch, first, versions)):
            if self.model.loops:
                cqt = looped(cqt, self.lengths[draw.tracks] - draw.start, draw, self.model.test_frames)
            tracks = send(draw.tracks, self.device)
            batch = {"cqt": cqt} | {name: values[tracks] for name, values in self.labels.items()}
            if self.f0:
                mean, spread = self.f0_moments
                batch["f0"] = (f0_summary(pitch.flatten(1), self.keep_register) - mean) / spread
            yield batch

    def validate(self) -> Validation | None:
        if not self.held_out:
            return None
        embedded = embed_shards(self.model, self.inputs, self.held_out, "track")
        return validated(np.concatenate([each.vectors for each in embedded]), *self.truth)

    def cqts(self, entries: list[Entry], seconds: float) -> Iterator[tuple[Track, Input]]:
        return ((entry.track, self.inputs.read(entry.key)) for entry in entries)
