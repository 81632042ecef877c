"""What each feature looks like on disk. Time is the first axis. Nothing here needs an audio library.

| feature | array     | shape and type         | content                                                    |
|---------|-----------|------------------------|------------------------------------------------------------|
| cqt     | `cqt`     | (frames, 84) float16   | magnitude, mean of 10 hops, scaled to a maximum of 1       |
|         | `seconds` | (1,) float32           | the track's duration                                       |
| f0      | `f0`      | (5 * frames,) float16  | Hz, 0 where unvoiced                                       |
| timbre  | `timbre`  | (256,) float32         | Resemblyzer's embedding, of unit length                    |
| others  | `values`  | (frames, size) float16 | at the extractor's frame rate; see `extractors`            |

A set that has only chroma stores it as its `cqt`; see `csi.features.chroma`.
"""

from pathlib import Path

from csi.features.extractors import extractor_spec
from csi.settings import Feature, Recipe
from csi.storage.shards import ShardStore

SAMPLE_RATE = 22_050
HOP = 512
BINS = 84  # 12 an octave, from C1
STORED_HOPS = 10
FRAME_SECONDS = STORED_HOPS * HOP / SAMPLE_RATE
F0_PER_FRAME = 5
TIMBRE_SIZE = 256
VALUES = "values"

# Raise a number when that feature's values change, so that older shards are not reused.
VERSIONS: dict[Feature, int] = {"cqt": 1, "f0": 1, "timbre": 1}


def family(feature: Feature, recipe: Recipe) -> str:
    if extractor := recipe.extractor_of(feature):
        return f"{feature}-v{extractor_spec(extractor.function).version}"
    return f"{feature}-{getattr(recipe, feature)}-v{VERSIONS[feature]}"


def array_of(feature: Feature) -> str:
    """The name of its main array."""
    return feature if feature in VERSIONS else VALUES


def open_store(folder: Path, feature: Feature, recipe: Recipe) -> ShardStore:
    """One feature's shards, within a data set's folder of features."""
    name = family(feature, recipe)
    return ShardStore(folder / name, name)


LOWEST_PITCH = 24  # the first bin's, in MIDI numbers
NOTES_FAMILY = "notes-v1"
TEMPLATES = "templates"  # the key of the note templates; every other key is a work


def open_notes(folder: Path) -> ShardStore:
    """The shards from which a midi set is trained on with `input: notes`."""
    return ShardStore(folder / NOTES_FAMILY, NOTES_FAMILY)
