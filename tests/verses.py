"""Made-up lyrics, and a voice that reads them."""

from functools import cache

import numpy as np
import soxr

FERRY = [
    "The morning train has left the station",
    "And the river runs behind the town",
    "My brother painted all the windows",
    "While the yellow sun was going down",
    "We carried water to the garden",
    "And we counted every bird that flew",
    "Tomorrow I will write a letter",
    "From the other side of town to you",
]
WINTER = [
    "Seven horses standing in the snow",
    "Nobody remembers where they go",
    "Put another log upon the fire",
    "Listen to the children in the choir",
    "Winter is a long and quiet road",
    "Help me with this heavy load",
]


def lrc(lines, apart=3):
    return "".join(f"[{at * apart // 60:02}:{at * apart % 60:02}.00]{line}\n" for at, line in enumerate(lines))


@cache
def _vocabulary():
    syllables = [a + b for a in "bdfghklmnprstvw" for b in ("a", "e", "i", "o", "u", "an", "er", "it")]
    drawn = np.random.default_rng(0).choice(syllables, (1_000, 3))
    return np.array(["".join(each[: 1 + (rank > 30) + (rank > 300)]) for rank, each in enumerate(drawn)])


def made_up(seed, lines=30, stock=()):
    """Lines of words whose frequencies follow Zipf's law. With `stock`, every third line is one of those."""
    random, shares = np.random.default_rng([1, seed]), 1 / np.arange(3, 1_003)
    own = [" ".join(row) for row in random.choice(_vocabulary(), (lines, 7), p=shares / shares.sum())]
    return [random.choice(stock) if len(stock) and not at % 3 else line for at, line in enumerate(own)]


def misheard(lines, seed, share=0.3):
    """That share of the words is replaced by others."""
    random, others = np.random.default_rng(seed), " ".join(made_up(10_000 + seed)).split()
    return [
        " ".join(random.choice(others) if random.random() < share else each for each in line.split()) for line in lines
    ]


def spoken(lines, voice="Male1", language="English (America)", rate=16_000):
    """By the eSpeak in Praat, with a second's rest after each line."""
    from parselmouth.praat import call

    speaker = call("Create SpeechSynthesizer", language, voice)
    call(speaker, "Speech output settings", rate, 0.01, 1.0, 1.0, 140, "IPA")
    sounds = [call(speaker, "To Sound", line, False)[0] for line in lines]
    pieces = [soxr.resample(each.values[0], each.sampling_frequency, rate) for each in sounds]
    return np.concatenate([np.pad(piece, (0, rate)) for piece in pieces]).astype(np.float32)
