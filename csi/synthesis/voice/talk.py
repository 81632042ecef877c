"""Talk, at 16 kHz: sentences of nonsense with the stresses and pauses of English, by a Piper voice or by eSpeak NG."""
# ruff: noqa: RUF001, SIM905

import io
import subprocess

import numpy as np
import parselmouth
import soundfile
import soxr
from numpy.random import Generator

from csi.synthesis.voice.formants import RATE
from csi.synthesis.voice.speech import ENDINGS, OPENINGS, VOWELS, Speaker

SMALL_WORDS = "ðə ðə ðə ɐ ʌv ænd tə ɪn ðæt ɪt wʌz hiː ʃiː wɪð fɔːɹ æz bʌt juː aɪ ɪz nɑːt wiː hæd".split()
LANGUAGES = "en-us en-gb en-gb-scotland de fr es it nl pl sv".split()
VARIANTS = "m1 m2 m3 m4 m5 m6 m7 f1 f2 f3 f4 f5 klatt klatt2".split()


def _word(random: Generator) -> str:
    """In the International Phonetic Alphabet."""
    count = random.choice([1, 1, 2, 2, 3])
    stressed, word = random.integers(count), ""
    for syllable in range(count):
        vowel = f"ˈ{random.choice(VOWELS)}" if syllable == stressed else random.choice(["ə", "ɪ", "ɚ"])
        word += random.choice(OPENINGS).strip("-") + vowel
    return word + random.choice(ENDINGS) * (random.random() < 0.7)


def sentence(random: Generator) -> str:
    words = [
        random.choice(SMALL_WORDS) if random.random() < 0.45 else _word(random) + "," * (random.random() < 0.15)
        for _ in range(random.integers(2, 16))
    ]
    return " ".join([*words, _word(random)]) + random.choice([".", ".", ".", "?", "!"])


def by_piper(speak: Speaker, seconds: float, random: Generator) -> np.ndarray:
    pieces, pause = list[np.ndarray](), random.uniform(0.2, 1.2)
    while sum(map(len, pieces)) < seconds * RATE:
        pieces += [speak(sentence(random))[0], np.zeros(round(random.exponential(pause) * RATE), np.float32)]
    return np.concatenate(pieces)[: round(seconds * RATE)]


def by_espeak(seconds: float, random: Generator) -> np.ndarray:
    """It needs the program `espeak-ng`."""

    def word() -> str:
        syllables = random.integers(1, 4)
        letters = zip(random.choice([*"bdfghklmnnprrsstvw"], syllables), random.choice([*"aaeeiou"], 3), strict=False)
        return "".join(map("".join, letters)) + random.choice(["", "", "n", "t", "s", "l"])

    text = " ".join(word() + random.choice([*[""] * 14, ",", "."]) for _ in range(round(3 * seconds)))
    voice = f"{random.choice(LANGUAGES)}+{random.choice(VARIANTS)}"
    options = "-v", voice, "-s", str(random.integers(125, 200)), "-p", str(random.integers(25, 75))
    spoken = subprocess.run(["espeak-ng", *options, "--stdout", text], capture_output=True, check=True).stdout
    samples, rate = soundfile.read(io.BytesIO(spoken), dtype="float32")
    return soxr.resample(samples[: round(seconds * rate)], rate, RATE)


def as_another_speaker(samples: np.ndarray, random: Generator) -> np.ndarray:
    """With other formants, at another pitch and pace, and more or less monotonous."""
    formants, hertz = np.exp(random.uniform(-0.15, 0.15)), np.exp(random.uniform(np.log(85), np.log(280)))
    liveliness, length = random.uniform(0.5, 1.4), np.exp(random.uniform(-0.2, 0.3))
    sound = parselmouth.Sound(samples, RATE)
    changed = parselmouth.praat.call(sound, "Change gender", 70, 450, formants, hertz, liveliness, length)
    return changed.values[0].astype(np.float32)
