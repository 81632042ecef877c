"""The matchings: the rules by which an evaluation compares two tracks. Reading this table loads none of them."""

from dataclasses import dataclass

from csi.settings import Matching


@dataclass(frozen=True)
class MatchingSpec:
    embed: str  # package.module:function, from a model and stored CQTs to what is compared
    similarity: str  # the same, from a set of those to its scores
    pair_seconds: float  # on one core
    embedding_mb: float  # for each track, whose vectors are held more than once
    scoring_mb: float
    track_seconds: float = 0
    embeds: bool = True  # it compares an encoder's vectors. One that does not serves its own model alone
    segmented: bool = False  # a track has a vector for each segment
    # The channels whose scores it adds, if it is the search's own. It needs their calibration, and others join it.
    channels: tuple[str, ...] = ()
    threaded: bool = False  # it shares its work between threads


_EMBED, _COMPARE = "csi.channels.vectors", "csi.evaluation.similarity"
MATCHINGS: dict[Matching, MatchingSpec] = {
    "track": MatchingSpec(f"{_EMBED}:whole_tracks", f"{_COMPARE}:by_cosine", 2.5e-8, 0.008, 0.015),
    "segments": MatchingSpec(f"{_EMBED}:segments", f"{_COMPARE}:by_segments", 3e-5, 0.2, 0.2, segmented=True),
    # Its segments are not whitened down to fewer values.
    "best-pairs": MatchingSpec(f"{_EMBED}:raw_segments", f"{_COMPARE}:by_best_pairs", 6e-5, 0.4, 0.6, segmented=True),
    # A pair costs half of an alignment, which serves both directions.
    "qmax": MatchingSpec(f"{_EMBED}:chroma", f"{_COMPARE}:by_qmax", 4e-4, 0.02, 0.08, embeds=False, threaded=True),
    "aligned": MatchingSpec(
        f"{_EMBED}:segments_and_frames",
        "csi.channels.frames.aligned:similarity",
        3e-5,
        0.35,
        0.3,
        track_seconds=0.15,  # each query is aligned with a hundred tracks
        segmented=True,
        channels=("segments", "frames"),
        threaded=True,
    ),
}


def matching_for(own: Matching, asked: Matching | None) -> Matching:
    """The one that is used for a model that was made for its `own`, when the user asks for one."""
    return asked if asked and MATCHINGS[asked].embeds and MATCHINGS[own].embeds else own
