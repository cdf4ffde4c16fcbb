"""This is a small network for two classes."""

from torch import Tensor, nn

from haulwatch.algorithms.training import Network


class Mlp(Network):
    """It gives the log-odds of class 1."""

    def __init__(self, inputs: int, hidden: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(inputs, hidden),
            nn.ReLU(inplace=True),
            nn.Linear(hidden, hidden),
            nn.ReLU(inplace=True),
            nn.Linear(hidden, 1),
        )

    def forward(self, inputs: Tensor) -> Tensor:
        log_odds: Tensor = self.layers(inputs)[:, 0]
        return log_odds

    def loss(self, inputs: Tensor, label: Tensor) -> Tensor:
        return nn.functional.binary_cross_entropy_with_logits(self(inputs), label)
