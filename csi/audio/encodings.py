"""How a file stores its sound, by its header. A lossless file that was made from a lossy one looks like any other."""

from pathlib import Path
from typing import NamedTuple

from csi.audio import main_stream, opened
from csi.errors import UnusableAudio


class Encoding(NamedTuple):
    name: str
    lossless: bool
    bit_rate: int  # a second; of a lossless file, before it was packed. 0 if it is not known

    def __str__(self) -> str:
        if self.lossless:
            return f"{self.name}, lossless"
        return f"{self.name}, {round(self.bit_rate / 1000)} kbit/s" if self.bit_rate else self.name


def encoding_of(path: Path) -> Encoding:
    """Raises as `audio.blocks` does."""
    with opened(path) as container:
        if not (context := main_stream(container).codec_context):
            raise UnusableAudio("no decoder")
        codec = context.codec
        name = "PCM" if codec.canonical_name.startswith("pcm_") else codec.canonical_name.upper()
        if codec.lossless and (not codec.lossy or name == "WAVPACK"):  # whose lossy mode is rare
            bits = min(24, context.format.bits)  # FFmpeg hands 24 bits over in 32
            return Encoding(name, True, context.sample_rate * context.layout.nb_channels * bits)
        has_film = any(stream.frames != 1 and stream.average_rate for stream in container.streams.video)
        return Encoding(name, False, context.bit_rate or (0 if has_film else container.bit_rate or 0))
