"""This bidirectional LSTM predicts each step of a sequence without seeing it."""

import torch
from torch import Tensor, nn

from haulwatch.algorithms.training import Network

MIN_SPREAD = 0.02


class BiLstm(Network):
    """It joins the forward state at t-1, the backward state at t+1, and what is known of the gap.

    The two directions have separate inputs, because a difference between consecutive records
    would show the target to the direction that reads it from the other side.
    """

    def __init__(self, inputs: int, gap: int, targets: int, hidden: int, dropout: float) -> None:
        super().__init__()
        self.forwards = nn.LSTM(inputs, hidden, batch_first=True)
        self.backwards = nn.LSTM(inputs, hidden, batch_first=True)
        self.dropout = nn.Dropout(dropout)
        self.head = nn.Sequential(
            nn.Linear(2 * hidden + gap, 2 * hidden),
            nn.ReLU(inplace=True),
            nn.Linear(2 * hidden, 2 * targets),
        )

    def forward(self, past: Tensor, future: Tensor, gap: Tensor) -> Tensor:
        """Return the expected value and spread of each target, as (batch, step, 2, target)."""
        before = _delayed(self.forwards(past)[0])
        after = _delayed(self.backwards(future.flip(1))[0]).flip(1)
        states = self.dropout(torch.cat([before, after], dim=-1))
        centre, spread = self.head(torch.cat([states, gap], dim=-1)).chunk(2, dim=-1)
        return torch.stack([centre, nn.functional.softplus(spread) + MIN_SPREAD], dim=-2)

    def loss(self, past: Tensor, future: Tensor, gap: Tensor, target: Tensor) -> Tensor:
        """Return the Laplace log-loss, which wild targets cannot dominate. It skips NaN targets."""
        centre, spread = self(past, future, gap).unbind(-2)
        known = ~target.isnan()
        each: Tensor = (target.nan_to_num() - centre).abs() / spread + spread.log()
        return (each * known).sum() / known.sum().clamp(min=1)


def _delayed(states: Tensor) -> Tensor:
    return nn.functional.pad(states[:, :-1], (0, 0, 1, 0))
