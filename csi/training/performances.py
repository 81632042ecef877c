"""A midi set as batches: passages of its works, played afresh for every crop. It needs only the note shards."""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch

from csi.corpus.tracks import Entry, Track
from csi.features.layout import FRAME_SECONDS, TEMPLATES, open_notes
from csi.models.devices import send
from csi.models.model import Model
from csi.models.named import stated
from csi.objectives.objective import Batch, Sizes
from csi.settings import CROPS_A_SONG
from csi.synthesis.instruments.covers import Songs, render, songs_on
from csi.synthesis.instruments.sketches import Sketch, unpack
from csi.synthesis.instruments.timbres import Timbres, timbres
from csi.training.vitals import Validation, validated

LINKED_WEIGHT = 3  # how much more often a work with independent arrangements is drawn
ACROSS = 0.75  # the share of such a work's pairs that take two arrangements, not one twice
MARGIN = 128  # steps between a passage's middle and its song's ends
VALIDATION_WORKS = 512
WHOLE_SECONDS = 240  # at most, of the songs that finish a model; the cost of rendering grows with the square


def whole_song(songs: Songs, sounds: Timbres, song: int, steps: int, seed: int, seconds: float) -> np.ndarray:
    """One rendering of a song of so many steps, or of so many seconds of it, as a stored CQT."""
    frames = round(min(seconds, WHOLE_SECONDS, steps * float(songs.step[song])) / FRAME_SECONDS)
    which, middle = (torch.tensor([value], device=songs.step.device) for value in (song, steps / 2))
    return render(songs, sounds, which, middle, frames, FRAME_SECONDS, seed)[0].T.half().cpu().numpy()


class Repertoire:
    """Some works' sketches on the device, and the drawing of pairs from them."""

    def __init__(self, entries: list[Entry], features: Path, device: torch.device) -> None:
        sketches: list[Sketch] = []
        links, counts = [], []
        with open_notes(features) as store:
            for entry in entries:
                own, shared = unpack(store.read(entry.key, "sketches"))
                links.append(shared + np.array([len(sketches), len(sketches), 0, 0]))
                counts.append((len(own), len(shared)))
                sketches += own
        self.songs = songs_on(device, sketches)
        self.steps = np.array([each.notes[:, 1].max() for each in sketches])
        self.links = np.concatenate([*links, np.zeros((1, 4), int)])  # the last row lets an unlinked work index it
        self.counts = np.array(counts)
        self.firsts = self.counts.cumsum(0) - self.counts

    def pairs(self, works: np.ndarray, random: np.random.Generator, across: float) -> tuple[np.ndarray, np.ndarray]:
        """Songs and middle steps for a paired batch."""
        song, link = (self.firsts[works] + (random.random((len(works), 2)) * self.counts[works]).astype(int)).T
        middle = MARGIN + random.random(len(works)) * np.maximum(self.steps[song] - 2 * MARGIN, 0)
        linked = (self.counts[works, 1] > 0) & (random.random(len(works)) < across)
        chosen = np.where(linked[:, None], self.links[link], np.column_stack([song, song, middle, middle]))
        return chosen[:, :2].T.ravel().astype(int), chosen[:, 2:].T.ravel().astype(np.float32)


class Performances:
    def __init__(
        self, model: Model, train: list[Entry], validation: list[Entry], features: Path, device: torch.device
    ) -> None:
        self.model, self.features, self.device, self.training = model, features, device, model.run.training
        self.repertoire = Repertoire(train, features, device)
        self.held_out = Repertoire(validation, features, device) if len(validation) > 1 else None
        with open_notes(features) as store:
            spectra, decay = (torch.from_numpy(store.read(TEMPLATES, name)) for name in ("spectra", "decay"))
        self.sounds = timbres(spectra, decay, device)
        self.sizes = Sizes(model.size, len(train), dropout=stated(model.encoder, "dropout", 0.0))
        self.crops = [model.crop_frames(crop) for crop in self.training.crops]
        self.steps = math.ceil(CROPS_A_SONG * len(self.repertoire.steps) / self.training.batch_size) * len(self.crops)

    def _play(
        self, repertoire: Repertoire, works: np.ndarray, frames: int, random: np.random.Generator, across: float
    ) -> Batch:
        song, middle = (send(each, self.device) for each in repertoire.pairs(works, random, across))
        seconds, seed = self.model.frame_seconds, int(random.integers(2**62))
        with torch.autocast(self.device.type, enabled=False):
            cqt = render(repertoire.songs, self.sounds, song, middle, frames, seconds, seed)
        return {"cqt": cqt, "work": send(np.tile(works, 2), self.device)}

    def batches(self, epoch: int, first: int, versions: int) -> Iterator[Batch]:
        """Always paired: an objective that does not ask for pairs just sees each work twice."""
        weights = np.where(self.repertoire.counts[:, 1] > 0, LINKED_WEIGHT, 1.0)
        pairs = max(1, versions // 2)  # of each work
        count = self.training.batch_size // (2 * pairs)
        for step in range(first, self.steps):
            random = np.random.default_rng([self.model.run.seed, 2, epoch, step])
            works = random.choice(len(weights), count, replace=count > len(weights), p=weights / weights.sum())
            yield self._play(self.repertoire, works.repeat(pairs), self.crops[step % len(self.crops)], random, ACROSS)

    @torch.no_grad()
    def validate(self) -> Validation | None:
        """MAP among fixed renderings of unseen works: first those with independent arrangements."""
        if not self.held_out:
            return None
        works = np.argsort(self.held_out.counts[:, 1] == 0, kind="stable")[:VALIDATION_WORKS]
        random, vectors, labels = np.random.default_rng(0), [], list[str]()
        for some in np.array_split(works, math.ceil(2 * len(works) / self.training.batch_size)):
            batch = self._play(self.held_out, some, max(self.crops), random, across=1)
            vectors.append(self.model.eval()(batch["cqt"]).cpu().numpy())
            labels += map(str, batch["work"].tolist())
        return validated(np.concatenate(vectors), labels, ["both"] * len(labels))

    def cqts(self, entries: list[Entry], seconds: float) -> Iterator[tuple[Track, np.ndarray]]:
        repertoire = Repertoire(entries, self.features, self.device)
        for entry, song in zip(entries, repertoire.firsts[:, 0].tolist(), strict=True):
            yield (
                entry.track,
                whole_song(repertoire.songs, self.sounds, song, int(repertoire.steps[song]), song, seconds),
            )
