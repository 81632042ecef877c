"""Feature extraction against the plain chain of libraries, on a folder of recordings.

    python -m benchmarks.extraction AUDIO_FOLDER [--tracks N] [--flac]

Each track goes through both in turn, on one core and after a warm-up. Times are CPU seconds, so other
work on the machine matters little. The baseline reads files with `librosa.load`, so give it MP3, FLAC, Ogg or WAV.
`--flac` first saves the tracks as 44.1 kHz stereo FLAC, with faint noise in each channel so that it packs like a CD.
"""

import os

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")  # read when numpy loads
if hasattr(os, "sched_setaffinity"):  # Praat has no setting for its threads
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})

import resource
import sys
import tempfile
import time
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
from tqdm import tqdm

from benchmarks.recordings import spread
from benchmarks.rows import arguments, report, row
from csi import audio
from csi.corpus.tracks import Track
from csi.features import cqt
from csi.features.compute import compute, compute_many
from csi.planning.costs import SPEED
from csi.settings import Recipe

FEATURES = ("cqt", "f0", "timbre")
STATISTICS = {"mean": np.nanmean, "min": np.nanmin, "max": np.nanmax}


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
    import torch

    from csi.training.pitch import f0_summary

    times = {}

    def timed(name, function, *given):
        started = time.process_time()
        result = function(*given)
        times[name] = time.process_time() - started
        return result

    track = Track("", "", path)
    samples, rate = timed("decode", audio.decode, path)
    slow, quick = timed("plain_cqt", plain_cqt, samples, rate), timed("cqt", cqt.fast, samples, rate)
    timed("plain_chain", plain_chain, path, encoder)
    ours = timed("extraction", compute, track, FEATURES, Recipe())
    alone = {
        (feature, way): timed(f"{feature}, {way}", compute, track, [feature], Recipe(**{feature: way}))[feature]
        for feature, way in SPEED
    }
    full = {feature: alone[feature, "reference"] for feature in ("f0", "timbre")}
    fast_f0, full_f0 = (each["f0"]["f0"].astype(float) for each in (ours, full))
    both = (fast_f0 > 0) & (full_f0 > 0)
    summaries = f0_summary(torch.tensor(np.stack([fast_f0, full_f0]))).numpy()
    apart = np.abs(summaries[0] - summaries[1]).astype(float)
    frames = min(len(slow), len(quick))
    agreement = {
        "cqt_error": np.linalg.norm(quick[:frames] - slow[:frames]) / np.linalg.norm(slow[:frames]),
        "timbre_cosine": ours["timbre"]["timbre"] @ full["timbre"]["timbre"],
        "f0_same_voicing": np.mean((fast_f0 > 0) == (full_f0 > 0)),
        "f0_within_50_cents": np.mean(1200 * np.abs(np.log2(fast_f0[both] / full_f0[both])) < 50),
        "f0_summary_mean_semitones_apart": apart[0],
        "f0_summary_spread_semitones_apart": apart[1],
        "f0_summary_voiced_share_apart": apart[2],
        "f0_summary_histogram_overlap": 1 - apart[3:].sum() / 2,
    }
    return len(samples) / rate, times, agreement


def as_flac(path, target):
    import soundfile

    random = np.random.default_rng(0)
    with soundfile.SoundFile(target, "w", 44_100, 2) as file:
        for samples in audio.resampled(path, 44_100):
            file.write((samples[:, None] + random.normal(0, 1e-3, (len(samples), 2))).clip(-1, 1))
    return target


def main():
    parser = arguments(__doc__, tracks=10)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--flac", action="store_true")
    options = parser.parse_args()
    paths = spread(options.folder, options.tracks)
    with tempfile.TemporaryDirectory() as scratch:
        if options.flac:
            paths = [as_flac(path, Path(scratch, f"{number}.flac")) for number, path in enumerate(paths)]
        compare(paths, "/".join(sorted({path.suffix[1:].upper() for path in paths})))


def compare(paths, kind):
    peak = worker_peak_mb(paths)

    with warnings.catch_warnings(action="ignore"):
        from resemblyzer import VoiceEncoder
    encoder = VoiceEncoder("cpu", verbose=False)
    measure(paths[0], encoder)
    seconds, times, agreements = zip(*(measure(path, encoder) for path in tqdm(paths, disable=None)), strict=True)
    spent = sum(map(Counter, times), Counter())
    for feature, way in SPEED:
        if feature != "cqt":  # one decode serves all, as in `SPEED`
            spent[f"{feature}, {way}"] -= spent["decode"]
    agreed = {
        name: {label: round(float(of([each[name] for each in agreements])), 4) for label, of in STATISTICS.items()}
        for name in agreements[0]
    }
    error, cosine = agreed["cqt_error"]["max"], agreed["timbre_cosine"]["mean"]
    within = {"condition": f"within {error:.2%} after pooling", "holds": error <= 0.01}
    overlap = agreed["f0_summary_histogram_overlap"]["mean"]
    alike = {
        "condition": f"timbre cosine {cosine:.3f}; F0 histograms overlap by {overlap:.0%}",
        "holds": cosine >= 0.985,
    }
    libraries, target = "librosa, Parselmouth and Resemblyzer", 10 if kind == "FLAC" else 13
    report(
        [
            row(f"CQT of {kind}", "resampling and librosa.cqt", spent["plain_cqt"] / spent["cqt"], least=5, **within),
            row(
                f"whole extraction of {kind}",
                libraries,
                spent["plain_chain"] / spent["extraction"],
                least=target,
                **alike,
            ),
        ],
        tracks=len(paths),
        audio_seconds=round(sum(seconds)),
        times_real_time={name: round(sum(seconds) / cost) for name, cost in spent.items()},
        worker_peak_mb=round(peak),
        agreement=agreed,
    )


if __name__ == "__main__":
    main()
