"""Piper's text-to-speech voices, which are fetched once."""

from pathlib import Path

from csi.corpus.downloading.fetch import fetch
from csi.synthesis.voice import speech


def fetch_voices(cache: Path) -> dict[str, list[Path]]:
    """Each text-to-speech voice's model and settings."""
    return {
        name: [
            fetch(f"{speech.PIPER}/{place}/{name}{end}", cache / "speech" / f"{name}{end}")
            for end in (".onnx", ".onnx.json")
        ]
        for name, (place, _) in speech.VOICES.items()
    }
