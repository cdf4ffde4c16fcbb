"""A stacked denoising autoencoder with a sparsity term, trained one layer at a time."""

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
    """The mean activation that each unit is drawn to."""
    sparsity_weight: float


class _Layer(nn.Module):
    def __init__(self, inputs: int, outputs: int, denoising: Denoising) -> None:
        super().__init__()
        self.encoder, self.decoder = nn.Linear(inputs, outputs), nn.Linear(outputs, inputs)
        self.denoising = denoising

    def forward(self, inputs: Tensor) -> Tensor:
        return torch.sigmoid(self.encoder(inputs))

    def loss(self, inputs: Tensor) -> Tensor:
        """Squared error, and the KL divergence of the mean activations from the wanted one."""
        code = self(inputs + self.training * self.denoising.noise * torch.randn_like(inputs))
        wanted, mean = self.denoising.sparsity, code.mean(dim=0).clamp(1e-4, 1 - 1e-4)
        divergence = (
            wanted * (wanted / mean).log() + (1 - wanted) * ((1 - wanted) / (1 - mean)).log()
        )
        loss: Tensor = (
            nn.functional.mse_loss(self.decoder(code), inputs)
            + self.denoising.sparsity_weight * divergence.mean()
        )
        return loss


def fit_stack(
    inputs: Floats, widths: list[int], denoising: Denoising, schedule: training.Schedule
) -> list[Floats]:
    """Each layer's weights, with the bias as their last row. Standardising is folded in."""
    layers = []
    for width in widths:
        centre = inputs.mean(axis=0)
        spread = (inputs - centre).std() + 1e-6
        layer = _Layer(inputs.shape[1], width, denoising)
        training.fit(layer, layer.loss, [((inputs - centre) / spread).astype(np.float32)], schedule)
        learned = training.weights_of(layer.encoder)
        weights = learned["weight"].T / spread
        layers.append(np.vstack([weights, learned["bias"] - centre @ weights]).astype(np.float32))
        inputs = encode(inputs, layers[-1:])
    return layers
