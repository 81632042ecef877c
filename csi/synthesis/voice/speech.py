"""Nonsense words, spoken by Piper's text-to-speech voices and kept as spectral envelopes that can be sung at any pitch.

A Piper voice is a VITS network, which settles each phoneme's length before it makes a sound. Reading those lengths out
says where every vowel begins and ends. The three voices learnt from public-domain recordings alone.
"""
# ruff: noqa: RUF001, SIM905

import json
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import parselmouth
import soxr
from numpy.random import Generator
from scipy import fft, ndimage

from csi.errors import CsiError
from csi.storage.atomic import replacing
from csi.synthesis.voice.formants import FRAME_RATE, HERTZ, HOP, RATE, WINDOW, smoothed

VERSION = 1  # raise it when the sound changes
PIPER = "https://huggingface.co/rhasspy/piper-voices/resolve/main/en"
VOICES = {  # where each lies, and its vocal tract's formants over an average man's
    "en_US-john-medium": ("en_US/john/medium", 1.0),
    "en_US-ljspeech-medium": ("en_US/ljspeech/medium", 1.15),
    "en_GB-cori-high": ("en_GB/cori/high", 1.15),
}
PHRASES, SYLLABLES = 100, 12  # of a voice, and of a phrase
PIPER_HOP = 256  # samples in a unit of a phoneme's length
LEAST_VOWEL, LONGEST_CONSONANTS = 10, 36  # frames
LEAST_RISE = 2.5  # decibels in 20 ms, at the start of a vowel

# Phonemes in the International Phonetic Alphabet, each about as often as English has it.
OPENINGS = "- - - - m m m n n n l l l l ɹ ɹ w w w j j h h b b d d d ɡ t t t k k p s s s f f ʃ ð ð v z θ tʃ dʒ".split()
OPENINGS += ["st", "bɹ", "tɹ", "fl", "kl", "sp", "dɹ", "sl"]
VOWELS = "ɑː ɑː æ ʌ ɛ ɛ ɪ ɪ iː iː uː uː ʊ ɔː ɜː eɪ eɪ aɪ aɪ oʊ oʊ aʊ ɔɪ".split()
ENDINGS = "n n n m ŋ l l ɹ ɹ t t d k p s s z z v f nd nt st ts".split()
REFRAINS = "l l l n n d d d t p b m ɹ h".split(), "ɑː ɑː ɑː uː iː ʌ".split()

Speaker = Callable[[str], tuple[np.ndarray, np.ndarray]]  # text to samples at 16 kHz, and when each character begins


class Speech(NamedTuple):
    decibels: np.ndarray  # (frames, `HERTZ`): the envelope
    voiced: np.ndarray  # (frames,) bool
    syllables: np.ndarray  # rows of the frames at which one begins, its vowel begins and ends, and it ends
    refrain: np.ndarray  # for each syllable, whether it is of a phrase like "la la la"
    formants: np.ndarray  # as in `VOICES`


def phrase(random: Generator, refrain: bool) -> list[tuple[str, str, str]]:
    """Each syllable's opening, vowel and ending."""
    if refrain:
        return [(random.choice(REFRAINS[0]), random.choice(REFRAINS[1]), "")] * SYLLABLES
    closed = random.uniform(0, 0.7)
    return [
        (random.choice(OPENINGS).strip("-"), random.choice(VOWELS), random.choice(ENDINGS) * (random.random() < closed))
        for _ in range(SYLLABLES)
    ]


def piper(model: Path, settings: Path, slowness: float = 1.35) -> Speaker:
    try:
        import onnx
        import onnxruntime
    except ImportError:
        raise CsiError('Singing with words needs ONNX Runtime. Install it with `pip install ".[speech]"`.') from None

    graph, config = onnx.load(model), json.loads(settings.read_bytes())
    [lengths] = [node.output[0] for node in graph.graph.node if node.op_type == "Ceil"]
    graph.graph.output.append(onnx.ValueInfoProto(name=lengths))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    onnxruntime.set_seed(0)
    session = onnxruntime.InferenceSession(graph.SerializeToString(), options, ["CPUExecutionProvider"])
    ids, rate = config["phoneme_id_map"], config["audio"]["sample_rate"]

    def speak(text: str) -> tuple[np.ndarray, np.ndarray]:
        tokens = [ids[each][0] for character in f"^{text}" for each in (character, "_")] + ids["$"]
        slowly = np.array([0.667, slowness, 0.8], np.float32)  # Piper's noise, length and noise of lengths
        samples, units = session.run(None, {"input": [tokens], "input_lengths": [len(tokens)], "scales": slowly})
        units = units.ravel()
        begins = (np.cumsum(units) - units / 2)[1::2]  # in the middle of the blank before each
        return soxr.resample(samples.ravel(), rate, RATE), begins * PIPER_HOP / rate

    return speak


def envelopes(samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each frame's spectrum without its harmonics, in decibels, and whether it is voiced."""
    cut = np.lib.stride_tricks.sliding_window_view(np.pad(samples, WINDOW // 2), WINDOW)[::HOP]
    power = smoothed(np.abs(fft.rfft(cut * np.hanning(WINDOW))) ** 2, 0.003)
    pitch = parselmouth.Sound(samples, RATE).to_pitch_ac(1 / FRAME_RATE, 70, pitch_ceiling=400)
    hertz = pitch.selected_array["frequency"]
    voiced = np.interp(np.arange(len(power)) / FRAME_RATE, pitch.xs(), hertz > 0) > 0.5
    spacing = round(np.median(hertz[hertz > 0]) / HERTZ[1]) if hertz.any() else 1
    power[voiced, :spacing] = power[voiced, spacing, None]  # a lower voice will need what lies under this one's pitch
    return 10 * np.log10(ndimage.gaussian_filter1d(power, 0.45 * spacing, 1) + 1e-9), voiced


def _as_heard(decibels: np.ndarray, voiced: np.ndarray, marks: np.ndarray) -> np.ndarray | None:
    """A syllable's four frames, moved to what the sound shows. None if its vowel has no clear beginning or body."""
    begins, vowel, ending, end = marks
    formants = decibels[:, (HERTZ > 400) & (HERTZ < 3_500)].mean(1)
    near = np.arange(vowel - 8, vowel + 9).clip(2, len(formants) - 3)
    rise = (formants[near + 2] - formants[near - 2]) * np.hanning(len(near) + 6)[3:-3]
    vowel = near[rise.argmax()] + 1
    vowel += voiced[vowel : vowel + 8].argmax()
    if rise.max() < LEAST_RISE or ending - vowel < LEAST_VOWEL:
        return None
    loudness = decibels[:, HERTZ < 2_500].max(1)
    loudness -= loudness[vowel:ending].max()
    body = voiced[vowel:ending] & (loudness[vowel:ending] > -10)
    ending = vowel + np.flatnonzero(body).max(initial=0)
    if ending - vowel < LEAST_VOWEL or body[: ending - vowel].mean() < 0.9:
        return None
    audible = decibels[ending:end].max(1) > decibels[vowel:ending].max() - 35
    end = ending + min(LONGEST_CONSONANTS, np.flatnonzero(audible).max(initial=0))
    return np.array([max(0, np.clip(begins, vowel - LONGEST_CONSONANTS, vowel - 6)), vowel, ending, end])


def spoken(speak: Speaker, formants: float, random: Generator, phrases: int = PHRASES) -> Speech:
    """Syllables that were swallowed are left out."""
    all_decibels, all_voiced, rows, refrains, before = [], [], [], [], 0
    for number in range(phrases):
        refrain, text, places = number % 4 == 0, "", []
        for opening, vowel, ending in phrase(random, refrain):
            lengths = [len(text), len(opening), 1 + len(vowel), len(ending)]
            text += f"{opening}ˈ{vowel}{ending} "
            places.append(np.cumsum(lengths))
        samples, begins = speak(text + ".")
        decibels, voiced = envelopes(samples)
        marks = np.rint(begins[np.array(places)] * FRAME_RATE).astype(int).clip(0, len(voiced) - 1)
        marks[:-1, 3] = marks[1:, 0]  # a space between words belongs to the first
        kept = [row for each in marks if (row := _as_heard(decibels, voiced, each)) is not None]
        rows += [row + before for row in kept]
        refrains += [refrain] * len(kept)
        all_decibels.append(decibels.astype(np.float16))
        all_voiced.append(voiced)
        before += len(voiced)
    return Speech(*map(np.concatenate, (all_decibels, all_voiced)), *map(np.array, (rows, refrains, formants)))


def speech_file(name: str, model: Path, settings: Path) -> Path:
    """What one of the `VOICES` says, beside its model. It is made if it is not there."""
    path = model.with_name(f"{name}-v{VERSION}.npz")
    if not path.exists():
        speech = spoken(piper(model, settings), VOICES[name][1], np.random.default_rng([4, list(VOICES).index(name)]))
        with replacing(path) as temporary:
            np.savez(temporary, **speech._asdict())
    return path


@cache
def read_speech(path: Path) -> Speech:
    with np.load(path) as arrays:
        return Speech(**arrays)
