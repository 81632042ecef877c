"""From a recording to its lines, with their times.

The whole recording is heard, one window after another. A line that a window's end cuts is heard again from its start.
Whisper writes times, without which a small model often stops after one line. Songs mislead its own test for speech, so
no window is dropped by that.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from tokenizers import Tokenizer
from torch import Tensor

from csi.channels.lyrics.beam import LONGEST, TICK, WIDTH, Vocabulary, best_tokens
from csi.channels.lyrics.hearing import RATE, WINDOW, may_be_made_up
from csi.channels.lyrics.whisper import Decoder, Whisper, quick_dtype
from csi.channels.lyrics.words import Line, Transcript
from csi.models.devices import automatic_device, enough_memory

SHORTEST = 2  # seconds of a window that is worth hearing
QUIET = 1e-4  # the peak of a window of silence
EDGE = 1.5  # seconds before a window's end; a line that reaches them may have been cut
LEAST_STEP = 10  # seconds from one window to the next, which bounds the cost
MEMORY = 0.9  # the share of the votes on the language that passes from one window to the next


class Tape:
    """A recording that comes in pieces, and is read forwards."""

    def __init__(self, pieces: Iterable[np.ndarray]) -> None:
        self._pieces, self._held, self.start = iter(pieces), np.zeros(0, np.float32), 0.0

    def window(self) -> np.ndarray:
        """The samples from the second `start` on."""
        while len(self._held) < WINDOW * RATE and (piece := next(self._pieces, None)) is not None:
            self._held = np.concatenate([self._held, piece])
        return self._held[: WINDOW * RATE]

    def move_to(self, start: float) -> None:
        self._held, self.start = self._held[round((start - self.start) * RATE) :], start


def resumed_at(lines: Sequence[Line], start: float) -> float:
    """Where the window after a whole one begins. The lines from there on are left to it."""
    times = [(line.start or 0, line.end or 0) for line in lines if line.text]
    cut = [begins for begins, ends in times if ends > start + WINDOW - EDGE]
    cut += [line.start or 0 for line in lines[-1:] if not line.text]  # it was opened, and is too long to fit
    return cut[0] if cut and cut[0] >= start + LEAST_STEP else start + WINDOW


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
        self._begin, end = settings["decoder_start_token_id"], self._tokenizer.get_vocab()["<|endoftext|>"]
        no_words = [each for each in settings.get("suppress_tokens") or () if each < end]
        self._vocabulary = Vocabulary(end, settings["no_timestamps_token_id"] + 1, no_words)

    def __call__(self, pieces: Iterable[np.ndarray]) -> Transcript:
        """Of a recording that comes in pieces, at `RATE`."""
        tape, lines, votes = Tape(pieces), list[Line](), torch.zeros(len(self._languages))
        with torch.inference_mode(), enough_memory():
            while len(samples := tape.window()) >= SHORTEST * RATE:
                tokens = self._hear(samples, votes) if np.abs(samples).max() > QUIET else []
                heard = list(self._lines(tokens, tape.start, end := tape.start + len(samples) / RATE))
                tape.move_to(resumed_at(heard, tape.start) if len(samples) == WINDOW * RATE else end)
                sung = not may_be_made_up(heard := [line for line in heard if line.text])
                lines += [line._replace(sung=sung) for line in heard if (line.start or 0) < tape.start]
        language = list(self._languages)[int(votes.argmax())].strip("<|>") if votes.any() else ""
        language = language or ("en" if lines else "")  # a model without languages knows only English
        return Transcript(tuple(lines), self.name, language)

    def _hear(self, samples: np.ndarray, votes: Tensor) -> list[int]:
        """The windows so far vote on the language, and this one adds to their `votes`.

        Those that are sure count most. One without words is seldom sure.
        """
        decoder = Decoder(self.whisper, self.whisper.encode(samples), WIDTH, LONGEST)
        logits = decoder.step([self._begin])
        if languages := list(self._languages.values()):
            votes.mul_(MEMORY).add_(logits[0, languages].softmax(0).square().cpu())
            decoder.step([languages[int(votes.argmax())]])
            logits = decoder.step([self._task])
        return best_tokens(decoder, logits, self._vocabulary)

    def _lines(self, tokens: list[int], start: float, end: float) -> Iterator[Line]:
        """Of the window between these seconds. A line that is left open ends with it, and may have no text."""
        time = self._vocabulary.time
        marks = [(at, start + (token - time) * TICK) for at, token in enumerate(tokens) if token >= time]
        marks.append((len(tokens), end))
        for (first, begins), (last, ends) in zip(marks[::2], marks[1::2], strict=False):
            if begins < end:
                text = self._tokenizer.decode(tokens[first + 1 : last]).replace("\ufffd", "").strip()
                yield Line(round(begins, 1), round(min(ends, end), 1), text)
