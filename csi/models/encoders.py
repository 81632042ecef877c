"""The built-in encoders. Reading this table loads none of them."""

from dataclasses import dataclass, replace

from csi.models.matchings import MATCHINGS
from csi.models.shipped import RELEASES, shipped, title_of
from csi.settings import Matching

MODEL_FILE = "model.safetensors"  # in a run's folder


@dataclass(frozen=True)
class EncoderSpec:
    title: str
    reference: str  # package.module:Class
    min_frames: int = 1  # the shortest input, in frames of 0.464 s
    trainable: bool = True
    reconstruction: bool = False  # the original's layers are not public
    release: str | None = None  # the shipped model that this name stands for
    matching: Matching = "track"  # as `Model.matching` will say once it is finished, for estimates
    chroma: bool = False  # it reads only pitch classes, so a set that has only chroma serves it
    feature: str | None = "cqt"  # the built-in one that it reads. With None, a model may choose any
    # To train on one crop of 300 frames: the part that grows with the width, and with its square. These are CQTNet's.
    gflop: tuple[float, float] = (0.1, 44.2)

    @property
    def embeds(self) -> bool:
        """Qmax gives no vectors: its matching works on the chroma itself."""
        return MATCHINGS[self.matching].embeds


ENCODERS = {
    "2dfm": EncoderSpec("2DFM", "csi.models.fourier:FourierMagnitude", 75, trainable=False, chroma=True),
    "cqtnet": EncoderSpec("CQTNet", "csi.models.cqtnet:CQTNet", 172),
    "vinet": EncoderSpec("Discogs-VINet", "csi.models.vinet:VINet", 172),
    "clewsnet": EncoderSpec("CLEWS", "csi.models.clewsnet:ClewsNet", feature="cqt16k", gflop=(1.5, 1150)),
    "tppnet": EncoderSpec("TPPNet", "csi.models.tppnet:TPPNet", 102, gflop=(2.4, 3.3)),
    "ki-cnn": EncoderSpec("Ki-CNN", "csi.models.kicnn:KiCNN", 135, reconstruction=True, chroma=True, gflop=(1.8, 1.2)),
    "pickinet": EncoderSpec("PiCKINet", "csi.models.pickinet:PiCKINet", 16, reconstruction=True, gflop=(0.7, 15.9)),
    "ringnet": EncoderSpec("RingNet", "csi.models.ringnet:RingNet", matching="aligned", gflop=(0.8, 51.5)),
    "frames": EncoderSpec("Frames", "csi.models.frames:Frames", feature=None, gflop=(0.08, 2.12)),
    "qmax": EncoderSpec("Qmax", "torch.nn:Identity", trainable=False, matching="qmax", chroma=True),
}
ENCODERS |= {
    name: replace(ENCODERS[RELEASES[release].encoder], title=title_of(name), trainable=False, release=release)
    for name, release in shipped("covers").items()
}
CHROMA_READERS = [name for name, spec in ENCODERS.items() if spec.chroma]
CONTOUR = "contour"  # the encoder of melodies in `csi.models.contour`, which finds no covers
OUTSIDE = "outside"  # stands for the encoder of results that another system wrote
LYRICS, FUSED = "lyrics", "fused"
# The rows of a table that have scores and no model's file, with their titles. Their runs' names begin with these words.
WITHOUT_MODEL = {OUTSIDE: "Outside results", LYRICS: "Lyrics", FUSED: "Fusion"}


def encoder_spec(name: str) -> EncoderSpec:
    """A built-in encoder by its name, or a user's own as `package.module:Class`."""
    if name in WITHOUT_MODEL:
        return EncoderSpec(WITHOUT_MODEL[name], "", trainable=False, chroma=True)
    return ENCODERS.get(name) or EncoderSpec(name.rpartition(":")[2], name, feature=None)
