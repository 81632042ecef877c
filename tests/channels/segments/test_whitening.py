import numpy as np
import torch
from sklearn.covariance import EmpiricalCovariance

from csi.channels.segments.whitening import NEAREST, POWER, SHRINKAGE, fit_whitening, weighted
from csi.metrics.ranking import unit_rows
from csi.models.files import read_model, save_model


def test_weighted_cosines_agree_with_mahalanobis_products():
    random = np.random.default_rng(0)
    rows = unit_rows(0.3 + random.normal(size=(900, 24)) * np.geomspace(1, 0.1, 24))
    tracks, queries = np.split(rows[:880], 40), rows[880:]
    moments = EmpiricalCovariance().fit(rows[:880])
    metric = np.linalg.inv(moments.covariance_ + SHRINKAGE * np.linalg.norm(moments.covariance_, 2) * np.eye(24))
    centred = np.concatenate([queries, *(track[1::3] for track in tracks)]) - moments.location_
    products = centred @ metric @ centred.T
    cosines = (products / np.sqrt(np.outer(products.diagonal(), products.diagonal())))[:20]
    weights = (1 - np.sort(cosines[:, 20:])[:, -NEAREST:].mean(1)) ** POWER
    found = weighted(torch.from_numpy(queries), fit_whitening(tracks)).numpy()
    np.testing.assert_allclose(found @ found.T, cosines[:, :20] * np.outer(weights, weights), atol=2e-3)


def test_a_copy_of_starter_keeps_it(tmp_path):
    starter, rows = read_model("starter"), torch.randn(3, 512, generator=torch.Generator().manual_seed(0))
    save_model(starter, tmp_path / "model.safetensors")
    assert torch.equal(weighted(rows, read_model(tmp_path).whitening), weighted(rows, starter.whitening))
