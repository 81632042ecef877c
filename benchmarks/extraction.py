"""Feature extraction against the plain chain of libraries, on a folder of recordings.

    python benchmarks/extraction.py AUDIO_FOLDER [--tracks N]

Prints JSON. Each track goes through both in turn, on one core and after a warm-up. Times are CPU seconds, so other
work on the machine matters little. The baseline reads files with `librosa.load`, so give it MP3, FLAC, Ogg or WAV.
"""

import os

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")  # read when numpy loads
if hasattr(os, "sched_setaffinity"):  # Praat has no setting for its threads
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})

import argparse
import json
import resource
import sys
import time
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
from tqdm import tqdm

from csi import audio
from csi.corpus.tracks import Track
from csi.features import cqt
from csi.features.compute import compute, compute_many
from csi.settings import Recipe

FEATURES = ("cqt", "f0", "timbre")


def plain_cqt(samples, rate):
    import librosa

    return cqt.with_librosa(librosa.resample(samples, orig_sr=rate, target_sr=22_050))


def plain_chain(path, encoder):
    """One decode serves all three libraries, each at its defaults. Praat takes the lower of the two rates at hand."""
    import librosa
    import parselmouth
    from resemblyzer import preprocess_wav

    samples, rate = librosa.load(path, sr=None)
    resampled = librosa.resample(samples, orig_sr=rate, target_sr=22_050)
    cqt.with_librosa(resampled)
    parselmouth.Sound(*((samples, rate) if rate < 22_050 else (resampled, 22_050))).to_pitch()
    encoder.embed_utterance(preprocess_wav(samples, rate))


def worker_peak_mb(paths):
    """Call this first: a child's peak starts from its parent's size."""
    for result in compute_many([(Track("", "", path), FEATURES) for path in paths], Recipe(), workers=1):
        if isinstance(result, Exception):
            raise result
    return resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


def measure(path, encoder):
    """The CPU seconds of each contender on one track, and how well their results agree."""
    times = {}

    def timed(name, function, *arguments):
        started = time.process_time()
        result = function(*arguments)
        times[name] = time.process_time() - started
        return result

    track = Track("", "", path)
    samples, rate = timed("decode", audio.decode, path)
    slow, quick = timed("plain_cqt", plain_cqt, samples, rate), timed("cqt", cqt.fast, samples, rate)
    timed("plain_chain", plain_chain, path, encoder)
    ours = timed("extraction", compute, track, FEATURES, Recipe())
    full = compute(track, ("f0", "timbre"), Recipe(f0="reference", timbre="reference"))
    fast_f0, full_f0 = (each["f0"]["f0"].astype(float) for each in (ours, full))
    both = (fast_f0 > 0) & (full_f0 > 0)
    frames = min(len(slow), len(quick))
    agreement = {
        "cqt_error": np.linalg.norm(quick[:frames] - slow[:frames]) / np.linalg.norm(slow[:frames]),
        "timbre_cosine": ours["timbre"]["timbre"] @ full["timbre"]["timbre"],
        "f0_same_voicing": np.mean((fast_f0 > 0) == (full_f0 > 0)),
        "f0_within_50_cents": np.mean(1200 * np.abs(np.log2(fast_f0[both] / full_f0[both])) < 50),
        "f0_median_cents_apart": 1200 * abs(np.log2(np.median(fast_f0[fast_f0 > 0]) / np.median(full_f0[full_f0 > 0]))),
    }
    return len(samples) / rate, times, agreement


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tracks", type=int, default=10, help="how many, spread evenly over the folder")
    arguments = parser.parse_args()
    found = sorted(path for path in arguments.folder.rglob("[!.]*") if path.suffix.lower() in audio.EXTENSIONS)
    if not found or arguments.tracks < 1:
        parser.error(f"no tracks to take from {arguments.folder}")
    count = min(arguments.tracks, len(found))
    paths = [found[index * len(found) // count] for index in range(count)]
    peak = worker_peak_mb(paths)

    with warnings.catch_warnings(action="ignore"):
        from resemblyzer import VoiceEncoder
    encoder = VoiceEncoder("cpu", verbose=False)
    measure(paths[0], encoder)
    seconds, times, agreements = zip(*(measure(path, encoder) for path in tqdm(paths, disable=None)), strict=True)
    spent = sum(map(Counter, times), Counter())
    report = {
        "tracks": count,
        "audio_seconds": round(sum(seconds)),
        "cqt_ratio": round(spent["plain_cqt"] / spent["cqt"], 2),
        "extraction_ratio": round(spent["plain_chain"] / spent["extraction"], 2),
        "times_real_time": {name: round(sum(seconds) / cost) for name, cost in spent.items()},
        "worker_peak_mb": round(peak),
    }
    for name in agreements[0]:
        values = [agreement[name] for agreement in agreements]
        report[name] = {label: round(float(of(values)), 4) for label, of in STATISTICS.items()}
    print(json.dumps(report, indent=1))


STATISTICS = {"mean": np.nanmean, "min": np.nanmin, "max": np.nanmax}

if __name__ == "__main__":
    main()
