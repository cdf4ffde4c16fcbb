"""A small two-class network."""

from torch import Tensor, nn


class Mlp(nn.Module):
    """Gives the log-odds of class 1."""

    def __init__(self, inputs: int, hidden: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(inputs, hidden),
            nn.ReLU(),
            nn.Linear(hidden, hidden),
            nn.ReLU(),
            nn.Linear(hidden, 1),
        )

    def forward(self, inputs: Tensor) -> Tensor:
        log_odds: Tensor = self.layers(inputs)[:, 0]
        return log_odds

    def loss(self, inputs: Tensor, label: Tensor) -> Tensor:
        return nn.functional.binary_cross_entropy_with_logits(self(inputs), label)
