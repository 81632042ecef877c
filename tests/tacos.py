"""A small mock of Da-TACOS in its published layout. Its chroma is synthetic: a run of chords for each work."""

import json

import h5py
import numpy as np

SUBSET = "da-tacos_benchmark_subset"
HOPS_A_SECOND = 44100 / 512


def chords(work, semitones=0, speed=1.0, seconds=50):
    """(hops, 12), from C."""
    random = np.random.default_rng(work)
    tune = (random.random((99, 12)) * random.random(12)) ** 3
    beats = (np.arange(seconds * HOPS_A_SECOND / speed) / HOPS_A_SECOND / 1.5).astype(int)
    return np.roll(tune[beats], semitones, 1).astype(np.float32)


def save(path, **arrays):
    """As deepdish does: text in attributes, and arrays shuffled and compressed with zlib."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with h5py.File(path, "w") as file:
        file.attrs.update(DEEPDISH_IO_VERSION=12, label=path.parent.name, track_id=path.stem)
        for name, array in arrays.items():
            file.create_dataset(name, data=array, compression="gzip", shuffle=True)


def write_tacos(folder, kinds, works=3, singles=2, features=None):
    """`kinds` are hpcp, crema, cens or single_files. `features` may alter a track's arrays, given its number."""
    metadata, number = {}, 0
    for work in range(works + singles):
        for version in range(3 if work < works else 1):
            number += 1
            w, p = f"W_{work}", f"P_{number}"
            facts = {"work_title": f"Song {work}", "work_artist": "Anon", "release_year": "1961", "instrumental": "No"}
            facts |= {"perf_title": f"Canción {work}", "perf_artist": f"Band {number}", "work_id": w, "perf_id": p}
            metadata.setdefault(w, {})[p] = facts | {"mb_performances": {"4ce274b3": {"length": "175000"}}}
            chroma = chords(work, 2 * version, 1 + version / 12)
            arrays = {"hpcp": np.roll(chroma, 3, 1), "crema": chroma.T, "chroma_cens": chroma.astype(float)}
            arrays |= features(number) if features else {}
            for kind in kinds:
                if kind == "single_files":
                    save(folder / f"{SUBSET}_{kind}/{w}/{p}.h5", **arrays)
                else:
                    name = "chroma_cens" if kind == "cens" else kind
                    save(folder / f"{SUBSET}_{kind}/{w}_{kind}/{p}_{kind}.h5", **{name: arrays[name]})
    (folder / "da-tacos_metadata").mkdir(parents=True, exist_ok=True)
    (folder / f"da-tacos_metadata/{SUBSET}_metadata.json").write_text(json.dumps(metadata))
    return folder
