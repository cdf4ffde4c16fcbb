"""Train a stacked denoising autoencoder with a sparsity term, one layer at a time."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from haulwatch.algorithms import training
from haulwatch.algorithms.words import encode
from haulwatch.runtime.arrays import Floats


@dataclass(frozen=True)
class Denoising:
    noise: float
    sparsity: float
    """Each unit is drawn to this mean activation."""
    sparsity_weight: float


class _Layer(training.Network):
    def __init__(self, inputs: int, outputs: int, denoising: Denoising) -> None:
        super().__init__()
        self.encoder, self.decoder = nn.Linear(inputs, outputs), nn.Linear(outputs, inputs)
        self.denoising = denoising

    def forward(self, inputs: Tensor) -> Tensor:
        return torch.sigmoid(self.encoder(inputs))

    def loss(self, inputs: Tensor) -> Tensor:
        """Return the squared error plus the KL divergence of the activations from `sparsity`."""
        code = self(inputs + self.training * self.denoising.noise * torch.randn_like(inputs))
        wanted, mean = self.denoising.sparsity, code.mean(dim=0).clamp(1e-4, 1 - 1e-4)
        on, off = wanted * (wanted / mean).log(), (1 - wanted) * ((1 - wanted) / (1 - mean)).log()
        error = nn.functional.mse_loss(self.decoder(code), inputs)
        loss: Tensor = error + self.denoising.sparsity_weight * (on + off).mean()
        return loss


def fit_stack(
    inputs: Floats, widths: list[int], denoising: Denoising, schedule: training.Schedule
) -> list[Floats]:
    """Return each layer's weights, which also standardise its input. The bias is the last row."""
    layers = []
    for width in widths:
        centre = inputs.mean(axis=0)
        spread = (inputs - centre).std() + 1e-6
        layer = _Layer(inputs.shape[1], width, denoising)
        training.fit(layer, [((inputs - centre) / spread).astype(np.float32)], schedule)
        learned = layer.weights()
        weights = learned["encoder.weight"].T / spread
        bias = learned["encoder.bias"] - centre @ weights
        layers.append(np.vstack([weights, bias]).astype(np.float32))
        inputs = encode(inputs, layers[-1:])
    return layers
