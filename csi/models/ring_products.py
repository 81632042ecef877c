"""A convolution round the ring of 12 pitch classes, in 17 products of matrices where the plain way takes 36.

The Fourier transform turns such a convolution into one product for each of 7 frequencies. Two of those are real, and
Gauss's trick does each of the five complex ones in three real products.
"""

from functools import cache

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from csi.features.chroma import CLASSES


@cache
def _transforms() -> tuple[Tensor, Tensor, Tensor]:
    """Each is (17, 12): what a product takes from the input's rows and from the kernel's, and gives to the output's."""
    terms = []
    for frequency in range(CLASSES // 2 + 1):
        angles = 2 * np.pi * frequency * np.arange(CLASSES) / CLASSES
        cos, sin = np.cos(angles), np.sin(angles)
        if frequency in (0, CLASSES // 2):
            terms.append((cos, cos, cos / 2))
        else:
            terms += [(cos - sin, cos, cos - sin), (cos, sin - cos, -sin), (-sin, cos + sin, -cos)]
    inputs, kernel, outputs = torch.tensor(np.array(terms), dtype=torch.float32).unbind(1)
    return inputs, kernel, outputs * 2 / CLASSES


def transformed(kernel: Tensor, step: int) -> Tensor:
    """From (outputs, inputs, 3 rows `step` apart, 3 frames) to (3 frames, 17, inputs, outputs)."""
    by_row = kernel.permute(3, 2, 1, 0).flatten(2)
    return (_transforms()[1][:, [-step, 0, step]] @ by_row).unflatten(2, (kernel.shape[1], -1))


def convolved(rows: Tensor, kernel: Tensor, stride: int) -> Tensor:
    """Of (12, frames, channels), with a `transformed` kernel. Zeros lie before and after the frames."""
    inputs, _, outputs = _transforms()
    padded, frames = pad(rows, (0, 0, 1, 1)), rows.shape[1]
    terms = (inputs @ padded.flatten(1)).unflatten(1, padded.shape[1:])
    products = terms[:, :frames:stride] @ kernel[0]
    for later in 1, 2:
        products.baddbmm_(terms[:, later : later + frames : stride], kernel[later])
    return (outputs.T @ products.flatten(1)).unflatten(1, products.shape[1:])
