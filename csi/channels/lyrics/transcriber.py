"""From a recording to its lines, with their times.

The whole recording is heard, in windows that do not depend on each other, so that they are decoded together. Decoding
is greedy. It writes times, without which a small model often stops after one line. Songs mislead Whisper's own test
for speech, so no window is dropped by that.
"""

import json
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from tokenizers import Tokenizer
from torch import Tensor

from csi.channels.lyrics.hearing import RATE, WINDOW
from csi.channels.lyrics.whisper import Decoder, Whisper, quick_dtype
from csi.channels.lyrics.words import Line, Transcript
from csi.models.devices import automatic_device, enough_memory

BATCH = 16  # windows, which share one language
SHORTEST = 2  # seconds of a window that is worth hearing
QUIET = 1e-4  # the peak of a window of silence
LONGEST = 200  # tokens of a window
TICK = 0.02  # seconds from one time token to the next
TICKS = round(WINDOW / TICK)
LATEST_START = 50  # ticks. Whisper learnt to begin a window's first line this early
LOOP = 16  # tokens of the longest phrase whose repeats end a line
STUCK = 4  # repeats, over several lines, that end a window


def windows_of(pieces: Iterable[np.ndarray]) -> Iterator[tuple[float, np.ndarray]]:
    """Each window's start in seconds, and its samples."""
    start, rest = 0, np.zeros(0, np.float32)
    for piece in pieces:
        rest = np.concatenate([rest, piece])
        while len(rest) >= WINDOW * RATE:
            yield start, rest[: WINDOW * RATE]
            start, rest = start + WINDOW, rest[WINDOW * RATE :]
    if len(rest) >= SHORTEST * RATE:
        yield start, rest


def is_looping(tokens: list[int], often: int = 3) -> bool:
    """Whether they end in a phrase that is said so often, or in a very short one that is said still more often."""
    repeats = ((length, max(often, 2 * often - length)) for length in range(1, LOOP))
    return any(tokens[-length * times :] == tokens[-length:] * times for length, times in repeats)


class Transcriber:
    """The Whisper in a `folder`, whose transcripts carry its `name`."""

    def __init__(self, folder: Path, name: str, dtype: torch.dtype | None = None) -> None:
        device = automatic_device()
        with enough_memory():
            self.whisper, self.name = Whisper(folder, device, dtype or quick_dtype(device)), name
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        settings = json.loads((folder / "generation_config.json").read_text())
        self._languages: dict[str, int] = settings.get("lang_to_id", {})  # none, if it knows only English
        self._task = settings.get("task_to_id", {}).get("transcribe")
        self._begin, self._end = settings["decoder_start_token_id"], self._tokenizer.get_vocab()["<|endoftext|>"]
        self._time = settings["no_timestamps_token_id"] + 1  # text comes before `_end`, and times from here on
        self._no_words = [each for each in settings.get("suppress_tokens") or () if each < self._end]  # such as ♪

    def __call__(self, pieces: Iterable[np.ndarray]) -> Transcript:
        """Of a recording that comes in pieces, at `RATE`."""
        windows = ((start, samples) for start, samples in windows_of(pieces) if np.abs(samples).max() > QUIET)
        lines, language = list[Line](), "" if self._languages else "en"
        with torch.inference_mode(), enough_memory():
            while batch := list(islice(windows, BATCH)):
                decoder = Decoder(self.whisper, torch.cat([self.whisper.encode(each) for _, each in batch]), LONGEST)
                logits = decoder.step([self._begin] * len(batch))
                if self._languages:
                    heard = self._language(logits)
                    decoder.step([self._languages[heard]] * len(batch))
                    logits, language = decoder.step([self._task] * len(batch)), language or heard.strip("<|>")
                for (start, samples), tokens in zip(batch, self._write(decoder, logits), strict=True):
                    lines += self._lines(tokens, start, start + len(samples) / RATE)
        return Transcript(tuple(lines), self.name, language)

    def _language(self, logits: Tensor) -> str:
        """The windows vote, and those that are sure count most. One without words is seldom sure."""
        votes = logits[:, list(self._languages.values())].softmax(1).square().sum(0)
        return list(self._languages)[int(votes.argmax())]

    def _write(self, decoder: Decoder, logits: Tensor) -> list[list[int]]:
        """Each window's tokens: for every line a time, its text, and another time."""
        written: list[list[int]] = [[] for _ in decoder.windows]
        while True:
            logits[:, self._no_words] = -torch.inf
            for window, row in zip(list(decoder.windows), logits.cpu().numpy(), strict=True):
                token = self._next(written[window], row)
                if token == self._end or decoder.length == LONGEST:
                    decoder.drop(window)
                else:
                    written[window].append(token)
            if not decoder.windows:
                return written
            logits = decoder.step([written[window][-1] for window in decoder.windows])

    def _next(self, tokens: list[int], logits: np.ndarray) -> int:
        """Whisper's rules: times come in pairs, never fall, and win where all of them together are likelier."""
        times = [token for token in tokens if token >= self._time]
        if not times:
            return self._time + int(logits[self._time : self._time + LATEST_START + 1].argmax())
        if tokens[-1] >= self._time and len(times) % 2:
            return int(logits[: self._end].argmax())
        is_open = tokens[-1] < self._time
        if not is_open and is_looping([token for token in tokens if token < self._end], STUCK):
            return self._end
        earliest = times[-1] + is_open
        if earliest >= self._time + TICKS - (0 if is_open else LATEST_START):
            return self._end
        other = int(logits[: self._end + 1].argmax()) if is_open else self._end
        if np.logaddexp.reduce(logits[earliest:]) > logits[other] or (is_open and is_looping(tokens)):
            return earliest + int(logits[earliest:].argmax())
        return other

    def _lines(self, tokens: list[int], start: float, end: float) -> Iterator[Line]:
        """Of the window between these seconds. A line that is left open ends with it."""
        marks = [(at, start + (token - self._time) * TICK) for at, token in enumerate(tokens) if token >= self._time]
        marks.append((len(tokens), end))
        for (first, begins), (last, ends) in zip(marks[::2], marks[1::2], strict=False):
            if (
                text := self._tokenizer.decode(tokens[first + 1 : last]).replace("\ufffd", "").strip()
            ) and begins < end:
                yield Line(round(begins, 1), round(min(ends, end), 1), text)
