"""How well a lead singer is heard through a band, and what that line finds. Each command prints JSON.

    python -m benchmarks.mixes songs  --songs FOLDER [--models voice-v2,voice]
    python -m benchmarks.mixes ssvd   --ssvd FOLDER --others FOLDER [--models voice-v2,voice]
    python -m benchmarks.mixes hums   --work FOLDER --covers FOLDER --others FOLDER --pop FOLDER --lakh FOLDER
    python -m benchmarks.mixes covers --work FOLDER --covers FOLDER --others FOLDER

`songs` needs `pip install essentia`, for Melodia. Its folder has recordings, each beside its sung notes as MIDI.
`ssvd` lays another of the `--others` under each test clip, with the same power. `hums` indexes the recordings with
`--melody`, and asks with QbH-Demo's hums. It then adds synthetic songs, and asks with synthetic hums of those.
`covers` ranks the covers in that library by their sung lines alone, and beside the music.
"""

import json
import shutil
from collections import defaultdict
from itertools import islice
from pathlib import Path

import numpy as np
import soundfile

import csi
from benchmarks.humming import ranking
from benchmarks.large_library import CSI
from benchmarks.note_errors import RATE, transcribed
from benchmarks.rows import arguments, timed
from benchmarks.search_data import samples_of, share
from csi.channels.calibration import chances
from csi.channels.melody import mistakes
from csi.channels.melody.melodies import as_melody
from csi.channels.melody.solo_channel import Solos
from csi.corpus.clips import SungSource
from csi.corpus.inputs import labelled_tracks, named_tracks
from csi.corpus.tracks import Track
from csi.corpus.voices import fetch_voices
from csi.library.folder import Folder
from csi.metrics.transcription import METRICS, note_scores
from csi.notes import read_line
from csi.singing.listing import list_clips
from csi.singing.preparation import stored_arrays
from csi.singing.transcriber import load_transcriber
from csi.synthesis.voice.speech import speech_file

STEP, TOLERANCE = 0.01, 0.75  # seconds, and semitones
RENDERED, EXCERPT = 60, 20  # synthetic songs, and seconds


def pitch_at(notes, times):
    """NaN between the notes."""
    pitch = np.full(len(times), np.nan)
    for onset, offset, value in notes:
        pitch[(times >= onset) & (times < offset)] = value
    return pitch


def melodia(samples, times):
    import soxr
    from essentia.standard import EqualLoudness, PredominantPitchMelodia

    hertz = PredominantPitchMelodia()(EqualLoudness()(soxr.resample(samples, RATE, 44_100)))[0]
    hertz = hertz.take(np.rint(times * 44_100 / 128).astype(int), mode="clip")
    return 69 + 12 * np.log2(np.where(hertz > 0, hertz, np.nan) / 440)


def songs(options):
    models, found = {name: load_transcriber(name) for name in options.models.split(",")}, defaultdict(dict)
    for path in sorted(options.songs.glob("*.opus")):
        samples = samples_of(Track("", "", path))
        times = np.arange(0, len(samples) / RATE, STEP)
        true = pitch_at(read_line(path.with_suffix(".mid")), times)
        heard = {name: pitch_at(transcribed(model, samples), times) for name, model in models.items()}
        for name, pitch in (heard | {"Melodia": melodia(samples, times)}).items():
            right = np.abs((pitch - true + 6) % 12 - 6) <= TOLERANCE
            found[name][path.stem] = right[~np.isnan(true)].mean(), (~np.isnan(pitch[np.isnan(true)])).mean()
    return {
        name: {song: "{:.1%} right, {:.1%} of the rests have notes".format(*each) for song, each in rows.items()}
        for name, own in found.items()
        for rows in [own | {"mean": np.mean([*own.values()], 0)}]
    }


def ssvd(options):
    models, scores = {name: load_transcriber(name) for name in options.models.split(",")}, defaultdict(list)
    clips = [clip for clip in list_clips(SungSource("ssvd", options.ssvd), Path())[0] if clip.split == options.part]
    others = np.random.default_rng(0).permutation(np.array(named_tracks([options.others]), object))
    for clip, other in zip(clips, others, strict=False):
        voice = samples_of(clip)
        music = np.resize(samples_of(other), len(voice))
        for name, model in models.items():
            for form, samples in ("alone", voice), ("mixed", voice + music * (voice.std() / music.std())):
                scores[f"{name}, {form}"].append(note_scores(clip.labels.notes, transcribed(model, samples)))
    return {name: {m: round(np.mean([each[m] for each in own]), 1) for m in METRICS} for name, own in scores.items()}


def asked(library, hums):
    """Of pairs of a hum and a word that the paths of its song have."""
    ranks, right, false = [], [], []
    for hum, word in hums:
        rows = library.query(hum, 50, hum=True)
        own = [row for row in rows if word in (row["path"] or "")]
        ranks.append(own[0]["rank"] if own else np.inf)
        right.append(any(row["match"] for row in own))
        false.append(any(row["match"] for row in rows if row not in own))
    return ranking(ranks) | {"its song is a match": share(right), "another is a match": share(false)}


def rendered_songs(options):
    """From the test part of the set that `voice` trained on. Yields a hum of each, and its file's name."""
    cache, folder, random = options.work / "sources", options.work / "rendered", np.random.default_rng(0)
    words = [speech_file(name, *files) for name, files in fetch_voices(cache).items()]
    clips = list_clips(SungSource("songs", options.lakh, clips=9_000), cache)[0]
    usable = (clip for clip in clips if clip.split == "test" and len(clip.labels.notes) >= 20)
    folder.mkdir(exist_ok=True)
    for number, clip in enumerate(islice(usable, RENDERED)):
        stems = stored_arrays(clip, None, RATE, words, cache / "bank")
        mix = sum(stems[name].astype(float) for name in ("samples", "backing", "band"))
        soundfile.write(song := folder / f"song-{number}.wav", mix / np.abs(mix).max(), RATE)
        hum = mistakes.hum(as_melody(*clip.labels.notes.T), 8, random.uniform(48, 66), random)
        soundfile.write(options.work / f"hum-{number}.wav", hum, RATE)
        yield options.work / f"hum-{number}.wav", song.name


def hums(options):
    folder, results = options.work / "library", {}
    if not folder.exists():
        cpu = timed(CSI, "index", folder, options.covers, options.others, "--melody")[1]
        with (store := Folder(folder).store()).reading():
            results["times real time on a core"] = round(sum(each.seconds for each in store.listings().values()) / cpu)
    library = csi.Library(folder)
    for song in sorted(options.pop.iterdir()):  # the library has only the last
        word = "Wish_You_Were_Here" if song.name == "wishyouw" else "?"
        results[song.name] = asked(library, ((hum, word) for hum in sorted(song.glob("*.opus"))))
    library, made = (
        csi.Library(shutil.copytree(folder, options.work / "larger", dirs_exist_ok=True)),
        [*rendered_songs(options)],
    )
    library.index(options.work / "rendered")
    return results | {"synthetic": asked(library, made)}


def covers(options):
    """Each cover, whole and by its middle, searches all other recordings. The smaller of the two chances counts."""
    folder, library = Folder(options.work / "library"), csi.Library(options.work / "library")
    works, counts = {track.path: track.work for track in labelled_tracks(options.covers)}, defaultdict(list)
    with (store := folder.store()).reading():
        solos, listings = Solos(store.facts(), lambda: folder.model), store.listings()
        lines = dict(store.descriptors(solos.melody, listings))
    index, paths = solos.in_memory(lines.items()), {str(each.path): number for number, each in listings.items()}
    for number, listing in ((number, each) for number, each in listings.items() if each.path in works):
        [other] = (paths[str(path)] for path in works if works[path] == works[listing.path] and path != listing.path)
        middle = round(listing.seconds / 2)
        for name, start, end in ("whole", 0, listing.seconds), ("20 s", middle - EXCERPT / 2, middle + EXCERPT / 2):
            (options.work / "query.csv").write_text(f'path,start,end\n"{listing.path}",{start},{end}\n')
            rows = library.query(options.work / "query.csv", 30)
            music = {paths[row["path"]]: (1 - row["score"]) ** 10 for row in rows if row["path"]}
            melody = {}
            if own := lines.get(number):
                heard = own._replace(notes=own.notes[(own.notes["onset"] >= start) & (own.notes["onset"] < end)])
                found = solos.search(heard, index, [number]).items()
                melody = {each: float(chances(solos.melody.calibration, np.array(s.statistic))) for each, s in found}
            both = {each: 2 * min(music.get(each, 1), melody.get(each, 1)) for each in music | melody}
            for kind, own in {"music": music, "melody": melody, "both": both}.items():
                own = {each: chance for each, chance in own.items() if each != number}
                matches = {each for each, chance in own.items() if chance * len(listings) <= 0.01}
                counts[f"{name}, {kind}: first"].append(min(own, key=own.get, default=None) == other)
                counts[f"{name}, {kind}: a match"].append(other in matches)
                counts[f"{name}, {kind}: a false match"].append(bool(matches - {other}))
    return {name: share(flags) for name, flags in counts.items()}


if __name__ == "__main__":
    parser = arguments(__doc__, models="voice-v2,voice", part="test")
    commands = {each.__name__: each for each in (songs, ssvd, hums, covers)}
    parser.add_argument("command", choices=commands)
    for name in "work", "songs", "ssvd", "others", "covers", "pop", "lakh":
        parser.add_argument(f"--{name}", type=Path)
    options = parser.parse_args()
    print(json.dumps(commands[options.command](options), indent=1))
