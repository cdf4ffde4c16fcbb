"""This recurrent network classifies sequences of cells (Han, NFP-ATTD)."""

import torch
from torch import Tensor, nn

from haulwatch.algorithms.training import Network

PADDING = 0


class RouteRnn(Network):
    """The variants `lstm` and `gru` are read at the last step. `attention` adds that to a GRU."""

    def __init__(
        self, cells: int, features: int, variant: str, width: int, layers: int, dropout: float
    ) -> None:
        super().__init__()
        self.embedding = nn.Embedding(cells, width, padding_idx=PADDING)
        nn.init.normal_(self.embedding.weight, std=0.1)
        recurrent = nn.LSTM if variant == "lstm" else nn.GRU
        self.rnn = recurrent(
            width + features, width, layers, batch_first=True, dropout=dropout * (layers > 1)
        )
        self.attention = nn.Linear(width, 1) if variant == "attention" else None
        self.dropout = nn.Dropout(dropout)
        self.head = nn.Sequential(nn.Linear(2 * width, width), nn.ReLU(), nn.Linear(width, 2))

    def forward(self, cells: Tensor, features: Tensor, prior: Tensor) -> Tensor:
        """Return the log-odds that each route is anomalous, then the weight of each of its steps.

        It learns a correction to the `prior` log-odds, which keep the ranking sane on few labels.
        """
        real = cells != PADDING
        longest = int(real.sum(dim=1).max())
        real, inputs = real[:, :longest], self.dropout(self.embedding(cells[:, :longest]))
        states = self.rnn(torch.cat([inputs, features[:, :longest]], dim=-1))[0]
        weights = last = nn.functional.one_hot(real.sum(dim=1) - 1, longest).float()
        if self.attention is not None:
            weights = self.attention(states)[..., 0].masked_fill(~real, -torch.inf).softmax(dim=1)
        summary = (torch.stack([weights, last], dim=1) @ states).flatten(1)
        normal, anomalous = self.head(summary).unbind(-1)
        outputs = torch.cat([(anomalous - normal + prior)[:, None], weights], dim=1)
        return nn.functional.pad(outputs, (0, cells.shape[1] - longest))

    def loss(
        self, cells: Tensor, features: Tensor, prior: Tensor, label: Tensor, weight: Tensor
    ) -> Tensor:
        """Return the cross-entropy of a two-way softmax."""
        log_odds = self(cells, features, prior)[:, 0]
        return nn.functional.binary_cross_entropy_with_logits(log_odds, label, weight)
