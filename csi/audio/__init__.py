"""Any local audio or video file to samples: mono (see `channels`), float32, full scale at 1.

`start` and `end` are seconds. A fault of the file raises `UnusableAudio`; a fault of the machine, such as a missing
file or a lack of permission or memory, raises the usual `OSError` or `MemoryError`. As in a media player, a damaged
packet is skipped, and of several audio streams the default one is heard. A file that was cut short gives what it holds,
with a warning.
"""

import errno
import logging
import math
import stat
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain, groupby
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from csi.audio.channels import mono
from csi.audio.headers import PatchedFile, repaired
from csi.audio.truncation import lacks_bytes, stated_seconds
from csi.errors import UnusableAudio
from csi.storage.atomic import file_digest

if TYPE_CHECKING:
    from av import AudioFrame, AudioStream
    from av.container import InputContainer

MAX_HOURS = 6  # of one track; a span may come from a longer file
BLOCK = 1 << 16  # samples converted at once
LEAD_IN = 2.0  # seconds decoded before a span, since codecs carry state
SHORTFALL = 0.5  # seconds by which a whole file's header may overstate its length, as with an encoder's padding
MAX_SAMPLE = 1e12  # above any float file's scale, and low enough to square in float32

# FFmpeg's demuxers that we allow, with their usual extensions. None of them opens another file, as a playlist would.
# A file with one of these is taken for a recording unopened, so one that other kinds of file use too is left out.
CONTAINERS = {
    "aac": ".aac",
    "ac3": ".ac3",
    "aiff": ".aif .aifc .aiff",
    "amr": ".amr",
    "ape": ".ape",
    "asf": ".asf .wma .wmv",
    "au": ".au",
    "avi": ".avi",
    "avr": ".avr",
    "caf": ".caf",
    "dsf": ".dsf",
    "dss": "",
    "dts": ".dts",
    "dtshd": ".dtshd",
    "dv": ".dv",
    "eac3": ".eac3 .ec3",
    "epaf": "",
    "flac": ".flac",
    "flv": ".flv",
    "iff": ".8svx .dff",
    "ircam": ".ircam",
    "loas": ".latm .loas",
    "matroska": ".mka .mkv .weba .webm",
    "mlp": ".mlp",
    "mov": ".3g2 .3gp .f4v .m4a .m4b .m4v .mov .mp4",
    "mp3": ".mp2 .mp3 .mpga",
    "mpc": ".mpc",
    "mpc8": ".mpc",
    "mpeg": ".mpeg .mpg .vob",
    "mpegts": ".m2ts .mts .ts",
    "mxf": ".mxf",
    "nistsphere": ".sph",
    "nut": "",
    "ogg": ".oga .ogg .ogv .opus .spx",
    "oma": ".aa3 .oma",
    "pvf": "",
    "qcp": ".qcp",
    "rm": ".ra .rm .rmvb",
    "shn": ".shn",
    "sox": ".sox",
    "tak": ".tak",
    "truehd": ".thd",
    "tta": ".tta",
    "voc": ".voc",
    "vqf": ".vqf",
    "w64": ".w64",
    "wav": ".bwf .rf64 .wav .wave",
    "wtv": ".wtv",
    "wv": ".wv",
    "xwma": ".xwma",
}
EXTENSIONS = frozenset(extension for listed in CONTAINERS.values() for extension in listed.split())

log = logging.getLogger(__name__)


def decode(path: Path, start: float | None = None, end: float | None = None) -> tuple[np.ndarray, int]:
    """The samples and their rate, which is the file's own."""
    samples, rates = zip(*blocks(path, start, end), strict=True)
    return np.concatenate(samples), rates[0]


def measure(path: Path) -> float:
    """The seconds that really decode, whatever the header says."""
    return sum(len(samples) / rate for samples, rate in blocks(path))


def blocks(
    path: Path, start: float | None = None, end: float | None = None, any_length: bool = False
) -> Iterator[tuple[np.ndarray, int]]:
    """What `decode` returns, piece by piece in bounded memory. There is at least one piece, and all have one rate."""
    status = Path(path).stat()
    if not stat.S_ISREG(status.st_mode):
        raise UnusableAudio("not a regular file")
    if not status.st_size:
        raise UnusableAudio("empty file")
    with Path(path).open("rb") as file:
        if file.read(4) == b"MThd":
            misnamed = "; where MIDI will do, it must end in .mid" if Path(path).suffix.lower() in EXTENSIONS else ""
            raise UnusableAudio(f"a MIDI file, and this needs a recording{misnamed}")
    span, longest = (start or 0.0, math.inf if end is None else end), math.inf if any_length else MAX_HOURS * 3600

    def around(first: float, last: float) -> Iterator[tuple[np.ndarray, int]]:
        return _read(Path(path), first, last, longest, warn=False)

    yield from mono(_read(Path(path), *span, longest, warn=True), around, span[0])


def resampled(path: Path, rate: int, start: float | None = None, end: float | None = None) -> Iterator[np.ndarray]:
    """A file of any length at `rate`, piece by piece."""
    import soxr

    stream = None
    for samples, own in blocks(path, start, end, any_length=True):
        stream = stream or soxr.ResampleStream(own, rate, 1)
        yield stream.resample_chunk(samples)
    assert stream
    yield stream.resample_chunk(np.zeros(0, np.float32), last=True)


@contextmanager
def opened(path: Path, view: PatchedFile | None = None) -> Iterator["InputContainer"]:
    """The file, or a `view` of it, in FFmpeg. Its errors, here or in the block, become the module's."""
    import av

    options = {"format_whitelist": ",".join(CONTAINERS), "protocol_whitelist": "file"}
    try:
        with path.open("rb") as file:
            source = view or repaired(file) or f"file:{path.absolute()}"
            with av.open(source, "r", container_options=options, metadata_errors="surrogateescape") as container:
                yield container
    except av.FFmpegError as error:
        if _machine_fault(error):
            raise
        if isinstance(error, OSError):
            file_digest(path)  # reading every byte raises if the disk is at fault, and not the content
        if lacks_bytes(path):
            raise UnusableAudio("cut short, and what is left is unreadable; copy or download it again") from error
        raise UnusableAudio("unreadable: damaged, or not an audio or video file") from error


def main_stream(container: "InputContainer") -> "AudioStream":
    """The audio that a player would take: the first stream that is flagged as the default, or else the first."""
    from av.stream import Disposition

    if not container.streams.audio:
        raise UnusableAudio("no audio stream")
    return min(
        container.streams.audio, key=lambda each: (not each.codec_context, Disposition.default not in each.disposition)
    )


def _read(path: Path, start: float, end: float, longest: float, warn: bool) -> Iterator[tuple[np.ndarray, int]]:
    """Pieces of (samples, channels), each with the rate."""
    with opened(path) as container:
        given, reached = yield from _span(container, start, end, longest)
        # A seek beyond a whole file's end decodes nothing either, and must not be taken for a cut.
        is_cut = reached < end and (
            lacks_bytes(path) or max(start, reached) + SHORTFALL < stated_seconds(path, container)
        )
    if not given:
        if is_cut:
            raise UnusableAudio(f"cut short, with no audio after {start:g} s; copy or download it again")
        raise UnusableAudio(f"no audio after {start:g} s" if start else "empty: no audio decodes")
    if is_cut and warn:
        log.warning("%s is cut short, and ends at %.1f s. Copy or download it again for the rest.", path, reached)


def _machine_fault(error: Exception) -> bool:
    # FFmpeg also reports bad data as EIO and, by returning -1, as EPERM.
    return isinstance(error, MemoryError) or (
        isinstance(error, OSError) and error.errno not in (errno.EIO, errno.EPERM)
    )


def _span(
    container: "InputContainer", start: float, end: float, longest: float
) -> Generator[tuple[np.ndarray, int], None, tuple[int, float]]:
    """Returns how many samples it gave, and the time up to which it decoded."""
    import av

    stream = main_stream(container)
    too_long = UnusableAudio(f"longer than {MAX_HOURS} hours; give its songs a start and an end in a manifest")
    if min(end, (container.duration or 0) / av.time_base) - start > longest:
        raise too_long
    origin = float((stream.start_time or 0) * (stream.time_base or 0))
    sought = False
    if start > 2 * LEAD_IN:
        with suppress(av.FFmpegError):  # without an index, decoding from the top gets there too
            container.seek(int((origin + start - LEAD_IN) * av.time_base))
            sought = True

    frames = _frames(container, stream)
    given, reached = 0, 0.0
    if first := next(frames, None):
        rate = first.sample_rate
        position = round((first.time - origin) * rate) if sought and first.time is not None else 0
        begin, stop = round(start * rate), round(min(end, 1e9) * rate)  # infinity cannot be rounded
        for samples in _floats(chain([first], frames), rate):
            part = samples[max(0, begin - position) : max(0, stop - position)]
            position += len(samples)
            given += len(part)
            if given > longest * rate:
                raise too_long
            if len(part):
                if not -MAX_SAMPLE < part.min() <= part.max() < MAX_SAMPLE:
                    raise UnusableAudio("holds NaN or infinite samples")
                yield part, rate
            if (reached := position / rate) >= end:
                break
    return given, reached


def _frames(container: "InputContainer", stream: "AudioStream") -> Iterator["AudioFrame"]:
    import av

    with suppress(av.InvalidDataError, av.EOFError):  # where a file was cut
        for packet in container.demux(stream):
            try:
                yield from packet.decode()
            except av.FFmpegError as error:
                if _machine_fault(error):
                    raise


def _floats(frames: Iterable["AudioFrame"], rate: int) -> Iterator[np.ndarray]:
    """Joined files and broadcasts change their format midway, so each stretch gets its own converter."""
    import av

    for _, stretch in groupby(frames, lambda frame: (frame.sample_rate, frame.layout.nb_channels, frame.format.name)):
        converter = av.AudioResampler("flt", rate=rate)  # keeps the channels: FFmpeg's own downmix is not their mean
        for block in chain(_gathered(stretch), [None]):
            for converted in converter.resample(block):
                yield converted.to_ndarray().reshape(-1, converted.layout.nb_channels)


def _gathered(frames: Iterable["AudioFrame"]) -> Iterator["AudioFrame"]:
    """Converting a codec's small frames one by one would cost more than decoding them."""
    import av

    queue = av.AudioFifo()
    for frame in frames:
        frame.pts = None
        queue.write(frame)
        if queue.samples >= BLOCK and (block := queue.read()):
            yield block
    if block := queue.read():
        yield block
