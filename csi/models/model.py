"""An encoder together with the settings that made it.

An encoder is a `torch.nn.Module` from (batch, values, frames) to (batch, size). A frame has the CQT's 84 values, or
those of the model's own feature. docs/reference/models.md says more.
"""

import logging
from collections import OrderedDict
from itertools import chain
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from csi.errors import CsiError
from csi.features.chroma import CLASSES
from csi.features.inputs import Input, values_of
from csi.features.layout import BINS, FRAME_SECONDS
from csi.models.calibration import Calibration
from csi.models.centring import Centring
from csi.models.encoders import ENCODERS, encoder_spec
from csi.models.matchings import MATCHINGS, matching_for
from csi.models.named import build_module, stated
from csi.settings import Matching, Normalisation, Run

TEST_FRAMES = 200  # the shortest input in testing, as in CQTNet's code
CROP_SECONDS = 2 * FRAME_SECONDS  # the unit of training.crops, whatever the feature
WINDOW_SECONDS = 20  # of a segment, unless the encoder has its own or needs more

log = logging.getLogger(__name__)


def build_encoder(name: str, width: float, args: dict[str, Any] | None = None, feature_size: int = BINS) -> nn.Module:
    return build_module("encoder", encoder_spec(name).reference, args, width=width, feature_size=feature_size)


def normaliser(kind: Normalisation, size: int) -> nn.Module:
    if kind == "centred":
        return nn.Sequential(Centring(size), nn.LayerNorm(size))
    if kind == "standard":
        return Centring(size)
    if kind == "projected":
        return nn.Sequential(OrderedDict(centring=Centring(size), projection=nn.Linear(size, size, bias=False)))
    return nn.LayerNorm(size) if kind == "layer" else nn.Identity()


class Whitening(nn.Module):
    """The arrays by which `csi.channels.segments.whitening` whitens and weights segments."""

    def __init__(self, mean: Tensor, matrix: Tensor, cohort: Tensor) -> None:
        super().__init__()
        self.mean, self.matrix, self.cohort = nn.Buffer(mean), nn.Buffer(matrix), nn.Buffer(cohort)


class Aligner(nn.Module):
    """The arrays by which `csi.channels.frames.vectors` projects and weights frames. The cohort's frames are packed."""

    def __init__(self, projection: Tensor, cohort: Tensor) -> None:
        super().__init__()
        self.projection, self.cohort = nn.Buffer(projection), nn.Buffer(cohort)


class Model(nn.Module):
    def __init__(self, run: Run, normalisation: Normalisation = "none", trained_for: Matching | None = None) -> None:
        super().__init__()
        self.run, self.normalisation = run, normalisation
        self.trained_for = trained_for  # where its objective asks for a matching of its own
        self.extractor, self.feature_size = run.recipe.extractor, run.feature_size or BINS
        self.encoder = build_encoder(run.encoder, run.training.width, run.encoder_args, self.feature_size)
        self.pool: int = stated(self.encoder, "pool", 1 if self.extractor else 2)  # stored frames in one of its own
        self.frame_seconds = self.pool / self.extractor.frame_rate if self.extractor else self.pool * FRAME_SECONDS
        self.window_frames = max(1, round(WINDOW_SECONDS / self.frame_seconds))
        self.min_frames: int = stated(self.encoder, "min_frames", encoder_spec(run.encoder).min_frames)
        self.size: int = self._embedding_size() if self.embeds else CLASSES
        self.norm = normaliser(normalisation, self.size)
        if run.encoder in ENCODERS:  # a user's encoder may `view` its maps, which this layout forbids
            for layer in self.encoder.modules():
                if isinstance(layer, nn.Conv2d):
                    layer.weight.data = layer.weight.data.to(memory_format=torch.channels_last)
        self.whitening: Whitening | None = None  # `training.finishing` fits these four
        self.aligner: Aligner | None = None
        self.cohort: np.ndarray | None = None  # read it by `csi.models.cohort.cohort_of`
        self.calibrations: dict[str, Calibration] = {}  # by channel
        self.eval()

    def _embedding_size(self) -> int:
        with torch.no_grad():
            example = self.encoder.eval()(torch.zeros(2, self.feature_size, self.test_frames))
        if not isinstance(example, Tensor) or example.ndim != 2 or not example.numel():
            found = tuple(example.shape) if isinstance(example, Tensor) else f"a {type(example).__name__}"
            wanted = f"must turn (batch, {self.feature_size}, frames) into (batch, size)"
            given = 2, self.feature_size, self.test_frames
            raise CsiError(f"The encoder {self.run.encoder} {wanted}. It turns {given} into {found}.")
        return example.shape[1]

    @property
    def test_frames(self) -> int:
        """A shorter track is lengthened to this."""
        shortest_crop = self.crop_frames(min(self.run.training.crops))
        usual = min(shortest_crop, self.window_frames) if self.extractor else TEST_FRAMES
        return max(self.min_frames, stated(self.encoder, "test_frames", self.run.test_frames or usual))

    def crop_frames(self, crop: int) -> int:
        """The encoder's frames in a crop of one of the lengths in training.crops."""
        return max(1, int(crop * CROP_SECONDS / self.frame_seconds + 1e-6))

    @property
    def loops(self) -> bool:
        """Whether a short input is repeated. Zeros are silence in a CQT, but need not be in another feature."""
        return self.run.looped or bool(self.extractor)

    def lengthened(self, frames: np.ndarray, length: int) -> np.ndarray:
        """(frames, values), brought to `length` in the way that this model met in training."""
        repeated = self.loops and len(frames)
        return np.pad(frames, ((0, length - len(frames)), (0, 0)), "wrap" if repeated else "constant")

    @property
    def embeds(self) -> bool:
        return encoder_spec(self.run.encoder).embeds

    def check_matching(self, matching: Matching) -> None:
        """Embedding, indexing, comparing and calibrating all need vectors, which Qmax does not give."""
        if MATCHINGS[matching].embeds and not self.embeds:
            raise CsiError(
                f"{self.name} aligns pairs of tracks and has no embedding, so it can only be evaluated. "
                "Use `csi evaluate`, or name another model, such as starter."
            )

    @property
    def name(self) -> str:
        return self.run.model_name

    @property
    def device(self) -> torch.device:
        return next(chain(self.parameters(), self.buffers()), torch.empty(0)).device

    @property
    def has_segments(self) -> bool:
        sizes = (stated(self.encoder, name) for name in ("segment_frames", "segment_hop"))
        return hasattr(self.encoder, "with_segments") and all(sizes)

    @property
    def has_frames(self) -> bool:
        return self.has_segments and all(hasattr(self.encoder, name) for name in ("with_frames", "frame_hop"))

    @property
    def aligns(self) -> bool:
        return "frames" in self.calibrations

    @property
    def search_matching(self) -> Matching:
        """The matching of `compare` and of a library."""
        return "aligned" if self.aligns else "segments"

    @property
    def matching(self) -> Matching:
        """The matching that it was made for."""
        if not self.embeds:
            return encoder_spec(self.run.encoder).matching
        return self.trained_for or (self.search_matching if self.has_segments else "track")

    def matching_for(self, asked: Matching | None) -> Matching:
        """The matching that is used when the user asks for one, with a warning if it cannot be that."""
        matching = matching_for(self.matching, asked)
        if asked and asked != matching and self.embeds:
            log.warning(
                "The matching %s is for the model %s, so %s uses its own: %s.", asked, asked, self.name, matching
            )
        if MATCHINGS[matching].channels and not self.aligns:
            lack = "was not finished on enough works to align" if self.has_frames else "has no frames to align"
            log.warning("%s %s, so it is matched by %s.", self.name, lack, self.search_matching)
            return self.search_matching
        return matching

    def calibration_for(self, matching: Matching) -> Calibration | None:
        """That of the finest of the channels whose scores the matching adds."""
        channels = MATCHINGS[matching].channels
        return self.calibrations[channels[-1]] if channels else None

    @property
    def segment_size(self) -> int:
        return self.whitening.matrix.shape[1] if self.whitening else self.size

    def forward(self, cqt: Tensor) -> Tensor:
        return self.norm(self.encoder(cqt).float()).float()  # under mixed precision, a linear layer gives bfloat16

    def with_segments(self, cqt: Tensor) -> Tensor:
        """(batch, 1 + segments, size), from one pass. Only an encoder with such a method of its own has segments."""
        own = getattr(self.encoder, "with_segments", None)
        if not own:
            return self(cqt)[:, None]
        return self._normalised(own(cqt))

    def with_frames(self, cqt: Tensor) -> tuple[Tensor, Tensor]:
        """As `with_segments`, and the encoder's maps from the same pass: (batch, frames, 12, channels)."""
        rows, maps = getattr(self.encoder, "with_frames")(cqt)  # noqa: B009
        return self._normalised(rows), maps.float()

    def _normalised(self, rows: Tensor) -> Tensor:
        return self.norm(rows.float().flatten(0, 1)).float().view_as(rows)

    def prepare(self, stored: Input) -> np.ndarray:
        """Its feature at its own frame rate: (frames, values) float32. A CQT is divided by the track's maximum."""
        return self.prepare_batch(torch.from_numpy(values_of(stored).copy())[None])[0].numpy()

    def prepare_batch(self, stored: Tensor) -> Tensor:
        pool = min(self.pool, stored.shape[1])
        pooled = stored[:, : stored.shape[1] // pool * pool].float().unflatten(1, (-1, pool)).mean(2)
        return pooled if self.extractor else pooled / (pooled.amax((1, 2), keepdim=True) + 1e-6)

    def frames(self, stored_frames: int) -> int:
        """The length of what `prepare` returns."""
        return max(1, stored_frames // self.pool)
