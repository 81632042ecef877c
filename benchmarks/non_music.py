"""How much of real recordings, real talk and synthetic noise is taken for music. It prints JSON.

    python -m benchmarks.non_music --prompts FOLDER --work FOLDER [--music FOLDER...]

`--prompts` has a folder of GSM files for each voice, as Debian's asterisk-core-sounds-{en,es,fr,it,ru}-gsm put them in
/usr/share/asterisk/sounds. They are joined into talks, half of which get a room and hiss. The work folder gets those
in `speech`, and synthetic `applause`, `hiss` and `hum`, for other benchmarks too.
"""

import json
from pathlib import Path

import numpy as np
import soundfile
import soxr

from benchmarks.rows import arguments
from csi.channels.music.sounds import MUSIC, music_in, stored_stretches
from csi.corpus.inputs import named_tracks
from csi.features.chroma import chroma_of
from csi.features.compute import compute
from csi.features.fingerprints import bits_of
from csi.settings import Recipe
from csi.synthesis import noises
from csi.synthesis.voice.formants import RATE

SECONDS, A_VOICE, NOISES = 40, 8, 12
GSM = {"format": "RAW", "subtype": "GSM610", "samplerate": 8000, "channels": 1}
LEFT_OUT = "monkey", "tone", "beep", "menu"  # in a prompt's name: no talk, or sentences that other menus repeat
SENTENCE = 4_000  # bytes of a prompt: 2.4 s


def talks(prompts, random):
    for voice in sorted(prompts.iterdir()):
        files = [each for each in sorted(voice.glob("*.gsm")) if not any(word in each.name for word in LEFT_OUT)]
        sizes = {each: size for each in files if (size := each.stat().st_size) > SENTENCE}
        spoken = np.concatenate([soundfile.read(each, size // 33 * 160, **GSM)[0] for each, size in sizes.items()])
        for number, part in enumerate(np.split(spoken[: A_VOICE * SECONDS * 8000], A_VOICE)):
            samples = soxr.resample(part, 8000, RATE)
            if number % 2:
                samples = noises.in_a_room(samples, random)
                samples += 0.1 * samples.std() * noises.hiss(SECONDS, random)
            yield f"{voice.name}-{number}", samples


def write_sounds(prompts, work):
    """Returns the folders."""
    random = np.random.default_rng(1_000)  # no seed of the training clips

    def synthetic(make):
        return ((str(number), noises.in_a_room(make(SECONDS, random), random)) for number in range(NOISES))

    sounds = {"speech": talks(prompts, random)} | {
        name: synthetic(getattr(noises, name)) for name in ("applause", "hiss", "hum")
    }
    for kind, clips in sounds.items():
        (work / kind).mkdir(parents=True, exist_ok=True)
        for name, samples in clips:
            soundfile.write(work / kind / f"{name}.wav", 0.9 * samples / np.abs(samples).max(), RATE)
    return [work / kind for kind in sounds]


def heard_as_music(cqts):
    """From the audio, and from what a library stores."""
    shares = {"audio": [], "stored": []}
    for cqt in cqts:
        for way, found in ("audio", music_in(cqt)), ("stored", stored_stretches(chroma_of(cqt), bits_of(cqt), MUSIC)):
            shares[way].append(sum(end - start for start, end in found) / len(cqt))
    return {
        way: {"files": len(each), "with music": sum(map(bool, each)), "mean share": round(np.mean(each), 3)}
        for way, each in shares.items()
    }


def main():
    parser = arguments(__doc__)
    for name in "prompts", "work":
        parser.add_argument(f"--{name}", type=Path, required=True)
    parser.add_argument("--music", type=Path, nargs="*", default=[])
    options = parser.parse_args()
    for folder in *write_sounds(options.prompts, options.work), *options.music:
        cqts = (compute(track, ["cqt"], Recipe())["cqt"]["cqt"] for track in named_tracks([folder]))
        print(json.dumps({folder.name: heard_as_music(cqts)}), flush=True)


if __name__ == "__main__":
    main()
