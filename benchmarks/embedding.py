"""Embedding whole tracks with CQTNet, beside one `.npy` file at a time.

    python -m benchmarks.embedding                            # on a GPU
    python -m benchmarks.embedding --width 0.125 --tracks 16  # a trial on a CPU

It needs only torch, numpy and h5py. The features are synthetic, and their lengths vary as songs' do. Reading is timed.
Each side runs twice, and its second time counts, since cuDNN plans every new shape once.
"""

import tempfile
from pathlib import Path

import numpy as np

from benchmarks.rows import arguments, report, row, stopwatch
from benchmarks.synthetic import device_name, one_at_a_time, write_features
from csi.channels.vectors import embed_shards
from csi.features.inputs import StoredInputs
from csi.metrics.ranking import unit_rows
from csi.models.cqtnet import CQTNet
from csi.models.devices import choose_device
from csi.models.model import Model
from csi.settings import Recipe, Run, Training


def main():
    options, device = arguments(__doc__, width=1.0, tracks=10_000).parse_args(), choose_device("auto")
    model, net = Model(Run("cqtnet", training=Training(width=options.width))), CQTNet(options.width)
    net.load_state_dict(model.encoder.state_dict())
    with tempfile.TemporaryDirectory() as scratch, StoredInputs(Path(scratch), Recipe()) as store:
        keys = [entry.key for entry in write_features(Path(scratch), options.tracks)]
        for _ in range(2):
            expected, slow = stopwatch(one_at_a_time, net.to(device), Path(scratch), keys, device)
            vectors, quick = stopwatch(embed_shards, model.to(device), store, keys, "track")
    # An untrained net sends all tracks one way, which would make any two results look alike.
    centred = [
        unit_rows(each - each.mean(0))
        for each in (unit_rows(expected), np.concatenate([each.vectors for each in vectors]))
    ]
    cosine = float(np.einsum("ij,ij->i", *centred).min())
    work, condition = (
        f"embedding {len(keys):,} synthetic tracks, on {device_name(device)}",
        f"least cosine {cosine:.4f}",
    )
    rows = [row(work, "one track at a time", slow / quick, least=5, condition=condition, holds=cosine >= 0.999)]
    report(rows, seconds={"baseline": round(slow, 2), "ours": round(quick, 2)}, cosine=cosine)


if __name__ == "__main__":
    main()
