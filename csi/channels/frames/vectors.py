"""A track to the frames that the matching `aligned` compares: one for every 1.9 s, of 12 pitch classes by 64 values.

They are the encoder's own feature maps, so a change of key only turns a frame's 12 rows round. A frame's length is its
weight, as a segment's is. Frames are always held packed, at four bits a value, so every command gets the same numbers.
"""

import math
from collections.abc import Sequence

import numpy as np

from csi.features.chroma import CLASSES

SIZE = 64  # directions kept of the encoder's channels
SHRINKAGE = 0.01  # of the largest variance, added to each
SONG = 200  # frames; a longer track is cut into parts, since it may hold several songs
PRIOR = 4  # frames of zeros in a track's mean, which a short excerpt would otherwise lose too much to
REPEATS = 2  # a pattern that a track plays this many times keeps 0.7 of its weight each time
NEAREST, COHORT = 10, 2_400  # frames
USUAL = 0.65  # one less the nearness of most frames, which thus get a weight of about 1
LEVELS, REACH = 16, 2.7  # of a packed value, over so many standard deviations to either side

PACKED = np.dtype([("weight", "<f4"), ("values", "u1", (CLASSES * SIZE // 2,))])

_ANGLES = 2 * np.pi * np.outer(np.arange(CLASSES // 2 + 1), np.arange(CLASSES)) / CLASSES
_FOURIER = np.stack([np.cos(_ANGLES), -np.sin(_ANGLES)], 1).astype(np.float32)  # (7, real and imaginary, 12)
_TERMS = np.array([1, 2, 2, 2, 2, 2, 1], np.float32)[:, None, None] / CLASSES  # five stand for their mirror images too
_INVERSE = (_TERMS * _FOURIER).reshape(-1, CLASSES).T


def _unit(frames: np.ndarray) -> np.ndarray:
    return frames / (np.sqrt(np.einsum("ijk,ijk->i", frames, frames))[:, None, None] + 1e-9)


def packed(frames: np.ndarray) -> np.ndarray:
    """From (frames, 12, `SIZE`) to `PACKED` rows."""
    rows = np.empty(len(frames), PACKED)
    rows["weight"] = np.sqrt(np.einsum("ijk,ijk->i", frames, frames))
    deviations = _unit(frames).reshape(len(frames), CLASSES * SIZE) * math.sqrt(CLASSES * SIZE)
    levels = np.floor((deviations / REACH + 1) * LEVELS / 2).clip(0, LEVELS - 1).astype(np.uint8)
    first, second = np.split(levels, 2, axis=1)
    rows["values"] = first * LEVELS + second
    return rows


def unpacked(rows: np.ndarray) -> np.ndarray:
    levels = np.concatenate([rows["values"] >> 4, rows["values"] & 15], axis=1).astype(np.float32)
    levels -= (LEVELS - 1) / 2
    levels *= (rows["weight"] / np.sqrt(np.einsum("ij,ij->i", levels, levels)))[:, None]
    return levels.reshape(len(rows), CLASSES, SIZE)


def spectrum(frames: np.ndarray) -> np.ndarray:
    """(7, frames, 2 `SIZE`): the Fourier transform round the 12 rows, with real parts before imaginary ones."""
    parts = _FOURIER.reshape(-1, CLASSES) @ frames
    return parts.reshape(len(frames), len(_FOURIER), 2 * frames.shape[2]).transpose(1, 0, 2)


def in_every_key(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """From two spectra to (12, first's frames, second's frames).

    At [s], it holds the products of the frames if the second track is s semitones higher. Going through the Fourier
    transform takes a sixth of the multiplications that turning the rows 12 times would.
    """
    real, imaginary = np.split(first, 2, axis=2)
    conjugate = np.concatenate([first, np.concatenate([-imaginary, real], axis=2)], axis=1)
    products = conjugate @ second.transpose(0, 2, 1)
    return (_INVERSE @ products.reshape(2 * len(products), -1)).reshape(CLASSES, first.shape[1], second.shape[1])


def _distinct(frames: np.ndarray) -> np.ndarray:
    """Unit frames without what lasts through a song, such as its key and sound, and with less of what it repeats."""
    frames = frames - frames.mean((0, 1))
    flat = _unit(frames - frames.sum(0) / (len(frames) + PRIOR)).reshape(len(frames), -1)
    repeats, patterns = np.linalg.eigh(flat @ flat.T)
    damped = patterns / np.sqrt(1 + repeats.clip(0) / REPEATS)
    return _unit((damped @ patterns.T @ flat).reshape(frames.shape))


def _projected(maps: np.ndarray, projection: np.ndarray) -> np.ndarray:
    """Maps of zeros hold no music, and stay zeros."""
    frames = np.zeros((len(maps), CLASSES, SIZE), np.float32)
    music = np.flatnonzero(maps.any((1, 2)))
    for part in np.array_split(music, math.ceil(len(music) / SONG)) if len(music) else ():
        frames[part] = _distinct(maps[part] @ projection)
    return frames


def frames_of(maps: np.ndarray, projection: np.ndarray, cohort: np.ndarray) -> np.ndarray:
    """Packed frames from an encoder's (frames, 12, channels). `cohort` is the spectrum of other songs' frames.

    A frame gets less weight the nearer it lies to those, in any key.
    """
    frames = _projected(maps, projection)
    for part in np.array_split(frames, math.ceil(len(frames) / 32)):  # the products of so many fit in a cache
        products = in_every_key(spectrum(part), cohort).max(0)
        nearness = np.partition(products, -NEAREST)[:, -NEAREST:].mean(1)
        part *= ((1 - nearness).clip(0.01) / USUAL)[:, None, None]
    return packed(frames)


def fit_frames(tracks: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The projection and the cohort's frames, from the maps of some hundreds of different songs."""
    music = [maps[maps.any((1, 2))] for maps in tracks if maps.any()]
    channels, scatter = music[0].shape[2], np.zeros(())
    for maps in music:
        rows = (maps - maps.mean((0, 1), dtype=np.float32)).reshape(-1, channels)
        scatter = scatter + rows.T @ rows / len(rows)
    variances, directions = np.linalg.eigh(scatter)
    whitening = (directions / np.sqrt((variances + SHRINKAGE * variances.max()).clip(1e-12)))[:, -SIZE:]
    projection = np.pad(whitening, ((0, 0), (0, SIZE - whitening.shape[1]))).astype(np.float32)  # a narrow encoder's
    random, share = np.random.default_rng(0), math.ceil(COHORT / len(music))
    cohort = [random.permutation(_projected(maps, projection))[:share] for maps in music]
    return projection, np.concatenate(cohort)[:COHORT]
