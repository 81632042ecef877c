"""The likeliest tokens of one window, by a beam search: for every line a time, its text, and another time."""

from typing import NamedTuple

import torch
from torch import Tensor

from csi.channels.lyrics.whisper import Decoder

WIDTH = 5  # of the beam, as in Whisper's paper
LONGEST = 200  # tokens of a window
TICK = 0.02  # seconds from one time token to the next
LATEST_START = 50  # ticks. Whisper learnt to begin a window's first line this early
LOOP = 16  # tokens of the longest phrase whose repeats end a line
STUCK = 4  # repeats, over several lines, that end a window


class Vocabulary(NamedTuple):
    end: int  # text comes before this token
    time: int  # and times from this one on
    no_words: list[int]  # such as ♪


class Guess(NamedTuple):
    tokens: list[int]
    likelihood: float  # its logarithm

    @property
    def mean(self) -> float:
        return self.likelihood / (len(self.tokens) + 1)


def is_looping(tokens: list[int], often: int = 3) -> bool:
    """Whether they end in a phrase that is said so often, or in a very short one that is said still more often."""
    repeats = ((length, max(often, 2 * often - length)) for length in range(1, LOOP))
    return any(tokens[-length * times :] == tokens[-length:] * times for length, times in repeats)


def is_rambling(line: list[int]) -> bool:
    """Whether its last `LOOP` tokens have all come before, in that order."""
    return any(line[at : at + LOOP] == line[-LOOP:] for at in range(len(line) - LOOP))


def _forbid(logits: Tensor, tokens: list[int], vocabulary: Vocabulary) -> None:
    """Whisper's rules for the next token: times come in pairs, never fall, and win where together they are likelier."""
    end, time, _ = vocabulary
    times = [token for token in tokens if token >= time]
    if not times:
        logits[:time] = logits[time + LATEST_START + 1 :] = -torch.inf
    elif tokens[-1] >= time and len(times) % 2:  # a line has just been opened
        logits[time:] = -torch.inf
    else:
        is_open = tokens[-1] < time
        logits[time : times[-1] + is_open] = -torch.inf
        if not is_open or is_looping(tokens) or is_rambling(tokens[len(tokens) - tokens[::-1].index(times[-1]) :]):
            logits[:end] = -torch.inf
        if not is_open and is_looping([token for token in tokens if token < end], STUCK):
            logits[time:] = -torch.inf
        if logits[time:].logsumexp(0) > logits[:time].max():
            logits[:time] = -torch.inf


def best_tokens(decoder: Decoder, logits: Tensor, vocabulary: Vocabulary) -> list[int]:
    """The decoder has been given its prompt in one row, and has answered with these `logits`."""
    beam, ended = [Guess([], 0.0)], list[Guess]()
    while True:
        logits = logits.log_softmax(1).cpu()
        logits[:, vocabulary.no_words] = logits[:, vocabulary.end + 1 : vocabulary.time] = -torch.inf
        for guess, row in zip(beam, logits, strict=True):
            _forbid(row, guess.tokens, vocabulary)
        likeliest, tokens = (each.tolist() for each in logits.topk(WIDTH + 1))
        choices = [
            (guess.likelihood + likelihood, row, token)
            for row, guess in enumerate(beam)
            for likelihood, token in zip(likeliest[row], tokens[row], strict=True)
            if likelihood > -torch.inf
        ]
        earlier, beam, rows = beam, [], []
        for likelihood, row, token in sorted(choices, reverse=True):
            if len(beam) < WIDTH and token == vocabulary.end:
                ended.append(Guess(earlier[row].tokens, likelihood))
            elif len(beam) < WIDTH:
                beam.append(Guess([*earlier[row].tokens, token], likelihood))
                rows.append(row)
        if decoder.length == LONGEST:  # a guess that goes on for so long mostly repeats itself
            ended, beam = ended or beam, []
        if len(ended) >= WIDTH or not beam:
            best = max(ended, key=lambda guess: guess.mean)
            if not beam or best.mean >= beam[0].mean:  # else the guesses that ended have only given up early
                return best.tokens
        decoder.follow(rows)
        logits = decoder.step([guess.tokens[-1] for guess in beam])
